package openai

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// listedModel has each server's spelling of the context window and the cost.
type listedModel struct {
	ID            string      `json:"id"`
	Name          jsonx.Value `json:"name"`
	ContextLength jsonx.Value `json:"context_length"` // OpenRouter, Together
	ContextWindow jsonx.Value `json:"context_window"` // Groq
	MaxModelLen   jsonx.Value `json:"max_model_len"`  // vLLM
	Meta          struct {
		Context jsonx.Value `json:"n_ctx"` // llama.cpp
	} `json:"meta"`
	TopProvider struct {
		MaxOutput jsonx.Value `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Architecture struct {
		Inputs []string `json:"input_modalities"`
	} `json:"architecture"`
	Multiplier jsonx.Value `json:"multiplier"`
	ModelRatio jsonx.Value `json:"model_ratio"`
	Pricing    struct {
		Prompt     jsonx.Value `json:"prompt"`
		Completion jsonx.Value `json:"completion"`
	} `json:"pricing"` // OpenRouter, in US dollars per token
}

func (m listedModel) cost() providers.Cost {
	perMillion := func(price jsonx.Value) *float64 {
		if perToken := endpoint.Number(price); perToken != nil {
			return new(*perToken * 1e6)
		}
		return nil
	}
	return cmp.Or(
		endpoint.RatioCost(cmp.Or(endpoint.Number(m.Multiplier), endpoint.Number(m.ModelRatio)), "upstream ratio"),
		endpoint.PriceCost(perMillion(m.Pricing.Prompt), perMillion(m.Pricing.Completion), "upstream prices"),
	)
}

func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return p.Catalog(providers.ChatCompletions, func() ([]providers.Model, error) {
		body, _, err := p.fetchList(ctx, query.Key)
		if err != nil {
			return nil, err
		}
		return p.readList(body)
	})
}

// Validate asks for the model list, the one route that every such server has for free.
func (p *provider) Validate(ctx context.Context, key int) error {
	body, status, err := p.fetchList(ctx, key)
	if status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented {
		return endpoint.Unsupported(p.Name + " has no model list to try a key on")
	}
	if err == nil {
		_, err = p.readList(body)
	}
	return err
}

func (p *provider) fetchList(ctx context.Context, key int) (body []byte, status int, err error) {
	return p.Fetch(ctx, p.URL("models"), p.Header("application/json", key), nil)
}

func (p *provider) readList(body []byte) ([]providers.Model, error) {
	var list struct {
		Data  []jsonx.Value `json:"data"`
		Error jsonx.Value   `json:"error"`
	}
	if jsonx.Unmarshal(body, &list) != nil && jsonx.Unmarshal(body, &list.Data) != nil {
		failure := p.Invalid("something other than a model list")
		failure.Hint = "check base_url, which usually ends in /v1, or " + p.ModelsHint()
		return nil, failure
	}
	if jsonx.Present(list.Error) != nil {
		return nil, p.Refusal(upstream.ParseError(body))
	}
	models := make([]providers.Model, len(list.Data))
	for i, row := range list.Data {
		var listed listedModel
		_ = jsonx.Unmarshal(row, &listed) // an odd row keeps the fields before the odd one
		models[i] = providers.Model{
			ID:              listed.ID,
			DisplayName:     jsonx.Text(listed.Name),
			ContextWindow:   cmp.Or(upstream.Count(listed.ContextLength), upstream.Count(listed.ContextWindow), upstream.Count(listed.MaxModelLen), upstream.Count(listed.Meta.Context)),
			MaxOutputTokens: upstream.Count(listed.TopProvider.MaxOutput),
			Images:          len(listed.Architecture.Inputs) == 0 || slices.Contains(listed.Architecture.Inputs, "image"),
			Cost:            listed.cost(),
		}
	}
	return models, nil
}
