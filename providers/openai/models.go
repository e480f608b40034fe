package openai

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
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

func (p *provider) Models(ctx context.Context, _ providers.CatalogQuery) (providers.Catalog, error) {
	return p.Catalog(providers.ChatCompletions, func() ([]providers.Model, error) { return p.list(ctx) })
}

func (p *provider) list(ctx context.Context) ([]providers.Model, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	resp, err := p.Do(ctx, p.URL("models"), p.header("application/json"), nil)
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
			ContextWindow:   cmp.Or(count(listed.ContextLength), count(listed.ContextWindow), count(listed.MaxModelLen), count(listed.Meta.Context)),
			MaxOutputTokens: count(listed.TopProvider.MaxOutput),
			Images:          len(listed.Architecture.Inputs) == 0 || slices.Contains(listed.Architecture.Inputs, "image"),
		}
	}
	return models, nil
}

// count reads a number of tokens. Anything else is zero.
func count(value jsonx.Value) int {
	n, err := strconv.ParseFloat(jsonx.Text(value), 64)
	if err != nil || !(n > 0 && n < 1<<40) {
		return 0
	}
	return int(n)
}
