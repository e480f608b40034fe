package chatapi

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

// chunk is one event of a stream, or a whole completion.
type chunk struct {
	Choices []choice          `json:"choices"`
	Usage   *usage            `json:"usage"`
	Error   jsonx.Value       `json:"error"`
	Base    upstream.BaseResp `json:"base_resp"`
}

// delta points to the piece of text that the chunk carries.
func (c *chunk) delta() *jsonx.Value {
	if len(c.Choices) == 0 {
		return nil
	}
	d := &c.Choices[0].Delta
	if len(d.Calls) > 0 {
		return &d.Calls[0].Function.Arguments
	}
	return jsonx.Longest(&d.Content, &d.ReasoningContent, &d.Reasoning)
}

type choice struct {
	Delta   delta       `json:"delta"`
	Message *delta      `json:"message"`
	Finish  string      `json:"finish_reason"`
	Native  jsonx.Value `json:"native_finish_reason"` // OpenRouter: the reason as the model's own server gave it
	Stop    jsonx.Value `json:"stop_reason"`          // vLLM: the stop sequence that matched
	Usage   *usage      `json:"usage"`                // Moonshot
	Error   jsonx.Value `json:"error"`                // OpenRouter
}

type delta struct {
	// Content is a string, or an array of parts.
	Content          jsonx.Value `json:"content"`
	Refusal          jsonx.Value `json:"refusal"`
	ReasoningContent jsonx.Value `json:"reasoning_content"`
	Reasoning        jsonx.Value `json:"reasoning"`
	Details          jsonx.Value `json:"reasoning_details"`
	Calls            []callDelta `json:"tool_calls"`
	LegacyCall       *function   `json:"function_call"`
}

type callDelta struct {
	Index     *int        `json:"index"`
	ID        jsonx.Value `json:"id"`
	Function  function    `json:"function"`
	Signature jsonx.Value `json:"extra_content"`
}

type function struct {
	Name      string      `json:"name"`
	Arguments jsonx.Value `json:"arguments"`
}

type usage struct {
	Input        jsonx.Value `json:"prompt_tokens"`
	Output       jsonx.Value `json:"completion_tokens"`
	CacheHits    jsonx.Value `json:"prompt_cache_hit_tokens"` // DeepSeek
	Cached       jsonx.Value `json:"cached_tokens"`           // Moonshot
	InputDetails struct {
		Cached  jsonx.Value `json:"cached_tokens"`
		Written jsonx.Value `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	OutputDetails struct {
		Reasoning jsonx.Value `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
	Bill endpoint.Bill `json:",embed"`
}

// reply turns the chunks of one completion into events.
type reply struct {
	client *Client
	shape  *shape.Recorder
	chunks jsonx.Series[chunk]

	text, reasoning upstream.TextDeltas
	calls           upstream.Calls
	events          []providers.Event
	// latestCall is the ID of the call that was opened last.
	latestCall string
	thinking   thinking

	// sawAnswer is set by a choice with a message or a finish_reason, either of which can stand for an empty reply.
	sawAnswer  bool
	sawContent bool
	// ended is set by [DONE] or a whole document, after which a finish_reason is optional.
	ended bool
	// goingOn is set when the latest chunk had content. Some servers give a finish_reason in every chunk.
	goingOn bool
	reason  string
	// failed keeps the reason, since a proxy may add a "stop" of its own.
	failed       bool
	stopSequence string
	usage        *providers.Usage
}

// complete reports whether nothing but usage can follow.
func (r *reply) complete() bool { return r.reason != "" && !r.goingOn }

// read returns the events of one chunk. They are valid until the next call.
func (r *reply) read(data []byte) ([]providers.Event, error) {
	r.events = r.events[:0]
	if jsonx.Value(data).Kind() != '{' {
		if upstream.IsError(data) {
			return nil, r.client.Refusal(upstream.ParseError(data))
		}
		return nil, nil // a proxy's "ping"
	}
	c, err := r.chunks.Decode(data, (*chunk).delta)
	if err != nil {
		if jsonx.EndsEarly(err) {
			return nil, r.client.Broken(io.ErrUnexpectedEOF)
		}
		return nil, r.client.Invalid("a chunk in which " + jsonx.Explain(err).Error())
	}
	if upstream.HoldsError(c.Error) || c.Base.Failed() || len(c.Choices) == 0 && upstream.IsError(data) {
		return nil, r.client.Refusal(upstream.ParseError(data))
	}
	u := c.Usage
	if len(c.Choices) > 0 {
		first := &c.Choices[0]
		if upstream.HoldsError(first.Error) {
			return nil, r.client.Refusal(upstream.ParseError(first.Error))
		}
		r.addChoice(first)
		u = cmp.Or(u, first.Usage)
	}
	r.goingOn = len(r.events) > 0
	r.sawContent = r.sawContent || r.goingOn
	if u != nil && (upstream.Count(u.Input) > 0 || upstream.Count(u.Output) > 0) {
		r.usage = upstream.Inclusive(providers.Usage{
			Input: upstream.Count(u.Input), Output: upstream.Count(u.Output),
			CacheRead:  cmp.Or(reported(u.InputDetails.Cached), reported(u.CacheHits), reported(u.Cached)),
			CacheWrite: reported(u.InputDetails.Written),
			Reasoning:  reported(u.OutputDetails.Reasoning),
			CostUSD:    r.client.CostUSD(&u.Bill),
		})
	}
	return r.events, nil
}

func reported(value jsonx.Value) *int {
	if jsonx.Present(value) == nil {
		return nil
	}
	return new(upstream.Count(value))
}

func (r *reply) addChoice(c *choice) {
	d := c.Delta
	if c.Message != nil && !r.sawContent && d.Content == nil && d.Calls == nil {
		d = *c.Message
		d.Calls = slices.Clone(d.Calls)
		for i := range d.Calls {
			d.Calls[i].Index = &i // each entry is a whole call, whatever index it claims
		}
	}
	r.sawAnswer = r.sawAnswer || c.Message != nil || c.Finish != ""

	thought := r.reasoning.Next(d.ReasoningContent)
	if len(d.ReasoningContent) <= len(`""`) || d.ReasoningContent.Kind() != '"' {
		thought = r.reasoning.Next(d.Reasoning)
	}
	r.add(providers.Reasoning, r.thinking.read(&d, thought))
	r.addContent(providers.Text, d.Content)
	r.add(providers.Text, jsonx.Text(d.Refusal))

	if d.LegacyCall != nil && len(d.Calls) == 0 {
		d.Calls = []callDelta{{Function: *d.LegacyCall}}
	}
	for _, call := range d.Calls {
		from := len(r.events)
		r.events = r.calls.Add(r.events, upstream.CallDelta{
			Index: call.Index, ID: jsonx.Text(call.ID), Name: call.Function.Name, Arguments: call.Function.Arguments,
		})
		r.keepSignature(r.events[from:], call.Signature)
	}
	if c.Finish != "" && c.Finish != "null" && !r.failed {
		r.reason = c.Finish
		if native := jsonx.Text(c.Native); endpoint.IsFailedFinish(native) {
			r.reason = native
		}
		r.failed = endpoint.IsFailedFinish(r.reason)
		if c.Stop.Kind() == '"' {
			r.stopSequence = jsonx.Text(c.Stop)
		}
	}
}

// addContent takes a string, or the array of text and thinking parts that Mistral sends.
func (r *reply) addContent(kind providers.EventKind, content jsonx.Value) {
	if content.Kind() != '[' {
		r.add(kind, r.text.Next(content))
		return
	}
	var parts []struct {
		Text     jsonx.Value `json:"text"`
		Thinking jsonx.Value `json:"thinking"`
	}
	_ = jsonx.Unmarshal(content, &parts) // parts of any other shape hold no text
	for _, part := range parts {
		if kind == providers.Text {
			r.addContent(providers.Reasoning, part.Thinking)
		}
		r.add(kind, jsonx.Text(part.Text))
	}
}

func (r *reply) add(kind providers.EventKind, text string) {
	if text != "" {
		r.events = append(r.events, providers.Event{Kind: kind, Text: text})
	}
}

func (r *reply) Finish(emit upstream.Emit) error {
	if r.reason == "" && !r.ended {
		return r.client.Broken(nil)
	}
	held := r.calls.Release(nil, endpoint.IsNormalFinish(r.reason))
	reason, err := r.client.FinishReason(r.reason, r.sawContent, &r.calls)
	if err != nil {
		return err
	}
	if len(held) > 0 && !emit.Batch(held, true) {
		return nil
	}
	end := providers.Event{Kind: providers.Finish, Reason: reason, Usage: r.usage}
	if reason == providers.Stop && r.stopSequence != "" {
		end.Reason = providers.StopSequence
		end.Text = r.stopSequence
	}
	emit(end)
	return nil
}
