package gateway

import (
	"cmp"
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// history keeps responses in memory, for previous_response_id and item_reference.
// Each turn is stored once and points to the one before, so a chain is replayed
// whole or not at all. The zero value is ready.
type history struct {
	mu       sync.Mutex
	records  map[string]*record
	items    map[string]*item
	sessions map[string]*list.Element
	byUse    list.List // of *session, the most recently used first
	bytes    int
}

// session is the records of one client session. A chain without a session is
// a session of its own, so that other clients cannot crowd it out.
type session struct {
	key   string
	byUse list.List // of *record, the most recently used first
	used  time.Time
}

// record is one stored turn: its input, then its output.
type record struct {
	id, rootID        string
	session, provider string
	parent            *record
	messages          []providers.Message
	bytes             int
	// stored is the response as the client got it.
	stored wire.Stored
	// compacted says that messages stand for the whole conversation, the reply included.
	compacted bool
	// references are the IDs of the items that its input refers to, until it is saved.
	references []string
	// items are those that it made or referred to, while it is in the index.
	items []*item
	// place is its element in its session's byUse.
	place *list.Element
	// holders counts the records that follow this one, plus one while it is in the index.
	holders int
}

// item is one block of a stored reply. It can be found as long as any record that made
// it or referred to it can. So a client that refers to every earlier item, on every
// turn, can go on past the limit on records, as a chain can.
type item struct {
	id   string
	part providers.Part
	// madeBy and lastHeldBy are IDs of records, which may be gone.
	madeBy, lastHeldBy string
	holders            int
}

func (r *record) sessionKey() string { return cmp.Or(r.session, r.rootID) }

func unavailable(reason string) error {
	return &providers.Error{
		Kind: providers.KindConflict, Code: "previous_response_unavailable", Param: "previous_response_id",
		Message: "the previous response " + reason, Hint: "send the whole conversation as input",
	}
}

// begin returns the record that the reply to req will complete, linked to the previous response.
func (h *history) begin(req *wire.Request, id string, limits config.History) (*record, error) {
	next := &record{id: id, rootID: id, session: req.Session}
	if req.Store {
		next.messages = slices.Clone(req.Messages[req.Preamble:])
		next.references = req.References
	}
	if req.PreviousID == "" {
		return next, nil
	}
	parent := h.useRecord(req.PreviousID, limits)
	switch {
	case parent == nil:
		return nil, unavailable("is not stored: it failed, had store: false, has been deleted or evicted, or is from before a restart")
	case parent.session != req.Session:
		return nil, unavailable("belongs to another session")
	case parent.tooLongToReplay(limits):
		return nil, unavailable("ends a chain longer than history.max_replay_responses or history.max_replay_chars allows")
	}
	next.parent = parent
	next.rootID = parent.rootID
	return next, nil
}

// tooLongToReplay measures the chain that ends with r.
func (r *record) tooLongToReplay(limits config.History) bool {
	turns, size := 0, 0
	for turn := r; turn != nil; turn = turn.parent {
		turns++
		size += sizeOf(turn.messages).bytes
	}
	return exceeds(turns, limits.ReplayResponses) || exceeds(size, limits.ReplayChars)
}

// earlierMessages returns the conversation before r, oldest first.
func (r *record) earlierMessages() []providers.Message {
	var turns [][]providers.Message
	for turn := r.parent; turn != nil; turn = turn.parent {
		turns = append(turns, turn.messages)
	}
	slices.Reverse(turns)
	return slices.Concat(turns...)
}

// checkProvider refuses to continue another provider's response. r may be nil.
func (r *record) checkProvider(provider string) error {
	if r == nil || r.parent == nil || r.parent.provider == provider {
		return nil
	}
	refusal := wire.Refuse("previous_response_provider_mismatch", "previous_response_id", "is a response of "+r.parent.provider+", not of "+provider)
	refusal.Hint = "stay with that provider, or send the whole conversation as input"
	return refusal
}

// useRecord returns a record, or nil, and counts that as a use of it.
func (h *history) useRecord(id string, limits config.History) *record {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trim(limits)
	h.markUsed(id)
	return h.records[id]
}

// useItem returns an item, and counts that as a use of its records.
func (h *history) useItem(id string, limits config.History) (providers.Part, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trim(limits)
	found := h.items[id]
	if found == nil {
		return providers.Part{}, false
	}
	h.markUsed(found.madeBy)
	h.markUsed(found.lastHeldBy)
	return found.part, true
}

// markUsed makes a record and its session the last to be evicted, if the record is still in the index.
func (h *history) markUsed(id string) {
	if r := h.records[id]; r != nil {
		h.useSession(r.sessionKey()).byUse.MoveToFront(r.place)
	}
}

// useSession returns a session, which may be new, and restarts its time to live.
func (h *history) useSession(key string) *session {
	if h.sessions[key] == nil {
		h.sessions[key] = h.byUse.PushFront(&session{key: key})
	}
	h.byUse.MoveToFront(h.sessions[key])
	s := h.sessions[key].Value.(*session)
	s.used = time.Now()
	return s
}

// conclude takes what r needs from a finished reply. It fails if that is a compaction without a
// summary. r is nil if the protocol has no history.
func (r *record) conclude(w *replyWriter) error {
	if summarize := w.request.Summary; summarize != nil {
		summary, err := summarize(w.reply)
		if err != nil {
			return err
		}
		conversation := slices.Concat(r.earlierMessages(), r.messages)
		instructions := slices.DeleteFunc(conversation, func(m providers.Message) bool { return m.Role != providers.System })
		r.bytes = sizeOf(r.messages).memory() // the stored input still holds them
		r.messages = slices.Concat(instructions, []providers.Message{summary})
		r.parent = nil
		r.compacted = true
	}
	if keeper, ok := w.encoder.(wire.Keeper); ok && w.request.Store {
		r.stored = keeper.Keep()
	}
	return nil
}

// save completes r with the provider's reply, and adds it to the index.
func (h *history) save(r *record, provider string, reply *wire.Reply, itemID func(*wire.Block) string, limits config.History) {
	output := providers.Message{Role: providers.Assistant}
	for _, block := range reply.Blocks {
		output.Parts = append(output.Parts, block.Part())
	}
	r.provider = provider
	if !r.compacted {
		r.messages = append(r.messages, output)
	}
	r.bytes += sizeOf(r.messages).memory() + len(r.session)
	if r.stored != nil {
		r.bytes += r.stored.ExtraBytes()
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.records == nil {
		h.records = map[string]*record{}
		h.items = map[string]*item{}
		h.sessions = map[string]*list.Element{}
	}
	s := h.useSession(r.sessionKey())
	r.place = s.byUse.PushFront(r)
	h.records[r.id] = r

	for _, id := range r.references {
		if referred := h.items[id]; referred != nil {
			r.hold(referred)
		}
	}
	r.references = nil
	for i, block := range reply.Blocks {
		made := &item{id: itemID(block), part: output.Parts[i], madeBy: r.id}
		h.items[made.id] = made
		r.hold(made)
	}
	for held := r; held != nil; held = held.parent {
		held.holders++
		if held.holders > 1 {
			break // it and its parents are counted already
		}
		h.bytes += held.bytes
	}

	for exceeds(s.byUse.Len(), limits.RecordsPerSession) {
		h.evictOne(s)
	}
	h.trim(limits)
}

func (r *record) hold(it *item) {
	r.items = append(r.items, it)
	it.lastHeldBy = r.id
	it.holders++
}

// trim evicts from the least recently used session until every limit holds.
func (h *history) trim(limits config.History) {
	for h.byUse.Len() > 0 {
		s := h.byUse.Back().Value.(*session)
		expired := limits.TTL > 0 && time.Since(s.used) > limits.TTL
		over := exceeds(h.byUse.Len(), limits.Sessions) || exceeds(h.bytes, limits.TotalBytes)
		if !expired && !over {
			return
		}
		h.evictOne(s)
	}
}

// remove takes a record out of the index, if it is there.
func (h *history) remove(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.records[id]; r != nil {
		h.evict(h.sessions[r.sessionKey()].Value.(*session), r)
	}
}

// evictOne evicts a session's least recently used record.
func (h *history) evictOne(s *session) { h.evict(s, s.byUse.Back().Value.(*record)) }

// evict takes a record of s out of the index. Its messages stay, and are
// counted, as long as a later record needs them.
func (h *history) evict(s *session, evicted *record) {
	s.byUse.Remove(evicted.place)
	if s.byUse.Len() == 0 {
		h.byUse.Remove(h.sessions[s.key])
		delete(h.sessions, s.key)
	}
	delete(h.records, evicted.id)
	for _, it := range evicted.items {
		it.holders--
		// An upstream may repeat a call ID, and then a newer item has this ID.
		if it.holders == 0 && h.items[it.id] == it {
			delete(h.items, it.id)
		}
	}
	evicted.items = nil
	for held := evicted; held != nil; held = held.parent {
		held.holders--
		if held.holders > 0 {
			break
		}
		h.bytes -= held.bytes
	}
}
