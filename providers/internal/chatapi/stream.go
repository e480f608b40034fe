package chatapi

import (
	"bytes"
	"context"
	"io"
	"iter"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Stream implements the method of providers.Provider.
func (c *Client) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return c.Reply(ctx, c, req)
}

// Encode implements endpoint.Protocol.
func (c *Client) Encode(draft *adjust.Draft) endpoint.Outgoing {
	t := translation{Draft: draft, conversation: draft.Messages, remote: c.Endpoint}
	if restored := c.withDetails(&draft.Request); restored != &draft.Request && draft.Allow(detailsField) {
		t.conversation = restored.Messages
	}
	body := jsonx.Body(t.request())
	return endpoint.Outgoing{
		URL: c.URL(c.path), Header: c.Header("text/event-stream", draft.Key), Body: body,
		ArrayIsDocument: true, // Gemini's errors
	}
}

// NewDecoder implements endpoint.Protocol.
func (c *Client) NewDecoder(req *providers.Request, seen *shape.Recorder) upstream.Decoder {
	decoder := &reply{client: c, shape: seen, calls: upstream.Calls{Offered: req.Tools, Cumulative: true}}
	return &detailsKeeper{reply: decoder, req: req}
}

func (r *reply) Empty() error { return r.client.Broken(io.EOF) }

func (r *reply) WebPage() error { return r.client.WebPage("a completion") }

func (r *reply) Document(body io.Reader) ([]providers.Event, error) {
	c := r.client
	data, err := c.ReadAll(body, c.MaxEventBytes())
	if err != nil {
		return nil, err
	}
	data = upstream.WithoutDone(data)
	if data[0] == '[' {
		return nil, c.Refusal(upstream.ParseError(data))
	}
	events, err := r.read(data)
	if err != nil {
		return nil, err
	}
	if !r.sawAnswer && !r.sawContent {
		failure := c.Invalid("a reply without choices that hold a message")
		failure.Detail = c.Quote(upstream.ParseError(data).Message)
		return nil, failure
	}
	r.ended = true
	return events, nil
}

func (r *reply) Event(event sse.Event) ([]providers.Event, upstream.Stage, error) {
	r.shape.Event(event.Name)
	data := bytes.TrimSpace(event.Data)
	if string(data) == "[DONE]" {
		if r.reason == "" && (!r.sawContent || r.calls.Cut()) {
			return nil, upstream.Ended, r.client.Broken(nil)
		}
		r.ended = true
		return nil, upstream.Ended, nil
	}
	if string(event.Name) == "error" {
		return nil, upstream.Ended, r.client.Refusal(upstream.ParseError(data))
	}
	events, err := r.read(data)
	if r.complete() {
		return events, upstream.AwaitingUsage, err
	}
	return events, upstream.Streaming, err
}

// Refusal classifies an error reply, and names the setting that may fix it.
func (c *Client) Refusal(refused upstream.ErrorReply) *providers.Error {
	failure := c.Endpoint.Refusal(refused)
	if failure.Hint != "" {
		return failure
	}
	said := strings.ToLower(refused.Message)
	for _, fix := range []struct{ words, setting string }{
		{"max_completion_tokens", "max_tokens_field to the name that it asks for"},
		{"max_tokens", "max_output_tokens to the model's limit"},
		{"system message must be at the beginning", `late_system_role = "user"`},
		{"reasoning_content", "send_reasoning = false"},
		{"reasoning_effort", "send_effort = false"},
		{"does not support thinking", "send_effort = false"},
	} {
		if strings.Contains(said, fix.words) {
			failure.Hint = "try setting " + fix.setting + " under [providers." + c.Name + "]"
			break
		}
	}
	return failure
}
