package chatapi

import (
	"slices"
	"sync"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const maxSignatureBytes = 8 << 20

// signatures keeps the extra_content of recent calls, by call ID. Gemini puts its
// thought signature there and refuses the call's result without it, and most
// clients have nowhere to carry it.
type signatures struct {
	mu     sync.Mutex
	byCall map[string]jsonx.Value
	order  []string
	bytes  int
}

// keep notes the signature of the call that events opens, if they open one. It
// gives that call an ID if it has none, so that it is known when it comes back.
func (s *signatures) keep(events []providers.Event, signature jsonx.Value) {
	i := slices.IndexFunc(events, func(e providers.Event) bool { return e.Kind == providers.Call })
	if i < 0 || jsonx.Present(signature) == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	call := &events[i]
	if call.CallID == "" || s.byCall[call.CallID] != nil {
		call.CallID = ids.NewCall()
	}
	if s.byCall == nil {
		s.byCall = map[string]jsonx.Value{}
	}
	s.byCall[call.CallID], s.order, s.bytes = signature.Clone(), append(s.order, call.CallID), s.bytes+len(signature)+len(call.CallID)
	for ; s.bytes > maxSignatureBytes; s.order = s.order[1:] {
		s.bytes -= len(s.byCall[s.order[0]]) + len(s.order[0])
		delete(s.byCall, s.order[0])
	}
}

// of returns nil for a call without one.
func (s *signatures) of(callID string) jsonx.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byCall[callID]
}
