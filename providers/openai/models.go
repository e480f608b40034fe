package openai

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/upstream"
	"github.com/xadapter/x-adapter/providers"
)

const (
	listTimeout  = 20 * time.Second
	maxListBytes = 32 << 20
)

// listedModel has each server's spelling of the context window.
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
}

func (p *provider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return p.Catalog(providers.ChatCompletions, func() ([]providers.Model, error) { return p.list(ctx, query.Key) })
}

func (p *provider) list(ctx context.Context, key int) ([]providers.Model, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	resp, err := p.Do(ctx, p.URL("models"), p.Header("application/json", key), nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, p.Refusal(upstream.ReadComplaint(resp))
	}
	body, err := p.ReadAll(resp.Body, maxListBytes)
	if err != nil {
		return nil, err
	}

	var list struct {
		Data []jsonx.Value `json:"data"`
	}
	if jsonx.Unmarshal(body, &list) != nil && jsonx.Unmarshal(body, &list.Data) != nil {
		failure := p.Invalid("something other than a model list")
		failure.Hint = "check base_url, which usually ends in /v1, or " + p.ModelsHint()
		return nil, failure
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
		}
	}
	return models, nil
}
