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
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/shape"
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
	return c.remote.Reply(ctx, c, req)
}

// Encode implements endpoint.Protocol.
func (c *Client) Encode(draft *adjust.Draft) endpoint.Outgoing {
	t := translation{Draft: draft, traits: traitsOf(&draft.Model)}
	if draft.ThinkingType != "" {
		t.traits.Thinking = draft.ThinkingType
		t.traits.assumed = false
	}
	body := jsonx.Body(t.request())
	header := c.Header("text/event-stream", draft.Key)
	if draft.Beta != "" {
		header.Set("Anthropic-Beta", strings.Join(append(header.Values("Anthropic-Beta"), draft.Beta), ","))
	}
	return endpoint.Outgoing{URL: c.remote.URL(c.path), Header: header, Body: body}
}

// NewDecoder implements endpoint.Protocol.
func (c *Client) NewDecoder(_ *providers.Request, seen *shape.Recorder) upstream.Decoder {
	return &reply{client: c, shape: seen, open: map[int]*openBlock{}}
}

func (r *reply) Empty() error { return r.client.remote.Broken(io.EOF) }

func (r *reply) WebPage() error { return r.client.remote.WebPage("a message") }

func (r *reply) Document(body io.Reader) ([]providers.Event, error) {
	remote := r.client.remote
	data, err := remote.ReadAll(body, remote.MaxEventBytes())
	if err != nil {
		return nil, err
	}
	return r.readWhole(upstream.WithoutDone(data))
}

func (r *reply) Event(event sse.Event) ([]providers.Event, upstream.Stage, error) {
	r.shape.Event(event.Name)
	events, err := r.read(event.Name, event.Data)
	r.sawContent = r.sawContent || len(events) > 0
	if r.stopped {
		return events, upstream.Ended, err
	}
	return events, upstream.Streaming, err
}

// Refusal classifies an error reply, and names the setting that may fix it.
func (c *Client) Refusal(refused upstream.ErrorReply) *providers.Error {
	failure := c.remote.Refusal(refused)
	if failure.Hint == "" && strings.HasPrefix(refused.Message, "max_tokens") {
		failure.Hint = "try setting max_output_tokens to the model's limit under [providers." + c.remote.Name + "]"
	}
	return failure
}
