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
	OwnedBy       jsonx.Value `json:"owned_by"`
	Created       jsonx.Value `json:"created"`
	Status        jsonx.Value `json:"status"`         // llama.cpp's router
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

func (m listedModel) model() providers.Model {
	return providers.Model{
		ID:              m.ID,
		DisplayName:     jsonx.Text(m.Name),
		ContextWindow:   cmp.Or(upstream.Count(m.ContextLength), upstream.Count(m.ContextWindow), upstream.Count(m.MaxModelLen), upstream.Count(m.Meta.Context)),
		MaxOutputTokens: upstream.Count(m.TopProvider.MaxOutput),
		Images:          len(m.Architecture.Inputs) == 0 || slices.Contains(m.Architecture.Inputs, "image"),
		Cost:            m.cost(),
	}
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
		rows, err := p.readList(body)
		if err != nil {
			return nil, err
		}
		models := make([]providers.Model, len(rows))
		for i, row := range rows {
			models[i] = row.model()
		}
		p.addFacts(ctx, query.Key, rows, models)
		return models, nil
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

// ValidatesWithoutKey reports whether the model list is public.
func (p *provider) ValidatesWithoutKey(ctx context.Context) bool {
	return p.Validate(ctx, p.NoKey()) == nil
}

func (p *provider) fetchList(ctx context.Context, key int) (body []byte, status int, err error) {
	return p.Fetch(ctx, p.URL("models"), p.Header("application/json", key), nil)
}

func (p *provider) readList(body []byte) ([]listedModel, error) {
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
	rows := make([]listedModel, len(list.Data))
	for i, row := range list.Data {
		_ = jsonx.Unmarshal(row, &rows[i]) // an odd row keeps the fields before the odd one
	}
	return rows, nil
}
