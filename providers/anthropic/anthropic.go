// Package anthropic serves any endpoint that speaks Anthropic's Messages.
package anthropic

import (
	"context"
	"iter"
	"net/url"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/messagesapi"
)

type settings struct {
	endpoint.Settings `setting:",squash"`
	// Auth is for endpoints that take the key only as a Bearer token.
	Auth string `setting:"auth" oneof:"x-api-key bearer"`
}

// Factory makes the providers declared with type = "anthropic".
func Factory() providers.Factory {
	return providers.NewFactory("anthropic", func() settings { return settings{endpoint.Defaults(), "x-api-key"} }, open)
}

type provider struct {
	*endpoint.Endpoint
	messages *messagesapi.Client
	// version leads from base_url to the routes: "v1/", unless base_url holds that.
	version string
	// named are the models that the user has named.
	named []string
}

func open(env providers.Env, s settings) (providers.Provider, error) {
	remote, err := endpoint.Open(env, s.Settings, "/messages")
	if err != nil {
		return nil, err
	}
	remote.Protocol = providers.AnthropicMessages
	if s.Auth != "bearer" {
		remote.KeyHeader = "X-Api-Key"
	}
	p := &provider{Endpoint: remote, version: "v1/", named: s.Models}
	if base, err := url.Parse(s.BaseURL); err == nil {
		if path := strings.TrimRight(base.Path, "/"); strings.HasSuffix(path, "/v1") || strings.HasSuffix(path, "/messages") {
			p.version = ""
		}
	}
	p.messages = messagesapi.New(remote, p.version+"messages")
	return p, nil
}

func (p *provider) Describe() providers.Description {
	description := p.Description("https://platform.claude.com/docs/en/api/messages")
	description.HostedTools = true
	return description
}

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return p.messages.Stream(ctx, req)
}
