package endpoint

import (
	"math"

	"github.com/xadapter/x-adapter/providers"
)

// These are in US dollars per million tokens.
const (
	// typicalPrice has the multiplier 1.
	typicalPrice = 1.2
	// maxPrice is far above any real one. A higher figure is in another unit.
	maxPrice = 10_000
)

// The sources of a providers.Cost.
const (
	userSource = "configuration"
	// UpstreamSource is the endpoint's own list.
	UpstreamSource = "upstream prices"
)

func isPrice(n float64) bool { return n >= 0 && n <= maxPrice }

// PriceCost is the cost of a model with these prices. Input and output must both be
// known: a missing one may be the higher.
func PriceCost(prices providers.Prices, source string) providers.Cost {
	input, output := prices.Input, prices.Output
	if input == nil || output == nil || min(*input, *output) < 0 {
		return providers.Cost{}
	}
	return RatioCost(new(max(*input, *output)/typicalPrice), source)
}

// RatioCost rounds a multiplier to two decimals, but never down to free.
func RatioCost(ratio *float64, source string) providers.Cost {
	if ratio == nil || !isMultiplier(*ratio) {
		return providers.Cost{}
	}
	if *ratio == 0 {
		return providers.Cost{Multiplier: new(0.0), Source: source}
	}
	return providers.Cost{Multiplier: new(max(math.Round(*ratio*100)/100, 0.01)), Source: source}
}

// isMultiplier rules out NaN, and the -1 with which OpenRouter marks a price that varies.
func isMultiplier(n float64) bool { return n >= 0 && !math.IsInf(n*100, 0) }
