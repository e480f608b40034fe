// Package openai serves any endpoint that speaks OpenAI's Chat Completions:
// Ollama, llama.cpp, vLLM, DeepSeek, OpenRouter and their like.
package openai

import (
	"context"
	"iter"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/openaiserver"
)

// Factory makes the providers declared with type = "openai".
func Factory() providers.Factory {
	return providers.NewFactory("openai", endpoint.Defaults, open)
}

type provider struct {
	*openaiserver.Server
	chat *chatapi.Client
}

func open(env providers.Env, s endpoint.Settings) (providers.Provider, error) {
	server, err := openaiserver.Open(env, s, "/chat/completions", providers.ChatCompletions)
	if err != nil {
		return nil, err
	}
	server.BeforeSend = server.CheckOllamaPrompt
	return &provider{Server: server, chat: chatapi.New(server.Endpoint, "chat/completions")}, nil
}

func (p *provider) Describe() providers.Description {
	return p.Description("https://platform.openai.com/docs/api-reference/chat")
}

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return p.FailIfCut(ctx, req, p.chat.Stream(ctx, req))
}
