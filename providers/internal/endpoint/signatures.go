package endpoint

import (
	"slices"
	"sync"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const maxSignatureBytes = 8 << 20

// kept is all of an endpoint that outlives a reload. A providers.State holds one value.
type kept struct{ signatures signatures }

func (*kept) Close() error { return nil }

func keptIn(state *providers.State) *kept {
	if state == nil {
		return &kept{}
	}
	return providers.Keep(state, func() *kept { return &kept{} })
}

// signatures keeps the extra_content of recent calls. Gemini puts its thought
// signature there and refuses the call's result without it, and most clients have
// nowhere to carry it.
type signatures struct {
	mu     sync.Mutex
	byCall map[signedCall]jsonx.Value
	order  []signedCall // oldest first
	bytes  int
}

// signedCall includes the host, so that a signature is not sent to a new base_url.
type signedCall struct{ host, id string }

// KeepSignature stores the signature of the call that events opens, if they open one.
// It gives that call a new ID if it has none or a used one, so that it is known when it comes back.
func (e *Endpoint) KeepSignature(events []providers.Event, signature jsonx.Value) {
	i := slices.IndexFunc(events, func(event providers.Event) bool { return event.Kind == providers.Call })
	if i < 0 || jsonx.Present(signature) == nil {
		return
	}
	s := &e.kept.signatures
	s.mu.Lock()
	defer s.mu.Unlock()
	call := signedCall{host: e.base.Host, id: events[i].CallID}
	if call.id == "" || s.byCall[call] != nil {
		call.id = ids.NewCall()
		events[i].CallID = call.id
	}
	if s.byCall == nil {
		s.byCall = map[signedCall]jsonx.Value{}
	}
	s.byCall[call] = signature.Clone()
	s.order = append(s.order, call)
	s.bytes += len(signature) + len(call.id)
	for s.bytes > maxSignatureBytes {
		oldest := s.order[0]
		s.order = s.order[1:]
		s.bytes -= len(s.byCall[oldest]) + len(oldest.id)
		delete(s.byCall, oldest)
	}
}

// Signature returns nil for a call without one.
func (e *Endpoint) Signature(callID string) jsonx.Value {
	s := &e.kept.signatures
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byCall[signedCall{host: e.base.Host, id: callID}]
}
