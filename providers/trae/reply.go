package trae

import (
	"bytes"
	"cmp"
	"log/slog"
	"unicode"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// reply translates the events of one stream. Their fields are kept raw, so that
// one of an odd type is ignored and does not cost the text beside it.
type reply struct {
	client     *client
	log        *slog.Logger
	left       allowance
	mayBeEmpty bool

	// started says that there has been content, and answered that some was text or a call.
	started, answered bool
	finished, capped  bool
	queue             queue
	drift             drift

	text, reasoning upstream.TextDeltas
	calls           upstream.Calls
	usage           *providers.Usage

	// Reused, since a reply can have tens of thousands of events.
	outputs jsonx.Series[output]
	events  []providers.Event
}

type output struct {
	Response         jsonx.Value `json:"response"`
	Content          jsonx.Value `json:"content"`
	ReasoningContent jsonx.Value `json:"reasoning_content"`
	Reasoning        jsonx.Value `json:"reasoning"`
	Calls            jsonx.Value `json:"tool_calls"`
	Code             jsonx.Value `json:"code"`
	Message          jsonx.Value `json:"message"`
	Error            jsonx.Value `json:"error"`
}

func (o *output) delta() *jsonx.Value {
	return jsonx.Longest(&o.Response, &o.ReasoningContent, &o.Content, &o.Reasoning)
}

// either returns the first spelling of a delta if that holds text, and else the second.
func either(first, second jsonx.Value) jsonx.Value {
	if first.Kind() == '"' && len(first) > len(`""`) {
		return first
	}
	return second
}

// read returns what one event amounts to, which is valid until the next call.
func (r *reply) read(event sse.Event) (_ []providers.Event, err error) {
	r.events = r.events[:0]
	name := event.Name
	if len(name) == 0 {
		name = nameInData(event.Data)
	}
	r.client.shape.Event(name)
	switch string(foldName(name)) {
	case "output":
		err = r.readOutput(event.Data)
	case "tokenusage":
		r.usage = cmp.Or(readUsage(event.Data), r.usage)
	case "done":
		err = r.finish(event.Data)
	case "error":
		err = r.failure("error", event.Data)
	case "queuebegin", "requestwaitinqueue":
		r.readQueue(event.Data)
	case "queueend":
		r.leaveQueue()
	case "metadata", "timingcost", "extrainfo", "progressnotice", "notifyusage": // known, and without content
	default:
		r.inspectEvent(string(name), event.Data)
	}
	return r.events, err
}

// nameInData names an event that has no "event:" line.
func nameInData(data []byte) []byte {
	named := fields[struct {
		Event jsonx.Value `json:"event"`
		Type  jsonx.Value `json:"type"`
	}](data)
	name := traeaccount.First(jsonx.Text(named.Event), jsonx.Text(named.Type))
	if name == "" && isFailureCode(upstream.ParseError(data).Code) {
		name = "error"
	}
	return []byte(name)
}

// foldName makes one name of token_usage, TokenUsage and token-usage.
func foldName(name []byte) []byte {
	if string(name) == "output" { // nearly every event
		return name
	}
	return bytes.Map(func(c rune) rune {
		if !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// fields decodes data that is a JSON object. Any other data has no fields.
func fields[T any](data []byte) T {
	var decoded, none T
	if jsonx.Unmarshal(data, &decoded) != nil {
		return none
	}
	return decoded
}

func (r *reply) readOutput(data []byte) error {
	out, err := r.outputs.Decode(data, (*output).delta)
	if err != nil {
		out = &output{}
	}
	if len(out.Code) > 0 || len(out.Message) > 0 || len(out.Error) > 0 {
		if problem := upstream.ParseError(data); isFailureCode(problem.Code) || problem.Message != "" {
			return r.failure("output", data)
		}
	}
	if piece := r.reasoning.Next(either(out.ReasoningContent, out.Reasoning)); piece != "" {
		r.events = append(r.events, providers.Event{Kind: providers.Reasoning, Text: piece})
	}
	if piece := r.text.Next(either(out.Response, out.Content)); piece != "" {
		r.events = append(r.events, providers.Event{Kind: providers.Text, Text: piece})
	}
	var calls []jsonx.Value
	switch out.Calls.Kind() {
	case '{':
		calls = []jsonx.Value{out.Calls}
	case '[':
		calls = fields[[]jsonx.Value](out.Calls)
	}
	callBytes := 0
	for _, call := range calls {
		r.readCall(call)
		callBytes += len(call)
	}
	r.noteOutput(data)

	var whole bool
	r.events, whole = r.left.admit(r.events, callBytes)
	if !whole {
		r.finished = true
		r.capped = true
		r.events = append(r.events, providers.Event{Kind: providers.Finish, Reason: providers.Length, Usage: r.usage})
	}
	return nil
}

// noteOutput looks for unknown fields. To keep the deltas cheap, it looks only at
// the first output with content, and at the outputs without any.
func (r *reply) noteOutput(data []byte) {
	if len(r.events) == 0 {
		r.inspectOutput(data)
		return
	}
	if r.events[len(r.events)-1].Kind != providers.Reasoning { // which comes first
		r.answered = true
	}
	if !r.started {
		r.started = true
		r.leaveQueue()
		r.client.shape.Unknown("output", data, outputFields...)
	}
}

func (r *reply) readCall(data jsonx.Value) {
	if data.Kind() != '{' {
		r.missField("output", "tool_call", data)
		return
	}
	call := fields[struct {
		Index        jsonx.Value `json:"index"`
		ID           jsonx.Value `json:"id"`
		FunctionCall jsonx.Value `json:"function_call"`
		Function     jsonx.Value `json:"function"`
	}](data)
	function := fields[struct {
		Name      jsonx.Value `json:"name"`
		Arguments jsonx.Value `json:"arguments"`
	}](firstPresent(call.FunctionCall, call.Function))
	if jsonx.Present(function.Name) == nil && jsonx.Present(function.Arguments) == nil {
		r.inspectCall(data)
	}
	r.events = r.calls.Add(r.events, upstream.CallDelta{
		Index: integer(call.Index), ID: jsonx.Text(call.ID), Name: jsonx.Text(function.Name), Arguments: function.Arguments,
	})
}

// finish does not trust the word "stop": Trae says it after tool calls, and at the
// model's output limit, where a client must not run the half of a call that it got.
func (r *reply) finish(data []byte) error {
	done := fields[struct {
		Reason providers.FinishReason `json:"finish_reason"`
	}](data)
	reason := done.Reason
	switch {
	case reason == providers.Length, reason == providers.ContentFilter: // these two are passed on
	case r.calls.Cut():
		reason = providers.Length
	case r.calls.Nameless():
		return r.client.unreadable("a tool call without a name")
	case r.calls.Any():
		reason = providers.ToolCalls
	default:
		reason = providers.Stop
	}
	if r.isEmpty() {
		return r.emptyReply(reason)
	}
	r.finished = true
	r.events = append(r.events, providers.Event{Kind: providers.Finish, Reason: reason, Usage: r.usage})
	return nil
}

func (r *reply) failure(where string, data []byte) error {
	problem := r.client.readError(where, data)
	if problem.Message == "" {
		problem.Message = jsonx.Text(fields[struct {
			Extra jsonx.Value `json:"extra"`
		}](data).Extra)
	}
	failure := r.client.failure(problem, "upstream_sse_error")
	if blamesFunction(failure) {
		failure.Code = codeFunctionMismatch
		if r.started {
			failure.Code = "upstream_stream_failed"
		}
	}
	return failure
}
