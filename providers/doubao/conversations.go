package doubao

import (
	"context"
	"crypto/sha256"
	"hash/maphash"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/prompted"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
)

// sessionKey is a client's session under one login, hashed. It is zero for no session.
type sessionKey [sha256.Size]byte

func keyOf(login, session string) (key sessionKey) {
	if session != "" {
		key = sha256.Sum256([]byte(login + "\x00" + session))
	}
	return key
}

// conversations maps clients' sessions to the conversations that Doubao holds. One
// session can have several: title requests, sub-agents and compaction share its key.
type conversations struct {
	seed maphash.Seed

	mu  sync.Mutex
	all []*conversation // the least recently used first
}

// conversation is guarded by the mutex of conversations.
type conversation struct {
	key   sessionKey
	login string
	// id is empty until the service has acknowledged the first message.
	id      string
	written time.Time

	// instructions and seen are the hashes of the messages that it has, in the client's form of them.
	instructions, seen []uint64
	// diverged says that the client's history holds something that the service never got.
	diverged bool
	// hasOwnCalls says that seen holds call IDs which we drew at random. No other history can have them.
	hasOwnCalls bool

	model     completion.Model
	bridged   bool
	workspace string
	prompted  prompted.Told

	// busy is closed when the turn that has the conversation ends, and nil between turns.
	busy chan struct{}
	turn *turn.Turn
}

// want describes the conversation that a request belongs in.
type want struct {
	key   sessionKey
	login string
	// anonymous says that the client named no session.
	anonymous bool
	// id is set when the client names the conversation itself.
	id      string
	history *history
	// fresh demands a new conversation.
	fresh bool
	// suits is false for a conversation that the request cannot use.
	suits func(*conversation) bool
	ttl   time.Duration
}

// claim is a conversation that one turn has to itself.
type claim struct {
	*conversation
	// before is a copy of the conversation from when it was claimed.
	before conversation
	// isNew says that the service has no such conversation yet. Otherwise unseen is what it lacks.
	isNew  bool
	unseen []entry
}

// take waits until the conversation is free. If it is waiting for a tool result,
// that turn is returned in place of a claim.
func (cs *conversations) take(ctx context.Context, w want) (*claim, *turn.Turn, error) {
	instructions := marks(cs.seed, w.history.instructions)
	entries := marks(cs.seed, w.history.entries)
	for {
		cs.mu.Lock()
		cs.drop(func(c *conversation) bool { return w.ttl > 0 && time.Since(c.written) > w.ttl })
		c, unseen := cs.match(w, instructions, entries)
		if c == nil || c.busy == nil {
			defer cs.mu.Unlock()
			return cs.claim(c, w, unseen, instructions), nil, nil
		}
		busy := c.busy
		running := c.turn
		cs.mu.Unlock()

		if running != nil && running.Parked() {
			if len(unseen) == 0 || unseen[0].resultOf == "" {
				return nil, running, nil
			}
			running.Fail(movedOn()) // the history has its result, and another model has replied to that
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// match returns the conversation that the request continues, with what is new to it.
func (cs *conversations) match(w want, instructions, entries []uint64) (*conversation, []entry) {
	extends := func(c *conversation) bool {
		return !c.diverged && len(c.seen) > 0 && len(c.seen) < len(entries) && slices.Equal(c.seen, entries[:len(c.seen)])
	}
	var best *conversation
	for _, c := range slices.Backward(cs.all) {
		if w.id != "" {
			if c.id == w.id {
				best = c
			}
			continue
		}
		if !w.allows(c, instructions) {
			continue
		}
		switch {
		case w.history.isOneUserMessage() && c.serves(w.key, instructions):
			return c, w.history.entries
		case extends(c) && (best == nil || len(c.seen) > len(best.seen)):
			best = c
		}
	}
	if best != nil && extends(best) {
		return best, w.history.entries[len(best.seen):]
	}
	return best, w.history.tail()
}

// allows reports whether the request may go on in c, if its history extends that of c.
func (w want) allows(c *conversation, instructions []uint64) bool {
	if w.fresh {
		return false
	}
	sameClient := c.serves(w.key, instructions) || c.knownByCalls(w, instructions)
	return sameClient && w.suits(c)
}

func (c *conversation) serves(key sessionKey, instructions []uint64) bool {
	return key != sessionKey{} && c.key == key && (len(instructions) == 0 || slices.Equal(c.instructions, instructions))
}

// knownByCalls lets a client that names no session, as Pi does, go on with its conversation if its history extends it.
func (c *conversation) knownByCalls(w want, instructions []uint64) bool {
	return w.anonymous && c.hasOwnCalls && c.login == w.login && slices.Equal(c.instructions, instructions)
}

func (cs *conversations) claim(c *conversation, w want, unseen []entry, instructions []uint64) *claim {
	if c == nil {
		c = &conversation{key: w.key, login: w.login, id: w.id, instructions: instructions}
	}
	cs.all = append(slices.DeleteFunc(cs.all, func(other *conversation) bool { return other == c }), c)
	claimed := &claim{conversation: c, before: *c, isNew: c.id == "", unseen: unseen}
	c.busy = make(chan struct{})
	return claimed
}

// update changes a conversation.
func (cs *conversations) update(c *conversation, change func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	change()
	c.written = time.Now()
}

// abandon makes release forget the conversation, so that the client's next try starts a new one.
func (cs *conversations) abandon(claimed *claim) {
	cs.update(claimed.conversation, func() { claimed.id = "" })
}

// release ends a claim. A conversation that nothing can lead back to is forgotten.
func (cs *conversations) release(claimed *claim, limit int) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	close(claimed.busy)
	claimed.busy = nil
	claimed.turn = nil
	hasName := claimed.key != sessionKey{} || claimed.before.id != "" || claimed.hasOwnCalls
	unreachable := claimed.id == "" || !hasName
	cs.drop(func(c *conversation) bool { return c == claimed.conversation && unreachable })
	if limit > 0 {
		cs.dropOldest(len(cs.all) - limit)
	}
}

// dropOldest forgets up to count idle conversations, the least recently used first.
func (cs *conversations) dropOldest(count int) {
	if count <= 0 {
		return
	}
	oldest := map[*conversation]bool{}
	for _, c := range cs.all {
		if c.busy == nil && len(oldest) < count {
			oldest[c] = true
		}
	}
	cs.drop(func(c *conversation) bool { return oldest[c] })
}

// parked returns the turn of this session that waits for a tool result, or nil.
func (cs *conversations) parked(w want) *turn.Turn {
	instructions := marks(cs.seed, w.history.instructions)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range slices.Backward(cs.all) {
		if c.turn == nil || !c.turn.Parked() {
			continue
		}
		isNamed := w.id != "" && c.id == w.id
		if isNamed || c.serves(w.key, instructions) {
			return c.turn
		}
	}
	return nil
}

// drop forgets the idle conversations that match, and removes their workspaces.
func (cs *conversations) drop(matches func(*conversation) bool) {
	kept := cs.all[:0]
	for _, c := range cs.all {
		if c.busy != nil || !matches(c) {
			kept = append(kept, c)
		} else if c.workspace != "" {
			_ = os.RemoveAll(c.workspace) // a leftover is removed when the next one is made
		}
	}
	clear(cs.all[len(kept):])
	cs.all = kept
}
