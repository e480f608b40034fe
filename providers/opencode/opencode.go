// Package opencode serves OpenCode's inference service with an API key. The
// service offers each model in one protocol, on a route of its own.
package opencode

import (
	"context"
	"errors"
	"iter"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/messagesapi"
	"github.com/xadapter/x-adapter/providers/internal/responsesapi"
)

// The routes under base_url.
const (
	chatPath      = "inference/openai/v1/chat/completions"
	messagesPath  = "inference/anthropic/v1/messages"
	responsesPath = "inference/openai/v1/responses"
	modelsPath    = "inference/v1/models"
	configPath    = "console/api/v2/config"
	budgetsPath   = "console/api/v1/budgets/members"
)

func defaults() endpoint.Settings {
	s := endpoint.Defaults()
	s.BaseURL = "https://opencode.ai"
	s.PricingURL = "https://models.dev/api.json"
	s.PricingVendor = "opencode"
	return s
}

// Factory makes the providers declared with type = "opencode".
func Factory() providers.Factory { return providers.NewFactory("opencode", defaults, open) }

type provider struct {
	remote    *endpoint.Endpoint
	chat      *chatapi.Client
	messages  *messagesapi.Client
	responses *responsesapi.Client
}

func open(env providers.Env, s endpoint.Settings) (providers.Provider, error) {
	if s.Paths != (endpoint.Paths{}) {
		return nil, errors.New(`type = "opencode" takes none of the *_path keys: its budgets are built in, and it has no check-in or tasks`)
	}
	p := &provider{}
	var err error
	if p.remote, err = endpoint.Open(env, s, "/"+chatPath); err != nil {
		return nil, err
	}
	p.remote.Reclassify = reclassify
	p.remote.AddHeaders = addSession
	p.remote.Protocol = providers.ChatCompletions
	p.remote.ProtocolOf = protocolOf
	p.chat = chatapi.New(p.remote, chatPath)
	p.messages = messagesapi.New(p.remote, messagesPath)
	p.responses = responsesapi.New(p.remote, responsesPath)
	return p, nil
}

func (p *provider) Describe() providers.Description {
	d := p.remote.Description("https://opencode.ai/docs")
	d.Off = map[providers.Capability]string{
		providers.CanCheckIn: "OpenCode has no daily check-in",
		providers.CanTasks:   "OpenCode has no rewarded tasks",
	}
	return d
}

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	if req.Model.Unsupported != "" {
		return func(yield func(providers.Event, error) bool) {
			yield(providers.Event{}, endpoint.Unsupported(req.Model.Unsupported))
		}
	}
	switch req.Model.Protocol {
	case providers.AnthropicMessages:
		return p.messages.Stream(ctx, withoutResponsesSignatures(req))
	case providers.Responses:
		return p.responses.Stream(ctx, req)
	default:
		return p.chat.Stream(ctx, req)
	}
}

func (p *provider) Adjustments(model string) []string { return p.remote.Adjustments(model) }

func (p *provider) ForgetAdjustments() error { return p.remote.ForgetAdjustments() }

func (p *provider) Close() error { return p.remote.Close() }
