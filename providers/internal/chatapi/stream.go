package chatapi

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// usageWait is how long a server that has given its finish_reason may stay silent
// before the reply counts as ended, with or without usage.
const usageWait = 2 * time.Second

// Stream implements the method of providers.Provider.
func (c *Client) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return c.Reply(req, func(emit upstream.Emit) error {
		t := translation{Request: req, dialect: &c.dialect, signatures: &c.signatures}
		body := jsonx.Body(t.request())
		if !emit.Dropped(t.dropped) {
			return nil
		}

		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		resp, err := c.Do(ctx, c.URL(c.path), c.Header("text/event-stream", req.Key), body)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		seen := c.ShapeOf(resp)
		if resp.StatusCode != http.StatusOK {
			return seen.Attach(c.refusal(upstream.ReadError(resp)))
		}
		r := &reply{client: c, shape: seen, calls: upstream.Calls{Offered: req.Tools}}
		return seen.Attach(c.relay(r, resp.Body, cancel, emit))
	})
}

// relay goes by the first byte of the reply, since servers mislabel it.
func (c *Client) relay(r *reply, body io.Reader, cancel context.CancelFunc, emit upstream.Emit) error {
	first, body, err := upstream.FirstByte(body)
	switch {
	case err != nil:
		return c.Broken(err)
	case first == '<':
		failure := c.Invalid("a web page in place of a completion")
		failure.Hint = "check base_url, and any proxy on the way"
		return failure
	case first == '{', first == '[':
		return c.relayWhole(r, body, emit)
	default:
		return c.relayStream(r, body, cancel, emit)
	}
}

func (c *Client) relayWhole(r *reply, body io.Reader, emit upstream.Emit) error {
	data, err := c.ReadAll(body, c.MaxEventBytes())
	if err != nil {
		return err
	}
	if data[0] == '[' { // Gemini's errors
		return c.refusal(upstream.ParseError(data))
	}
	events, err := r.read(data)
	if err != nil {
		return err
	}
	if !r.sawAnswer && !r.sawContent {
		failure := c.Invalid("a reply without choices that hold a message")
		failure.Detail = c.Quote(upstream.ParseError(data).Message)
		return failure
	}
	if !emit.Batch(events, true) {
		return nil
	}
	return r.finish(emit)
}

func (c *Client) relayStream(r *reply, body io.Reader, cancel context.CancelFunc, emit upstream.Emit) error {
	giveUp := time.AfterFunc(usageWait, cancel)
	giveUp.Stop()
	defer giveUp.Stop()

	for event, err := range sse.Events(body, c.MaxEventBytes()) {
		if r.reason != "" {
			giveUp.Stop()
		}
		if err == nil {
			r.shape.Event(event.Name)
		}
		data := bytes.TrimSpace(event.Data)
		switch {
		case err != nil && r.complete():
			return r.finish(emit)
		case err != nil:
			return c.Broken(err)
		case string(data) == "[DONE]":
			if r.reason == "" && (!r.sawContent || r.calls.Cut()) {
				return c.Broken(nil)
			}
			upstream.Drain(body, cancel)
			return r.finish(emit)
		case string(event.Name) == "error":
			return c.refusal(upstream.ParseError(data))
		}
		events, err := r.read(data)
		if err != nil {
			return err
		}
		if !emit.Batch(events, event.More) {
			return nil
		}
		if r.complete() {
			giveUp.Reset(usageWait)
		}
	}
	if r.reason == "" {
		return c.Broken(nil)
	}
	return r.finish(emit)
}

// refusal adds the remedy for refusals that a setting cures.
func (c *Client) refusal(refused upstream.ErrorReply) *providers.Error {
	failure := c.Refusal(refused)
	if failure.Hint != "" {
		return failure
	}
	said := strings.ToLower(refused.Message)
	for _, cure := range []struct{ words, setting string }{
		{"max_completion_tokens", `max_tokens_field = "` + cmp.Or(map[string]string{"max_tokens": "max_completion_tokens"}[c.dialect.MaxTokensField], "max_tokens") + `"`},
		{"max_tokens", "max_output_tokens to the model's limit"},
		{"system message must be at the beginning", `late_system_role = "user"`},
		{"reasoning_content", "send_reasoning = false"},
		{"reasoning_effort", "send_effort = false"},
		{"does not support thinking", "send_effort = false"},
	} {
		if strings.Contains(said, cure.words) {
			failure.Hint = "try setting " + cure.setting + " under [providers." + c.Name + "]"
			break
		}
	}
	return failure
}
