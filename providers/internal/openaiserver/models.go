package openaiserver

import (
	"cmp"
	"context"
	"net/http"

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
	Parameters  jsonx.Value `json:"supported_parameters"` // OpenRouter
	Reasons     jsonx.Value `json:"supports_reasoning"`   // Kimi
	TakesImages jsonx.Value `json:"supports_image_in"`    // Kimi
	Multiplier  jsonx.Value `json:"multiplier"`
	ModelRatio  jsonx.Value `json:"model_ratio"`
	Pricing     struct {
		Prompt     jsonx.Value `json:"prompt"`
		Completion jsonx.Value `json:"completion"`
		CacheRead  jsonx.Value `json:"input_cache_read"`
		CacheWrite jsonx.Value `json:"input_cache_write"`
		Currency   jsonx.Value `json:"currency"`
	} `json:"pricing"` // OpenRouter, per token
}

func (s *Server) factsOf(m listedModel) endpoint.Facts {
	prices := providers.Prices{
		Input:      endpoint.PerMillion(m.Pricing.Prompt),
		Output:     endpoint.PerMillion(m.Pricing.Completion),
		CacheRead:  endpoint.PerMillion(m.Pricing.CacheRead),
		CacheWrite: endpoint.PerMillion(m.Pricing.CacheWrite),
	}
	ratio := cmp.Or(endpoint.Number(m.Multiplier), endpoint.Number(m.ModelRatio))
	model := providers.Model{
		ID:              m.ID,
		DisplayName:     jsonx.Text(m.Name),
		ContextWindow:   cmp.Or(upstream.Count(m.ContextLength), upstream.Count(m.ContextWindow), upstream.Count(m.MaxModelLen), upstream.Count(m.Meta.Context)),
		MaxOutputTokens: upstream.Count(m.TopProvider.MaxOutput),
		// Prices in any currency still put one endpoint's models in order.
		Cost: cmp.Or(endpoint.RatioCost(ratio, "upstream ratio"), endpoint.UpstreamCost(prices)),
	}
	if s.StatesDollars(jsonx.Text(m.Pricing.Currency)) {
		model.Prices = prices
	}
	return endpoint.Facts{
		Model:       model,
		TakesImages: cmp.Or(endpoint.Includes(m.Architecture.Inputs, "image"), endpoint.Flag(m.TakesImages)),
		Reasons:     cmp.Or(endpoint.Flag(m.Reasons), m.takesReasoning()),
	}
}

func (m listedModel) takesReasoning() *bool {
	var parameters []string
	_ = jsonx.Unmarshal(m.Parameters, &parameters) // any other shape says nothing
	return endpoint.Includes(parameters, "reasoning", "include_reasoning", "reasoning_effort")
}

// Models implements the method of providers.Provider.
func (s *Server) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return s.Catalog(ctx, query, func() ([]endpoint.Facts, error) {
		body, _, err := s.fetchList(ctx, query.Key)
		if err != nil {
			return nil, err
		}
		rows, err := s.readList(body)
		if err != nil {
			return nil, err
		}
		models := make([]endpoint.Facts, len(rows))
		for i, row := range rows {
			models[i] = s.factsOf(row)
		}
		s.addFacts(ctx, query.Key, rows, models)
		return models, nil
	})
}

// Validate asks for the model list, the one route that every such server has for free.
func (s *Server) Validate(ctx context.Context, key int) error {
	body, status, err := s.fetchList(ctx, key)
	if status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented {
		return endpoint.Unsupported(s.Name + " has no model list to try a key on")
	}
	if err != nil {
		return err
	}
	rows, err := s.readList(body)
	if err == nil && allRows(rows, isLlamaRow) {
		return s.validateLlamaKey(ctx, key)
	}
	return err
}

// ValidatesWithoutKey reports whether the model list is public.
func (s *Server) ValidatesWithoutKey(ctx context.Context) bool {
	return s.Validate(ctx, s.NoKey()) == nil
}

func (s *Server) fetchList(ctx context.Context, key int) (body []byte, status int, err error) {
	return s.Fetch(ctx, s.URL("models"), s.Header("application/json", key), nil)
}

func (s *Server) readList(body []byte) ([]listedModel, error) {
	var list struct {
		Data  []jsonx.Value `json:"data"`
		Error jsonx.Value   `json:"error"`
	}
	if jsonx.Unmarshal(body, &list) != nil && jsonx.Unmarshal(body, &list.Data) != nil {
		failure := s.Invalid("something other than a model list")
		failure.Hint = "check base_url, which usually ends in /v1, or " + s.ModelsHint()
		return nil, failure
	}
	if jsonx.Present(list.Error) != nil {
		return nil, s.Refusal(upstream.ParseError(body))
	}
	rows := make([]listedModel, len(list.Data))
	for i, row := range list.Data {
		_ = jsonx.Unmarshal(row, &rows[i]) // an odd row keeps the fields before the odd one
	}
	return rows, nil
}
