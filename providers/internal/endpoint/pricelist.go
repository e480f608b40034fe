package endpoint

import (
	"cmp"
	"errors"
	"net/url"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/pricelist"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// openPriceList returns nil if pricing_url is empty.
func openPriceList(env providers.Env, s Settings) (*pricelist.List, error) {
	if s.PricingURL == "" {
		return nil, nil
	}
	address, err := url.Parse(s.PricingURL)
	if err != nil || !IsHTTP(address) {
		return nil, errors.New("pricing_url must be an http or https URL, or empty to do without prices")
	}
	vendor := cmp.Or(address.Fragment, s.PricingVendor)
	if vendor == "" {
		return nil, errors.New(`pricing_url must end in # and the vendor's key in that list, as in "https://models.dev/api.json#deepseek"`)
	}
	address.Fragment = ""
	source := pricelist.Source{Address: address.String(), Vendor: vendor, Header: PublicHeader("application/json"), Needed: s.PricingVendor != ""}
	return pricelist.New(env, source), nil
}

// listedFacts takes nil for a model that the price list lacks.
func listedFacts(listed *pricelist.Model) Facts {
	if listed == nil {
		return Facts{}
	}
	prices := providers.Prices{
		Input:      price(Number(listed.Cost.Input)),
		Output:     price(Number(listed.Cost.Output)),
		CacheRead:  price(Number(listed.Cost.CacheRead)),
		CacheWrite: price(Number(listed.Cost.CacheWrite)),
	}
	return Facts{
		Model: providers.Model{
			DisplayName:     jsonx.Text(listed.Name),
			ContextWindow:   upstream.Count(listed.Limit.Context),
			MaxInputTokens:  upstream.Count(listed.Limit.Input),
			MaxOutputTokens: upstream.Count(listed.Limit.Output),
			Prices:          prices,
			Cost:            priceCost(prices, listSource),
		},
		TakesImages: Includes(listed.Modalities.Input, "image"),
		Reasons:     listed.Reasoning,
	}
}

// Close implements the method of providers.Provider.
func (e *Endpoint) Close() error {
	e.priceList.Close()
	return nil
}
