// Package messagesapi calls an upstream that speaks Anthropic's Messages.
package messagesapi

import (
	"context"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// apiVersion is the one that every imitation knows.
const apiVersion = "2023-06-01"

// Client is one Messages route.
type Client struct {
	remote *endpoint.Endpoint
	path   string
}

// New returns the client for a path under the endpoint's base_url.
func New(remote *endpoint.Endpoint, path string) *Client { return &Client{remote: remote, path: path} }

// Header returns the endpoint's headers, with the version that all routes of the API demand.
func (c *Client) Header(accept string, key int) http.Header {
	header := c.remote.Header(accept, key)
	if header.Get("Anthropic-Version") == "" {
		header.Set("Anthropic-Version", apiVersion)
	}
	return header
}

// Stream implements the method of providers.Provider.
func (c *Client) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return c.remote.Reply(req, func(emit upstream.Emit) error {
		t := translation{Request: req, traits: traitsOf(&req.Model)}
		body := jsonx.Body(t.request())
		if !emit.Dropped(t.dropped) {
			return nil
		}
		header := c.Header("text/event-stream", req.Key)
		if req.Beta != "" {
			header.Set("Anthropic-Beta", strings.Join(append(header.Values("Anthropic-Beta"), req.Beta), ","))
		}

		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		resp, err := c.remote.Do(ctx, c.remote.URL(c.path), header, body)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		seen := c.remote.ShapeOf(resp)
		if resp.StatusCode != http.StatusOK {
			return seen.Attach(c.Refusal(upstream.ReadError(resp)))
		}
		r := &reply{client: c, shape: seen, open: map[int]*openBlock{}}
		return seen.Attach(c.relay(r, resp.Body, cancel, emit))
	})
}

// relay goes by the first byte of the reply, since servers mislabel it.
func (c *Client) relay(r *reply, body io.Reader, cancel context.CancelFunc, emit upstream.Emit) error {
	first, body, err := upstream.FirstByte(body)
	switch {
	case err != nil:
		return c.remote.Broken(err)
	case first == '<':
		failure := c.remote.Invalid("a web page in place of a message")
		failure.Hint = "check base_url, and any proxy on the way"
		return failure
	case first == '{':
		return c.relayWhole(r, body, emit)
	default:
		return c.relayStream(r, body, cancel, emit)
	}
}

func (c *Client) relayWhole(r *reply, body io.Reader, emit upstream.Emit) error {
	data, err := c.remote.ReadAll(body, c.remote.MaxEventBytes())
	if err != nil {
		return err
	}
	events, err := r.readWhole(data)
	if err != nil || !emit.Batch(events, true) {
		return err
	}
	return r.finish(emit)
}

func (c *Client) relayStream(r *reply, body io.Reader, cancel context.CancelFunc, emit upstream.Emit) error {
	for event, err := range sse.Events(body, c.remote.MaxEventBytes()) {
		if err != nil {
			return c.remote.Broken(err)
		}
		r.shape.Event(event.Name)
		events, err := r.read(event.Name, event.Data)
		if err != nil {
			return err
		}
		if r.stopped {
			upstream.Drain(body, cancel)
			break
		}
		if !emit.Batch(events, event.More) {
			return nil
		}
	}
	return r.finish(emit)
}

// Refusal classifies an error reply, with the help of Anthropic's error types.
func (c *Client) Refusal(refused upstream.ErrorReply) *providers.Error {
	failure := c.remote.Refusal(refused)
	if refused.Status == 0 && failure.Kind == providers.KindServer {
		// Inside a stream, the type stands for the status.
		switch refused.Type {
		case "invalid_request_error", "request_too_large":
			failure.Kind = providers.KindBadRequest
		case "permission_error":
			failure.Kind = providers.KindForbidden
		case "billing_error":
			failure.Kind, failure.Code = providers.KindQuota, "insufficient_quota"
		}
	}
	switch said := refused.Message; {
	case strings.Contains(said, "API usage limits"): // a spending limit comes as a 400
		failure.Kind, failure.Code, failure.Hint = providers.KindQuota, "insufficient_quota", "raise the spending limit, or wait for it to renew"
	case failure.Hint != "":
	case refused.Type == "overloaded_error":
		failure.Hint = "try again shortly"
	case strings.HasPrefix(said, "max_tokens"):
		failure.Hint = "try setting max_output_tokens to the model's limit under [providers." + c.remote.Name + "]"
	}
	return failure
}
