// Package chatapi calls an upstream that speaks Chat Completions, with the quirks
// of the servers that imitate it.
package chatapi

import "github.com/xadapter/x-adapter/providers/internal/endpoint"

// Dialect is where servers differ in a way that cannot be told from a reply.
type Dialect struct {
	// MaxTokensField is for OpenAI's reasoning models, which refuse max_tokens.
	// Many other servers know no other name.
	MaxTokensField string `setting:"max_tokens_field" oneof:"auto max_tokens max_completion_tokens"`
	// LateSystemRole is for chat templates that allow a system message only at the start.
	LateSystemRole string `setting:"late_system_role" oneof:"system user"`
	// SendReasoning is off for servers that refuse reasoning_content in the history.
	SendReasoning bool `setting:"send_reasoning"`
	// SendEffort is off for servers that refuse reasoning_effort.
	SendEffort bool `setting:"send_effort"`
}

// DefaultDialect suits most servers.
func DefaultDialect() Dialect {
	return Dialect{MaxTokensField: "auto", LateSystemRole: "system", SendReasoning: true, SendEffort: true}
}

// Client is one Chat Completions route.
type Client struct {
	*endpoint.Endpoint
	path    string
	dialect Dialect
}

// New returns the client for a path under the endpoint's base_url.
func New(remote *endpoint.Endpoint, path string, dialect Dialect) *Client {
	if dialect.MaxTokensField == "auto" {
		dialect.MaxTokensField = "max_tokens"
		if remote.Host() == "api.openai.com" {
			dialect.MaxTokensField = "max_completion_tokens"
		}
	}
	return &Client{Endpoint: remote, path: path, dialect: dialect}
}
