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
	items    map[string]providers.Part
	sessions map[string]*list.Element
	byUse    list.List // of *session, the most recent first
	bytes    int
}

// session is the records of one client session, oldest first. A chain without a
// session is a session of its own, so that other clients cannot crowd it out.
type session struct {
	key     string
	records []*record
	used    time.Time
}

// record is one turn: its input, then its output.
type record struct {
	id, rootID        string
	session, provider string
	parent            *record
	messages          []providers.Message
	itemIDs           []string
	bytes             int
	// holders counts the records that follow this one, and the index if it is still there.
	holders int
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
	}
	if req.PreviousID == "" {
		return next, nil
	}
	parent := h.find(req.PreviousID, limits)
	switch {
	case parent == nil:
		return nil, unavailable("is not stored: it failed, had store: false, has been evicted, or is from before a restart")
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

func (h *history) find(id string, limits config.History) *record {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trim(limits)
	found := h.records[id]
	if found != nil {
		h.touch(found.sessionKey())
	}
	return found
}

func (h *history) item(id string) (providers.Part, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	part, ok := h.items[id]
	return part, ok
}

func (h *history) save(r *record, provider string, reply *wire.Reply, names *wire.HistoryIDs, limits config.History) {
	r.provider = provider
	output := providers.Message{Role: providers.Assistant}
	for _, block := range reply.Blocks {
		output.Parts, r.itemIDs = append(output.Parts, block.Part()), append(r.itemIDs, names.Item(block))
	}
	r.messages = append(r.messages, output)
	r.bytes = sizeOf(r.messages).memory() + len(r.session)

	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.touch(r.sessionKey())
	s.records, h.records[r.id] = append(s.records, r), r
	for i, id := range r.itemIDs {
		h.items[id] = output.Parts[i]
	}
	for held := r; held != nil; held = held.parent {
		if held.holders++; held.holders > 1 {
			break
		}
		h.bytes += held.bytes
	}
	for limits.RecordsPerSession > 0 && len(s.records) > limits.RecordsPerSession {
		h.forgetOldest(s)
	}
	h.trim(limits)
}

func (h *history) touch(key string) *session {
	if h.sessions == nil {
		h.records, h.items, h.sessions = map[string]*record{}, map[string]providers.Part{}, map[string]*list.Element{}
	}
	if h.sessions[key] == nil {
		h.sessions[key] = h.byUse.PushFront(&session{key: key})
	}
	h.byUse.MoveToFront(h.sessions[key])
	s := h.sessions[key].Value.(*session)
	s.used = time.Now()
	return s
}

// trim forgets from the least recently used session until every limit holds.
func (h *history) trim(limits config.History) {
	for h.byUse.Len() > 0 {
		s := h.byUse.Back().Value.(*session)
		expired := limits.TTL > 0 && time.Since(s.used) > limits.TTL
		over := limits.Sessions > 0 && h.byUse.Len() > limits.Sessions || limits.TotalBytes > 0 && h.bytes > limits.TotalBytes
		if !expired && !over {
			return
		}
		h.forgetOldest(s)
	}
}

// forgetOldest takes a record out of the index. Its turn lives on, and is
// counted, for as long as a later record needs it.
func (h *history) forgetOldest(s *session) {
	oldest := s.records[0]
	if s.records = slices.Delete(s.records, 0, 1); len(s.records) == 0 {
		h.byUse.Remove(h.sessions[s.key])
		delete(h.sessions, s.key)
	}
	delete(h.records, oldest.id)
	for _, id := range oldest.itemIDs {
		delete(h.items, id)
	}
	for held := oldest; held != nil; held = held.parent {
		if held.holders--; held.holders > 0 {
			break
		}
		h.bytes -= held.bytes
	}
}
