// Package openai serves any endpoint that speaks OpenAI's Chat Completions:
// Ollama, llama.cpp, vLLM, DeepSeek, OpenRouter and their like.
package openai

import (
	"net/http"

	"github.com/xadapter/x-adapter/internal/endpoint"
	"github.com/xadapter/x-adapter/providers"
)

type settings struct {
	endpoint.Settings `setting:",squash"`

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

// Factory makes the providers declared with type = "openai".
func Factory() providers.Factory {
	return providers.NewFactory("openai", func() settings {
		return settings{Settings: endpoint.Defaults(), MaxTokensField: "auto", LateSystemRole: "system", SendReasoning: true, SendEffort: true}
	}, open)
}

type provider struct {
	*endpoint.Endpoint
	settings settings
}

func open(env providers.Env, s settings) (providers.Provider, error) {
	remote, err := endpoint.Open(env, s.Settings, "/chat/completions")
	if err != nil {
		return nil, err
	}
	if s.MaxTokensField == "auto" {
		s.MaxTokensField = "max_tokens"
		if remote.Host() == "api.openai.com" {
			s.MaxTokensField = "max_completion_tokens"
		}
	}
	return &provider{Endpoint: remote, settings: s}, nil
}

func (p *provider) Describe() providers.Description {
	return p.Description("https://platform.openai.com/docs/api-reference/chat")
}

func (p *provider) Close() error { return nil }

func (p *provider) header(accept string) http.Header {
	header := p.Header(accept)
	if p.Key != "" && header.Get("Authorization") == "" {
		header.Set("Authorization", "Bearer "+p.Key)
	}
	return header
}
