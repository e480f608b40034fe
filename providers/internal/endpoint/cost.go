package endpoint

import (
	"math"

	"github.com/xadapter/x-adapter/internal/jsonx"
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
	userSource     = "configuration"
	upstreamSource = "upstream prices"
	listSource     = "price list"
)

// isPrice rules out NaN, and the -1 with which OpenRouter marks a price that varies.
func isPrice(n float64) bool { return n >= 0 && n <= maxPrice }

// price returns nil for a figure that cannot be one.
func price(n *float64) *float64 {
	if n == nil || !isPrice(*n) {
		return nil
	}
	return n
}

// PerMillion converts the price of one token. What cannot be a price is nil.
func PerMillion(perToken jsonx.Value) *float64 {
	n := Number(perToken)
	if n == nil {
		return nil
	}
	return price(new(math.Round(*n*1e15) / 1e9)) // 0.15, not 0.14999999999999997
}

// UpstreamCost is the cost of a model with the endpoint's own prices.
func UpstreamCost(prices providers.Prices) providers.Cost { return priceCost(prices, upstreamSource) }

// priceCost is the cost of a model with these prices. Input and output must both be
// known: a missing one may be the higher.
func priceCost(prices providers.Prices, source string) providers.Cost {
	input, output := prices.Input, prices.Output
	if input == nil || output == nil {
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

// isMultiplier rules out NaN.
func isMultiplier(n float64) bool { return n >= 0 && !math.IsInf(n*100, 0) }
