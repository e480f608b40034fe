package messagesapi

import (
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// This file passes on what a Messages client must send back, but which has no canonical
// form: the blocks of server tools, compaction blocks, citations, and the container.

// carriedReply is that part of a whole reply.
type carriedReply struct {
	fields []jsonx.Member
	// afterText says that the latest block was text, and that no Annotation has ended it.
	afterText bool
	// held counts the bytes that wait for the end of their blocks.
	held int
}

// carriedBlock is that part of one block.
type carriedBlock struct {
	hasText   bool
	citations []jsonx.Value
	// fields and input make up an opaque block.
	fields []jsonx.Member
	input  []byte
}

func (b *openBlock) isOpaque() bool {
	return !slices.Contains([]string{"", "text", "thinking", "redacted_thinking", "tool_use"}, b.typ)
}

func (r *reply) carryStart(block *openBlock, start *piece) {
	if block.typ == "text" && r.carried.afterText {
		// Otherwise the two would be joined, and a citation would cover both.
		r.events = append(r.events, providers.Event{Kind: providers.Annotation})
	}
	r.carried.afterText = false
	if block.isOpaque() {
		block.carried.fields = start.fields()
	} else if len(start.Unknown) > 0 {
		var text struct {
			Citations []jsonx.Value `json:"citations"`
		}
		_ = jsonx.Unmarshal(start.Unknown, &text) // anything but a list cites nothing
		block.carried.citations = text.Citations
	}
}

func (r *reply) carryDelta(block *openBlock, delta *piece) error {
	carried := &block.carried
	switch {
	case delta.Type == "citations_delta":
		for _, member := range delta.fields() {
			if member.Name == "citation" {
				carried.citations = append(carried.citations, member.Value)
			}
		}
	case block.isOpaque():
		carried.input = append(carried.input, block.text.Next(delta.Partial)...)
		for _, member := range delta.fields() {
			carried.fields = extendField(carried.fields, member)
		}
	default:
		return nil
	}
	r.carried.held += len(delta.Unknown) + len(delta.Partial) + len(delta.Text)
	if r.carried.held > r.client.remote.MaxEventBytes() {
		return r.client.remote.Invalid("a block that is larger than max_sse_event_bytes")
	}
	return nil
}

func (r *reply) carryStop(block *openBlock) {
	carried := &block.carried
	r.carried.held = 0
	switch {
	case block.isOpaque():
		if jsonx.IsObject(carried.input) { // one that was cut stays empty
			carried.fields = setField(carried.fields, jsonx.Member{Name: "input", Value: carried.input})
		}
		r.events = append(r.events, providers.Event{Kind: providers.Opaque, Name: block.typ, Extra: string(jsonx.Object(carried.fields))})
	case carried.hasText && len(carried.citations) > 0:
		citations := []jsonx.Member{{Name: "citations", Value: jsonx.Marshal(carried.citations)}}
		r.events = append(r.events, providers.Event{Kind: providers.Annotation, Extra: objectText(citations)})
	default:
		r.carried.afterText = carried.hasText
	}
}

// carryFields keeps the fields of the message that a client acts on.
func (r *reply) carryFields(unknown jsonx.Value) {
	wanted := []string{"container", "context_management", "input_transformations", "stop_details"}
	for _, member := range jsonx.Members(unknown.Clone()) {
		if slices.Contains(wanted, member.Name) && jsonx.Present(member.Value) != nil {
			r.carried.fields = setField(r.carried.fields, member)
		}
	}
}

// carryCaller notes which server tool made the call that events opens. A direct call is the default, and needs no note.
func carryCaller(events []providers.Event, call *piece) {
	i := slices.IndexFunc(events, func(event providers.Event) bool { return event.Kind == providers.Call })
	if i < 0 {
		return
	}
	for _, member := range jsonx.Members(call.Unknown) {
		if typ := typeOf(member.Value); member.Name == "caller" && typ != "" && typ != "direct" {
			events[i].Extra = objectText([]jsonx.Member{member})
		}
	}
}

// fields returns a copy of all that a piece holds, except its type and partial_json.
func (p *piece) fields() []jsonx.Member {
	known := struct {
		ID        string      `json:"id,omitzero"`
		Name      string      `json:"name,omitzero"`
		Input     jsonx.Value `json:"input,omitzero"`
		Text      jsonx.Value `json:"text,omitzero"`
		Thinking  jsonx.Value `json:"thinking,omitzero"`
		Signature string      `json:"signature,omitzero"`
		Data      jsonx.Value `json:"data,omitzero"`
		Unknown   jsonx.Value `json:",embed"`
	}{ID: p.ID, Name: p.Name, Input: p.Input, Text: p.Text, Thinking: p.Thinking, Signature: p.Signature, Data: p.Data, Unknown: p.Unknown}
	members := jsonx.Members(jsonx.Marshal(&known))
	for i := range members {
		members[i].Value = slices.Clip(members[i].Value) // so that an append cannot reach the next one
	}
	return members
}

// extendField applies one field of a delta. Content in several pieces is joined, and any other field is replaced.
func extendField(fields []jsonx.Member, delta jsonx.Member) []jsonx.Member {
	i := slices.IndexFunc(fields, func(field jsonx.Member) bool { return field.Name == delta.Name })
	if i >= 0 && jsonx.Present(delta.Value) == nil {
		return fields
	}
	if i >= 0 && delta.Name == "content" && delta.Value.Kind() == '"' && fields[i].Value.Kind() == '"' {
		unclosed := fields[i].Value[:len(fields[i].Value)-1]
		delta.Value = append(unclosed, delta.Value[1:]...)
	}
	return setField(fields, delta)
}

func setField(fields []jsonx.Member, member jsonx.Member) []jsonx.Member {
	i := slices.IndexFunc(fields, func(field jsonx.Member) bool { return field.Name == member.Name })
	if i < 0 {
		return append(fields, member)
	}
	fields[i] = member
	return fields
}

// objectText returns "" for no members.
func objectText(members []jsonx.Member) string {
	if len(members) == 0 {
		return ""
	}
	return string(jsonx.Object(members))
}
