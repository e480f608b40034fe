package endpoint

import (
	"math"

	"github.com/xadapter/x-adapter/providers"
)

// typicalPrice, in US dollars per million tokens, has the multiplier 1.
const typicalPrice = 1.2

// PriceCost is the cost of a model with these prices, in US dollars per million
// tokens. Both must be known: a missing one may be the higher.
func PriceCost(input, output *float64, source string) providers.Cost {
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
