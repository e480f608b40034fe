package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/pricelist"
)

// ModelSettings are facts about models that the user knows better than the endpoint.
// Their JSON is part of a saved list's digest, so a field added since 0.2.0 is left out when unset.
type ModelSettings struct {
	ContextWindow   int      `setting:"context_window"`
	MaxOutputTokens int      `setting:"max_output_tokens"`
	Images          *bool    `setting:"images"`
	Reasoning       *bool    `setting:"reasoning" json:",omitempty"`
	CostMultiplier  *float64 `setting:"cost_multiplier"`

	// The prices are in US dollars per million tokens.
	InputPrice      *float64 `setting:"input_price" json:",omitempty"`
	OutputPrice     *float64 `setting:"output_price" json:",omitempty"`
	CacheReadPrice  *float64 `setting:"cache_read_price" json:",omitempty"`
	CacheWritePrice *float64 `setting:"cache_write_price" json:",omitempty"`

	adjust.Settings `setting:",squash" catalog:"ignore"`
}

func (s ModelSettings) facts() Facts {
	return Facts{
		Model: providers.Model{
			ContextWindow:   s.ContextWindow,
			MaxOutputTokens: s.MaxOutputTokens,
			Cost:            RatioCost(s.CostMultiplier, userSource),
			Prices:          providers.Prices{Input: s.InputPrice, Output: s.OutputPrice, CacheRead: s.CacheReadPrice, CacheWrite: s.CacheWritePrice},
		},
		TakesImages: s.Images,
		Reasons:     s.Reasoning,
	}
}

func (s ModelSettings) check() error {
	if s.CostMultiplier != nil && !isMultiplier(*s.CostMultiplier) {
		return errors.New("cost_multiplier must be a number of 0 or more")
	}
	for _, price := range []struct {
		key   string
		value *float64
	}{
		{"input_price", s.InputPrice},
		{"output_price", s.OutputPrice},
		{"cache_read_price", s.CacheReadPrice},
		{"cache_write_price", s.CacheWritePrice},
	} {
		if price.value != nil && !isPrice(*price.value) {
			return fmt.Errorf("%s must be a number from 0 to %d, in US dollars per million tokens", price.key, maxPrice)
		}
	}
	return nil
}

func (s Settings) checkModels() error {
	for _, id := range slices.Sorted(maps.Keys(s.Model)) {
		if err := s.Model[id].check(); err != nil {
			return fmt.Errorf("model.%q.%w", id, err)
		}
	}
	return s.check()
}

const (
	catalogLife = 5 * time.Minute
	// pendingLife is for a catalog that was made while the price list was on its way.
	pendingLife = 3 * time.Second
)

// Catalog returns the configured models, or else those that ask finds. The user's facts
// go before the endpoint's, and those before the price list's.
func (e *Endpoint) Catalog(ctx context.Context, query providers.CatalogQuery, ask func() ([]Facts, error)) (providers.Catalog, error) {
	e.priceList.Update(query)
	catalog := providers.Catalog{FromCache: len(e.settings.Models) > 0, ValidFor: catalogLife}
	found := e.named()
	if found == nil {
		var err error
		if found, err = ask(); err != nil {
			return providers.Catalog{}, err
		}
	}
	priced, pending := e.priceList.Models(ctx, query)
	if pending {
		catalog.ValidFor = pendingLife
	}
	catalog.Models = e.models(found, priced)
	if len(catalog.Models) == 0 {
		return providers.Catalog{}, &providers.Error{
			Kind: providers.KindServer, Code: "provider_discovery_failed",
			Message: e.Name + " lists no models", Hint: "load one there, or " + e.ModelsHint(),
		}
	}
	return catalog, nil
}

// NamedModels returns the models that the user has named, or nil. It calls no upstream, not even pricing_url.
func (e *Endpoint) NamedModels() []providers.Model {
	named := e.named()
	if named == nil {
		return nil
	}
	return e.models(named, e.priceList.Held())
}

func (e *Endpoint) named() (named []Facts) {
	for _, id := range e.settings.Models {
		named = append(named, Facts{Model: providers.Model{ID: id}})
	}
	return named
}

// models sorts found, and lists each ID once.
func (e *Endpoint) models(found []Facts, priced pricelist.Models) (models []providers.Model) {
	slices.SortStableFunc(found, func(a, b Facts) int { return cmp.Compare(a.ID, b.ID) })
	for _, stated := range slices.CompactFunc(found, func(a, b Facts) bool { return a.ID == b.ID }) {
		if stated.ID != "" {
			models = append(models, e.model(stated, priced.Find(stated.ID)))
		}
	}
	return models
}

func (e *Endpoint) model(stated Facts, listed *pricelist.Model) providers.Model {
	facts := stated.over(listedFacts(listed))
	facts.override(e.settings.facts(), userSource)
	facts.override(e.settings.Model[facts.ID].facts(), userSource)
	if e.ProtocolOf != nil {
		facts.Protocol, facts.Unsupported = e.ProtocolOf(facts.ID, listed)
	}
	facts.Protocol = cmp.Or(facts.Protocol, e.Protocol)
	return facts.model()
}

// ModelsHint is the remedy for an endpoint that cannot list its models.
func (e *Endpoint) ModelsHint() string {
	return `name them with models = ["…"] under [providers.` + e.Name + "]"
}

// NoKey is the index with which Header sends none of the keys.
func (e *Endpoint) NoKey() int { return len(e.keys) }
