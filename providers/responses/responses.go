// Package responses serves any endpoint that speaks OpenAI's Responses.
package responses

import (
	"context"
	"iter"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/openaiserver"
	"github.com/xadapter/x-adapter/providers/internal/responsesapi"
)

// Factory makes the providers declared with type = "responses".
func Factory() providers.Factory {
	return providers.NewFactory("responses", endpoint.Defaults, open)
}

type provider struct {
	*openaiserver.Server
	responses *responsesapi.Client
}

func open(env providers.Env, s endpoint.Settings) (providers.Provider, error) {
	server, err := openaiserver.Open(env, s, "/responses", providers.Responses)
	if err != nil {
		return nil, err
	}
	return &provider{Server: server, responses: responsesapi.New(server.Endpoint, "responses")}, nil
}

func (p *provider) Describe() providers.Description {
	description := p.Description("https://platform.openai.com/docs/api-reference/responses")
	description.HostedTools = true
	return description
}

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return p.FailIfCut(ctx, req, p.responses.Stream(ctx, req))
}
