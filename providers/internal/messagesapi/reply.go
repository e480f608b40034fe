package messagesapi

import (
	"cmp"
	"io"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// redactedMark starts a signature that is the data of a redacted_thinking block.
// A real signature is base64, which has no colon.
const redactedMark = "redacted:"

type event struct {
	Type    string      `json:"type"`
	Index   int         `json:"index"`
	Message jsonx.Value `json:"message"`
	Block   piece       `json:"content_block"`
	Delta   piece       `json:"delta"`
	Usage   usage       `json:"usage"`
	Error   jsonx.Value `json:"error"`
	Unknown jsonx.Value `json:",embed"`
}

func (e *event) delta() *jsonx.Value {
	return jsonx.Longest(&e.Delta.Text, &e.Delta.Thinking, &e.Delta.Partial)
}

type wholeMessage struct {
	Content []piece     `json:"content"`
	Ending  ending      `json:",embed"`
	Usage   usage       `json:"usage"`
	Unknown jsonx.Value `json:",embed"`
}

// piece is a block, or a delta to a block or to the message.
type piece struct {
	Type      string      `json:"type"`
	Text      jsonx.Value `json:"text"`
	Thinking  jsonx.Value `json:"thinking"`
	Signature string      `json:"signature"`
	Data      jsonx.Value `json:"data"`

	ID      string      `json:"id"`
	Name    string      `json:"name"`
	Input   jsonx.Value `json:"input"`
	Partial jsonx.Value `json:"partial_json"`

	Ending  ending      `json:",embed"`
	Unknown jsonx.Value `json:",embed"`
}

type ending struct {
	Reason   string `json:"stop_reason"`
	Sequence string `json:"stop_sequence"`
}

type usage struct {
	Input      jsonx.Value `json:"input_tokens"`
	Output     jsonx.Value `json:"output_tokens"`
	CacheRead  jsonx.Value `json:"cache_read_input_tokens"`
	CacheWrite jsonx.Value `json:"cache_creation_input_tokens"`
	Details    struct {
		Thinking jsonx.Value `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	Bill endpoint.Bill `json:",embed"`
}

type openBlock struct {
	typ, signature string
	text           upstream.TextDeltas
	carried        carriedBlock
}

// reply turns the events of one message into ours.
type reply struct {
	client *Client
	shape  *shape.Recorder
	stream jsonx.Series[event]

	open    map[int]*openBlock
	calls   upstream.Calls
	events  []providers.Event
	carried carriedReply

	ending     ending
	stopped    bool
	sawContent bool
	// counts is as the upstream has it: Input leaves cached tokens out.
	counts providers.Usage
}

// read returns what one event amounts to. The result is valid until the next call.
func (r *reply) read(name, data []byte) ([]providers.Event, error) {
	r.events = r.events[:0]
	isObject := jsonx.Value(data).Kind() == '{'
	if string(name) == "error" || !isObject && upstream.IsError(data) {
		return nil, r.client.Refusal(upstream.ParseError(data))
	}
	if !isObject {
		return nil, nil // a proxy's "ping" or "[DONE]"
	}
	e, err := r.stream.Decode(data, (*event).delta)
	if err != nil {
		return nil, r.undecodable(err)
	}
	if e.Type == "error" || jsonx.Present(e.Error) != nil {
		return nil, r.client.Refusal(upstream.ParseError(data))
	}
	switch cmp.Or(e.Type, string(name)) {
	case "message_start":
		var begun wholeMessage
		_ = jsonx.Unmarshal(e.Message, &begun) // it matters only for its counts and its container
		r.carryFields(begun.Unknown)
		r.count(&begun.Usage)
	case "content_block_start":
		r.start(e.Index, &e.Block)
	case "content_block_delta":
		if r.open[e.Index] == nil {
			return nil, r.client.remote.Invalid("a delta for a block that is not open")
		}
		r.extend(e.Index, &e.Delta)
		if err := r.carryDelta(r.open[e.Index], &e.Delta); err != nil {
			return nil, err
		}
	case "content_block_stop":
		r.stop(e.Index)
	case "message_delta":
		r.ending = cmp.Or(e.Delta.Ending, r.ending)
		r.count(&e.Usage)
		r.counts.CostUSD = r.client.remote.CostUSD(&e.Usage.Bill) // not message_start's, which lacks the output
		r.carryFields(e.Delta.Unknown)
		r.carryFields(e.Unknown)
	case "message_stop":
		r.stopped = true
	case "", "message":
		if upstream.IsError(data) { // in a vendor's own envelope
			return nil, r.client.Refusal(upstream.ParseError(data))
		}
	}
	return r.events, nil
}

// readWhole takes the reply of a server that did not stream.
func (r *reply) readWhole(data []byte) ([]providers.Event, error) {
	var whole wholeMessage
	if err := jsonx.Unmarshal(data, &whole); err != nil {
		return nil, r.undecodable(err)
	}
	if len(whole.Content) == 0 && upstream.IsError(data) {
		return nil, r.client.Refusal(upstream.ParseError(data))
	}
	for i := range whole.Content {
		r.start(i, &whole.Content[i])
		r.stop(i)
	}
	understood := slices.ContainsFunc(r.events, func(event providers.Event) bool { return event.Kind != providers.Opaque })
	if whole.Content == nil || !understood && whole.Ending.Reason == "" {
		if refused := upstream.ParseError(data); refused.Message != "" {
			return nil, r.client.Refusal(refused)
		}
		return nil, r.client.remote.Invalid("a reply without content")
	}
	r.sawContent = len(r.events) > 0
	r.ending = cmp.Or(whole.Ending, ending{Reason: "end_turn"})
	r.count(&whole.Usage)
	r.counts.CostUSD = r.client.remote.CostUSD(&whole.Usage.Bill)
	r.carryFields(whole.Unknown)
	return r.events, nil
}

func (r *reply) undecodable(err error) error {
	if jsonx.EndsEarly(err) {
		return r.client.remote.Broken(io.ErrUnexpectedEOF)
	}
	return r.client.remote.Invalid("a reply in which " + jsonx.Explain(err).Error())
}

func (r *reply) start(index int, block *piece) {
	r.stop(index) // some servers give every block the same index
	r.open[index] = &openBlock{typ: block.Type}
	r.carryStart(r.open[index], block)
	switch block.Type {
	case "tool_use":
		from := len(r.events)
		r.events = r.calls.Add(r.events, upstream.CallDelta{Index: &index, ID: block.ID, Name: block.Name, Arguments: block.Input})
		carryCaller(r.events[from:], block)
	case "redacted_thinking":
		r.open[index].signature = redactedMark + jsonx.Text(block.Data)
	default:
		r.extend(index, block)
	}
}

func (r *reply) extend(index int, delta *piece) {
	switch block := r.open[index]; block.typ {
	case "text":
		text := block.text.Next(delta.Text)
		r.add(providers.Text, text)
		block.carried.hasText = block.carried.hasText || text != ""
	case "thinking":
		r.add(providers.Reasoning, block.text.Next(delta.Thinking))
		block.signature += delta.Signature
	case "tool_use":
		r.events = r.calls.Add(r.events, upstream.CallDelta{Index: &index, Arguments: delta.Partial})
	}
}

func (r *reply) stop(index int) {
	if block := r.open[index]; block != nil {
		r.add(providers.Signature, block.signature)
		r.carryStop(block)
		delete(r.open, index)
	}
}

func (r *reply) add(kind providers.EventKind, text string) {
	if text != "" {
		r.events = append(r.events, providers.Event{Kind: kind, Text: text})
	}
}

// count takes running totals. A later event may leave one out, or give it as zero.
func (r *reply) count(u *usage) {
	update := func(count *int, value jsonx.Value) *int {
		if n := upstream.Count(value); n > 0 || count == nil && jsonx.Present(value) != nil {
			return &n
		}
		return count
	}
	c := &r.counts
	c.Input, c.Output = cmp.Or(upstream.Count(u.Input), c.Input), cmp.Or(upstream.Count(u.Output), c.Output)
	c.CacheRead, c.CacheWrite = update(c.CacheRead, u.CacheRead), update(c.CacheWrite, u.CacheWrite)
	c.Reasoning = update(c.Reasoning, u.Details.Thinking)
}

func (r *reply) usage() *providers.Usage {
	total := r.counts
	for _, cached := range []*int{total.CacheRead, total.CacheWrite} {
		if cached != nil {
			total.Input += *cached
		}
	}
	if total.Input == 0 && total.Output == 0 {
		return nil
	}
	return upstream.Inclusive(total)
}

// Finish trusts the stop reason alone, since a proxy may close a cut stream with message_stop.
func (r *reply) Finish(emit upstream.Emit) error {
	reason := r.ending.Reason
	if reason == "" {
		return r.client.remote.Broken(nil)
	}
	paused := reason == "pause_turn" || reason == "compaction"
	if paused {
		reason = "end_turn" // its calls are judged as those of a finished turn
	}
	judged, err := r.client.remote.FinishReason(reason, r.sawContent, &r.calls)
	if err != nil {
		return err
	}
	end := providers.Event{Kind: providers.Finish, Reason: judged, Usage: r.usage(), Extra: objectText(r.carried.fields)}
	switch {
	case judged == providers.Stop && paused:
		end.Reason = providers.Paused
		end.Text = r.ending.Reason
	case judged == providers.Stop && reason == "stop_sequence":
		end.Reason = providers.StopSequence
		end.Text = r.ending.Sequence
	}
	emit(end)
	return nil
}
