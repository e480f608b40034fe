package responsesapi

import (
	"bytes"
	"cmp"
	"io"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// streamEvent is an event of any type.
type streamEvent struct {
	Type         string      `json:"type"`
	ItemID       string      `json:"item_id"`
	OutputIndex  *int        `json:"output_index"`
	SummaryIndex int         `json:"summary_index"`
	Delta        jsonx.Value `json:"delta"`
	Item         jsonx.Value `json:"item"`
	Response     jsonx.Value `json:"response"`
}

type response struct {
	Status     string        `json:"status"`
	Output     []jsonx.Value `json:"output"`
	Error      jsonx.Value   `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage usage `json:"usage"`
}

type usage struct {
	Input        jsonx.Value `json:"input_tokens"`
	Output       jsonx.Value `json:"output_tokens"`
	InputDetails struct {
		Cached  jsonx.Value `json:"cached_tokens"`
		Written jsonx.Value `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning jsonx.Value `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	Bill endpoint.Bill `json:",embed"`
}

// counts returns nil if the upstream gave none.
func (u *usage) counts(remote *endpoint.Endpoint) *providers.Usage {
	reported := func(value jsonx.Value) *int {
		if jsonx.Present(value) == nil {
			return nil
		}
		return new(upstream.Count(value))
	}
	if upstream.Count(u.Input) == 0 && upstream.Count(u.Output) == 0 {
		return nil
	}
	return upstream.Inclusive(providers.Usage{
		Input: upstream.Count(u.Input), Output: upstream.Count(u.Output),
		CacheRead: reported(u.InputDetails.Cached), CacheWrite: reported(u.InputDetails.Written), Reasoning: reported(u.OutputDetails.Reasoning),
		CostUSD: remote.CostUSD(&u.Bill),
	})
}

// reply turns the events of one response into ours.
type reply struct {
	client *Client
	req    *providers.Request
	shape  *shape.Recorder
	// events are those of the upstream event at hand.
	events []providers.Event

	outputs []*output
	byID    map[string]*output
	byIndex map[int]*output
	// current is the item that the latest content belongs to.
	current *output
	calls   upstream.Calls

	thoughts []keptThought
	// keptUnder is the ID of the first call that follows reasoning.
	keptUnder string

	// hasCutItem is set by an item that calls itself incomplete.
	hasCutItem bool
	// reason is empty until the response has ended.
	reason string
	usage  *providers.Usage
}

func (r *reply) Empty() error { return r.client.Broken(io.EOF) }

func (r *reply) WebPage() error { return r.client.WebPage("a response") }

func (r *reply) Document(body io.Reader) ([]providers.Event, error) {
	data, err := r.client.ReadAll(body, r.client.MaxEventBytes())
	if err != nil {
		return nil, err
	}
	data = upstream.WithoutDone(data)
	if jsonx.IsObject(data) && upstream.IsError(data) {
		return nil, r.refusal(data)
	}
	var whole response
	if err := r.decode(data, &whole); err != nil {
		return nil, err
	}
	if whole.Status == "" && len(whole.Output) == 0 {
		failure := r.client.Invalid("a reply that is not a response")
		failure.Hint = `check base_url; a server of Chat Completions needs type = "openai"`
		return nil, failure
	}
	err = r.end(&whole, "completed")
	return r.events, err
}

func (r *reply) decode(data []byte, into any) error {
	err := jsonx.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	if jsonx.EndsEarly(err) {
		return r.client.Broken(io.ErrUnexpectedEOF)
	}
	return r.client.Invalid("JSON in which " + jsonx.Explain(err).Error())
}

func (r *reply) Event(event sse.Event) ([]providers.Event, upstream.Stage, error) {
	r.shape.Event(event.Name)
	r.events = r.events[:0]
	err := r.read(string(event.Name), bytes.TrimSpace(event.Data))
	if r.reason != "" {
		return r.events, upstream.Ended, err
	}
	return r.events, upstream.Streaming, err
}

func (r *reply) read(name string, data []byte) error {
	if string(data) == "[DONE]" {
		return r.client.Broken(nil) // the response has not ended
	}
	var event streamEvent
	if name != "error" && jsonx.Value(data).Kind() == '{' {
		if err := r.decode(data, &event); err != nil {
			return err
		}
	}
	switch typ := cmp.Or(event.Type, name); typ {
	case "response.output_item.added":
		return r.openItem(&event)
	case "response.output_item.done":
		return r.closeItem(&event)
	case "response.output_text.delta", "response.refusal.delta":
		text := r.itemOf(&event, "message")
		r.addText(text, text.deltas.Next(event.Delta))
	case "response.reasoning_summary_text.delta":
		thought := r.itemOf(&event, "reasoning")
		r.addSummary(thought, event.SummaryIndex, thought.deltas.Next(event.Delta))
	case "response.reasoning_text.delta", "response.reasoning.delta":
		thought := r.itemOf(&event, "reasoning")
		r.addPlainReasoning(thought, thought.deltas.Next(event.Delta))
	case "response.function_call_arguments.delta":
		r.addArguments(r.itemOf(&event, "function_call"), event.Delta)
	case "response.completed", "response.done":
		return r.endStream(&event, "completed")
	case "response.incomplete", "response.failed", "response.cancelled":
		return r.endStream(&event, typ[len("response."):])
	default:
		if name == "error" || typ == "response.error" || upstream.IsError(data) {
			return r.refusal(data)
		}
	}
	return nil
}

func (r *reply) endStream(event *streamEvent, status string) error {
	var final response
	if event.Response != nil {
		if err := r.decode(event.Response, &final); err != nil {
			return err
		}
	}
	if status != "completed" {
		final.Status = status
	}
	return r.end(&final, status)
}

// end reads the final response. status is for one that names none.
func (r *reply) end(final *response, status string) error {
	if upstream.HoldsError(final.Error) {
		return r.refusal(final.Error)
	}
	if err := r.closeRest(final.Output); err != nil {
		return err
	}
	r.usage = final.Usage.counts(r.client.Endpoint)
	r.reason = cmp.Or(final.Status, status)
	if r.reason == "completed" && (r.hasCutItem || final.Incomplete.Reason != "" || r.usedWholeLimit()) {
		r.reason = "incomplete"
	}
	if r.reason == "incomplete" && endpoint.IsFailedFinish(final.Incomplete.Reason) {
		r.reason = final.Incomplete.Reason
	}
	return nil
}

// usedWholeLimit is for llama.cpp, which calls a response completed even if the output limit has cut it.
func (r *reply) usedWholeLimit() bool {
	limit := outputLimit(r.req)
	return limit > 0 && r.usage != nil && r.usage.Output == limit
}

func (r *reply) Finish(emit upstream.Emit) error {
	hasEnded := r.reason == "completed" || r.reason == "incomplete" || endpoint.IsFailedFinish(r.reason)
	if !hasEnded || r.reason == "completed" && r.lacksAnItem() {
		return r.client.Broken(nil)
	}
	reason, err := r.client.FinishReason(r.reason, r.current != nil, &r.calls)
	if err != nil {
		return err
	}
	r.keepThoughts()
	emit(providers.Event{Kind: providers.Finish, Reason: reason, Usage: r.usage})
	return nil
}

// refusal classifies an error inside a 200 reply.
func (r *reply) refusal(data []byte) error {
	return r.client.Refusal(upstream.ParseError(data))
}
