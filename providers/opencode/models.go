package opencode

import (
	"context"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

const needsResponses = "OpenCode serves its family over Responses only, which x-adapter does not speak to an upstream"

// familyProtocol goes by the name, since no list says which route serves a model.
func familyProtocol(id string) providers.Protocol {
	id = strings.ToLower(id)
	switch {
	case strings.HasPrefix(id, "claude"), strings.HasPrefix(id, "qwen"):
		return providers.AnthropicMessages
	case strings.HasPrefix(id, "gpt"), strings.HasPrefix(id, "grok"):
		return providers.Responses
	default:
		return providers.ChatCompletions
	}
}

func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return p.remote.Catalog(providers.ChatCompletions, func() ([]providers.Model, error) {
		ids, err := p.modelIDs(ctx)
		if err != nil {
			return nil, err
		}
		prices := p.currentPrices(ctx, query.Refresh)
		models := make([]providers.Model, len(ids))
		for i, id := range ids {
			models[i] = prices[id].model(id)
			models[i].Protocol = familyProtocol(id)
			if models[i].Protocol == providers.Responses {
				models[i].Unsupported = needsResponses
			}
		}
		return models, nil
	})
}

func (p *provider) modelIDs(ctx context.Context) ([]string, error) {
	if len(p.models) > 0 {
		return p.models, nil
	}
	body, _, err := p.remote.Fetch(ctx, p.remote.URL(modelsPath), endpoint.PublicHeader("application/json"), nil)
	if err != nil {
		return nil, err
	}
	var list struct {
		Data []struct {
			ID jsonx.Value `json:"id"`
		} `json:"data"`
	}
	if jsonx.Unmarshal(body, &list) != nil {
		failure := p.remote.Invalid("something other than a model list")
		failure.Hint = "check base_url if you set it, or " + p.remote.ModelsHint()
		return nil, failure
	}
	ids := make([]string, len(list.Data))
	for i, row := range list.Data {
		ids[i] = jsonx.Text(row.ID)
	}
	return ids, nil
}
