// Package openai serves any endpoint that speaks OpenAI's Chat Completions:
// Ollama, llama.cpp, vLLM, DeepSeek, OpenRouter and their like.
package openai

import (
	"context"
	"iter"
	"log/slog"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

// Factory makes the providers declared with type = "openai".
func Factory() providers.Factory {
	return providers.NewFactory("openai", endpoint.Defaults, open)
}

type provider struct {
	*endpoint.Endpoint
	chat *chatapi.Client
	log  *slog.Logger

	hasNamedModels bool
	probe          ollamaProbe
}

func open(env providers.Env, s endpoint.Settings) (providers.Provider, error) {
	remote, err := endpoint.Open(env, s, "/chat/completions")
	if err != nil {
		return nil, err
	}
	p := &provider{Endpoint: remote, chat: chatapi.New(remote, "chat/completions"), log: env.Log, hasNamedModels: len(s.Models) > 0}
	remote.BeforeSend = p.checkOllamaPrompt
	return p, nil
}

func (p *provider) Describe() providers.Description {
	return p.Description("https://platform.openai.com/docs/api-reference/chat")
}

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return p.failIfCut(ctx, req, p.chat.Stream(ctx, req))
}

func (p *provider) Close() error { return nil }
