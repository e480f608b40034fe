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
	Multiplier jsonx.Value `json:"multiplier"`
	ModelRatio jsonx.Value `json:"model_ratio"`
	Pricing    struct {
		Prompt     jsonx.Value `json:"prompt"`
		Completion jsonx.Value `json:"completion"`
	} `json:"pricing"` // OpenRouter, in US dollars per token
}

func (m listedModel) facts() endpoint.Facts {
	model := providers.Model{
		ID:              m.ID,
		DisplayName:     jsonx.Text(m.Name),
		ContextWindow:   cmp.Or(upstream.Count(m.ContextLength), upstream.Count(m.ContextWindow), upstream.Count(m.MaxModelLen), upstream.Count(m.Meta.Context)),
		MaxOutputTokens: upstream.Count(m.TopProvider.MaxOutput),
		Cost:            m.cost(),
	}
	return endpoint.Facts{Model: model, TakesImages: endpoint.Includes(m.Architecture.Inputs, "image")}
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
		endpoint.PriceCost(providers.Prices{Input: perMillion(m.Pricing.Prompt), Output: perMillion(m.Pricing.Completion)}, endpoint.UpstreamSource),
	)
}

// Models implements the method of providers.Provider.
func (s *Server) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return s.Catalog(s.protocol, func() ([]endpoint.Facts, error) {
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
			models[i] = row.facts()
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
	if err == nil {
		_, err = s.readList(body)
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
