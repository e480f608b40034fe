package trae

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// drift is what a stream held that we could not read. It tells a model that had
// nothing to say from a service that has changed.
type drift struct {
	// missed says that something which was not understood may have been content.
	missed bool
	// seen has all the fields of the outputs without content. It is nil until there is one.
	seen *shape.Recorder
}

var outputFields = []string{"response", "content", "reasoning_content", "reasoning", "tool_calls", "code", "message", "error", "event", "type"}

// contentKinds gives the JSON kinds that a field of an output is read in, or nothing for a field without content.
func contentKinds(name string) []jsontext.Kind {
	switch name {
	case "response", "content", "reasoning_content", "reasoning":
		return []jsontext.Kind{'"'}
	case "tool_calls":
		return []jsontext.Kind{'[', '{'}
	default:
		return nil
	}
}

func isBlank(value jsonx.Value) bool {
	return slices.Contains([]string{"", "null", `""`, "[]", "{}"}, string(value))
}

func isUnderstood(member jsonx.Member) bool {
	kinds := contentKinds(member.Name)
	if kinds == nil {
		return slices.Contains(outputFields, member.Name)
	}
	return isBlank(member.Value) || slices.Contains(kinds, member.Value.Kind())
}

// inspectOutput notes what an output without content held instead.
func (r *reply) inspectOutput(data []byte) {
	if !jsonx.IsObject(data) {
		r.missField("output", "data", data)
		return
	}
	for _, member := range jsonx.Members(data) {
		if !isUnderstood(member) {
			r.missField("output", member.Name, member.Value)
		}
	}
	if r.answered {
		return
	}
	if r.drift.seen == nil {
		r.drift.seen = r.client.newRecorder()
	}
	r.drift.seen.Unknown("output", data)
}

// inspectCall notes a piece of a call that gave neither a name nor arguments.
func (r *reply) inspectCall(data jsonx.Value) {
	for _, member := range jsonx.Members(data) {
		switch member.Name {
		case "index", "id", "type", "namespace", "partial_arguments": // known, and without content
		case "function_call", "function":
			r.client.shape.Unknown(member.Name, member.Value, "name", "arguments", "namespace", "partial_arguments")
		default:
			r.missField("tool_call", member.Name, member.Value)
		}
	}
}

// inspectEvent notes an event whose name we do not know. It may be an output or an error under a new name.
func (r *reply) inspectEvent(name string, data []byte) {
	r.client.shape.Code(upstream.ParseError(data).Code)
	where := cmp.Or(name, "nameless")
	for _, member := range jsonx.Members(data) {
		r.client.shape.Field(where, member.Name, member.Value)
		if contentKinds(member.Name) != nil && !isBlank(member.Value) {
			r.drift.missed = true
		}
	}
}

func (r *reply) missField(where, name string, value jsonx.Value) {
	r.client.shape.Field(where, name, value)
	if !isBlank(value) {
		r.drift.missed = true
	}
}

// isEmpty reports whether a finished stream must not pass for an answer. Reasoning
// alone is one, unless the text may have come in a form that we did not read.
func (r *reply) isEmpty() bool {
	switch {
	case r.answered:
		return false
	case r.drift.missed:
		return true
	default:
		return !r.started && !r.mayBeEmpty
	}
}

// emptyReply is the error for a stream that ended without content.
func (r *reply) emptyReply(reason providers.FinishReason) error {
	what := "a reply with no text, reasoning or tool call"
	if r.started {
		what = "reasoning, but no text or tool call that x-adapter can read"
	}
	if reason != providers.Stop {
		what += ", for the reason " + string(reason)
	}
	seen := "none"
	if r.drift.seen != nil {
		seen = r.drift.seen.Fields()
	}
	return r.client.unreadable(fmt.Sprintf("%s (events: %s; fields of output: %s)", what, r.client.shape.Events(), seen))
}
