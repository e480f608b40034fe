// Package responsesapi calls an upstream that speaks OpenAI's Responses. The upstream
// stores nothing: every request holds the whole conversation, with its reasoning.
package responsesapi

import (
	"context"
	"iter"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Client is one Responses route.
type Client struct {
	*endpoint.Endpoint
	path string
}

// New returns the client for a path under the endpoint's base_url.
func New(remote *endpoint.Endpoint, path string) *Client {
	return &Client{Endpoint: remote, path: path}
}

// Stream implements the method of providers.Provider.
func (c *Client) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return c.Reply(ctx, c, c.withKeptReasoning(req))
}

// Encode implements endpoint.Protocol.
func (c *Client) Encode(draft *adjust.Draft) endpoint.Outgoing {
	t := translation{Draft: draft}
	return endpoint.Outgoing{URL: c.URL(c.path), Header: c.Header("text/event-stream", draft.Key), Body: jsonx.Body(t.request())}
}

// NewDecoder implements endpoint.Protocol.
func (c *Client) NewDecoder(req *providers.Request, seen *shape.Recorder) upstream.Decoder {
	return &reply{client: c, req: req, shape: seen, byID: map[string]*output{}, byIndex: map[int]*output{}}
}
