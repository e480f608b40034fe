package endpoint

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
)

// ModelSettings are facts about models that the user knows better than the endpoint.
type ModelSettings struct {
	ContextWindow   int      `setting:"context_window"`
	MaxOutputTokens int      `setting:"max_output_tokens"`
	Images          *bool    `setting:"images"`
	CostMultiplier  *float64 `setting:"cost_multiplier"`

	adjust.Settings `setting:",squash" catalog:"ignore"`
}

func (s Settings) checkCosts() error {
	for _, model := range append(slices.Collect(maps.Values(s.Model)), s.ModelSettings) {
		if model.CostMultiplier != nil && !isMultiplier(*model.CostMultiplier) {
			return errors.New("cost_multiplier must be a number of 0 or more")
		}
	}
	return nil
}

const catalogLife = 5 * time.Minute

// Catalog returns the configured models, or else those that ask finds, with the
// user's facts laid over the endpoint's. protocol is for a model that names none.
func (e *Endpoint) Catalog(protocol providers.Protocol, ask func() ([]providers.Model, error)) (providers.Catalog, error) {
	catalog := providers.Catalog{FromCache: len(e.settings.Models) > 0, ValidFor: catalogLife}
	var found []providers.Model
	for _, id := range e.settings.Models {
		found = append(found, providers.Model{ID: id, Images: true})
	}
	if found == nil {
		var err error
		if found, err = ask(); err != nil {
			return providers.Catalog{}, err
		}
	}
	slices.SortStableFunc(found, func(a, b providers.Model) int { return cmp.Compare(a.ID, b.ID) })
	for _, model := range slices.CompactFunc(found, func(a, b providers.Model) bool { return a.ID == b.ID }) {
		if model.ID == "" {
			continue
		}
		own, all := e.settings.Model[model.ID], e.settings.ModelSettings
		model.DisplayName = cmp.Or(model.DisplayName, model.ID)
		model.ContextWindow = cmp.Or(own.ContextWindow, all.ContextWindow, model.ContextWindow)
		model.MaxOutputTokens = cmp.Or(own.MaxOutputTokens, all.MaxOutputTokens, model.MaxOutputTokens)
		model.Images = *cmp.Or(own.Images, all.Images, &model.Images)
		model.Documents = model.Images
		model.Protocol = cmp.Or(model.Protocol, protocol)
		model.Cost = cmp.Or(RatioCost(cmp.Or(own.CostMultiplier, all.CostMultiplier), "configuration"), model.Cost)
		catalog.Models = append(catalog.Models, model)
	}
	if len(catalog.Models) == 0 {
		return providers.Catalog{}, &providers.Error{
			Kind: providers.KindServer, Code: "provider_discovery_failed",
			Message: e.Name + " lists no models", Hint: "load one there, or " + e.ModelsHint(),
		}
	}
	return catalog, nil
}

// ModelsHint is the remedy for an endpoint that cannot list its models.
func (e *Endpoint) ModelsHint() string {
	return `name them with models = ["…"] under [providers.` + e.Name + "]"
}

// NoKey is the index with which Header sends none of the keys.
func (e *Endpoint) NoKey() int { return len(e.keys) }
