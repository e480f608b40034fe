// Package openaiserver is what the servers of OpenAI's two protocols have in common:
// the model list, and what Ollama, llama.cpp and LiteLLM say on routes of their own.
package openaiserver

import (
	"log/slog"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

// Server is an endpoint that lists its models as OpenAI does.
type Server struct {
	*endpoint.Endpoint
	log *slog.Logger

	hasNamedModels bool
	probe          ollamaProbe
}

// Open is endpoint.Open for a server whose models speak protocol.
func Open(env providers.Env, settings endpoint.Settings, route string, protocol providers.Protocol) (*Server, error) {
	remote, err := endpoint.Open(env, settings, route)
	if err != nil {
		return nil, err
	}
	remote.Protocol = protocol
	return &Server{Endpoint: remote, log: env.Log, hasNamedModels: len(settings.Models) > 0}, nil
}
