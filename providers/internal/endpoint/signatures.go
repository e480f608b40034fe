package endpoint

import (
	"slices"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// kept is all of an endpoint that outlives a reload. A providers.State holds one value.
type kept struct{ signatures signatures }

func (*kept) Close() error { return nil }

func keptIn(state *providers.State) *kept {
	if state == nil {
		return &kept{}
	}
	return providers.Keep(state, func() *kept { return &kept{} })
}

// KeepSignature stores the extra_content of the call that events opens, if they open one. Gemini
// puts its thought signature there and refuses the call's result without it, and most clients have nowhere to carry it.
// The call gets a new ID if it has none or a used one, so that it is known when it comes back.
func (e *Endpoint) KeepSignature(events []providers.Event, signature jsonx.Value) {
	i := slices.IndexFunc(events, func(event providers.Event) bool { return event.Kind == providers.Call })
	if i < 0 || jsonx.Present(signature) == nil {
		return
	}
	if id := events[i].CallID; id == "" || e.Signature(id) != nil {
		events[i].CallID = ids.NewCall()
	}
	e.Remember(callKey(events[i].CallID), signature, signature)
}

// KeepLateSignature stores the extra_content of a call that the client has already been told of, unless it has one.
func (e *Endpoint) KeepLateSignature(callID string, signature jsonx.Value) {
	if jsonx.Present(signature) != nil && e.Signature(callID) == nil {
		e.Remember(callKey(callID), signature, signature)
	}
}

// Signature returns nil for a call without one.
func (e *Endpoint) Signature(callID string) jsonx.Value { return e.Recall(callKey(callID)) }

func callKey(id string) Key { return Key{Kind: "extra_content", ID: id} }

// Key names something that a reply held, and that a later request needs.
type Key struct {
	Kind  string `json:"kind"`
	Model string `json:"model,omitzero"`
	ID    string `json:"id,omitzero"`
}

// Remember keeps a value until newer ones crowd it out. After a restart, saved takes its
// place. saved may be nil, and must hold nothing readable of a conversation, since it goes to a file.
func (e *Endpoint) Remember(key Key, value, saved jsonx.Value) {
	e.kept.signatures.put(e.signatureFile, hostKey{Host: e.base.Host, Key: key}, value, saved)
}

// Recall returns nil if nothing is kept.
func (e *Endpoint) Recall(key Key) jsonx.Value {
	return e.kept.signatures.get(e.signatureFile, hostKey{Host: e.base.Host, Key: key})
}
