// Package chatapi calls an upstream that speaks Chat Completions, with the quirks
// of the servers that imitate it.
package chatapi

import "github.com/xadapter/x-adapter/providers/internal/endpoint"

// Client is one Chat Completions route.
type Client struct {
	*endpoint.Endpoint
	path string
}

// New returns the client for a path under the endpoint's base_url.
func New(remote *endpoint.Endpoint, path string) *Client {
	return &Client{Endpoint: remote, path: path}
}
