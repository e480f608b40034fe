package endpoint

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/providers"
)

// Facts are what one source says of a model: the user, the endpoint or the price list.
// What the source does not say is zero.
type Facts struct {
	providers.Model
	// TakesImages and Reasons stand for Model.Images and Model.Reasoning, which cannot be unknown.
	TakesImages *bool
	Reasons     *bool
}

// over completes what the endpoint says from the price list.
func (f Facts) over(listed Facts) Facts {
	listed.override(f, upstreamSource)
	listed.ID = f.ID
	listed.ReasoningLevels = f.ReasoningLevels
	listed.Unsupported = f.Unsupported
	listed.Metadata = f.Metadata
	return listed
}

// override replaces what a source of higher rank states. source names it in the cost.
func (f *Facts) override(stated Facts, source string) {
	f.DisplayName = cmp.Or(stated.DisplayName, f.DisplayName)
	if stated.ContextWindow > 0 && stated.ContextWindow != f.ContextWindow {
		f.ContextWindow = stated.ContextWindow
		f.MaxInputTokens = 0 // it was a part of the other window
	}
	f.MaxOutputTokens = cmp.Or(stated.MaxOutputTokens, f.MaxOutputTokens)
	f.TakesImages = cmp.Or(stated.TakesImages, f.TakesImages)
	f.Reasons = cmp.Or(stated.Reasons, f.Reasons)

	f.Prices = overridePrices(f.Prices, stated.Prices)
	if stated.Prices.Input != nil || stated.Prices.Output != nil {
		f.Cost = cmp.Or(priceCost(f.Prices, source), f.Cost)
	}
	f.Cost = cmp.Or(stated.Cost, f.Cost)
}

func overridePrices(prices, stated providers.Prices) providers.Prices {
	if stated.Input != nil && *stated.Input == 0 {
		// Where input is free, as on a monthly plan, another source's cache prices do not apply.
		prices.CacheRead = nil
		prices.CacheWrite = nil
	}
	return providers.Prices{
		Input:      cmp.Or(stated.Input, prices.Input),
		Output:     cmp.Or(stated.Output, prices.Output),
		CacheRead:  cmp.Or(stated.CacheRead, prices.CacheRead),
		CacheWrite: cmp.Or(stated.CacheWrite, prices.CacheWrite),
	}
}

// model assumes that a model takes images, and does not reason, unless a source says otherwise.
func (f *Facts) model() providers.Model {
	model := f.Model
	model.DisplayName = cmp.Or(f.DisplayName, f.ID)
	model.Images = f.TakesImages == nil || *f.TakesImages
	model.Documents = model.Images
	model.Reasoning = f.Reasons != nil && *f.Reasons
	if !model.Reasoning {
		model.ReasoningLevels = nil
	}
	return model
}

// Includes says whether a list of a model's abilities has one of these names. An empty list says nothing.
func Includes(abilities []string, names ...string) *bool {
	if len(abilities) == 0 {
		return nil
	}
	return new(slices.ContainsFunc(abilities, func(ability string) bool { return isOneOf(ability, names...) }))
}
