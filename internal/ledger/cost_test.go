package ledger

import (
	"math"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

func TestCost(t *testing.T) {
	plain := providers.Prices{Input: new(3.0), Output: new(15.0)}
	full := providers.Prices{Input: new(3.0), Output: new(15.0), CacheRead: new(0.3), CacheWrite: new(3.75)}
	uncached := providers.Usage{Input: 1000, Output: 100}
	cached := providers.Usage{Input: 1000, Output: 100, CacheRead: new(600), CacheWrite: new(200)}
	stated := func(usd float64) providers.Usage { return providers.Usage{Input: 1000, Output: 100, CostUSD: &usd} }
	for name, c := range map[string]struct {
		usage         providers.Usage
		guessed       bool
		prices        providers.Prices
		want          Dollars
		wantEstimated bool
	}{
		"by prices":                   {usage: uncached, prices: plain, want: Dollars{0.0045, true}},
		"each cache price":            {usage: cached, prices: full, want: Dollars{0.00303, true}},
		"no cache price":              {usage: cached, prices: plain, want: Dollars{0.0045, true}, wantEstimated: true},
		"estimated tokens":            {usage: uncached, guessed: true, prices: plain, want: Dollars{0.0045, true}, wantEstimated: true},
		"the upstream's figure wins":  {usage: stated(0.5), guessed: true, prices: plain, want: Dollars{0.5, true}},
		"the upstream says free":      {usage: stated(0), prices: plain, want: Dollars{0, true}},
		"a negative figure":           {usage: stated(-1), prices: plain, want: Dollars{0.0045, true}},
		"a figure that is no number":  {usage: stated(math.NaN())},
		"a figure beyond all reason":  {usage: stated(1e300)},
		"free by its prices":          {usage: cached, guessed: true, prices: providers.Prices{Input: new(0.0), Output: new(0.0)}, want: Dollars{0, true}},
		"no prices":                   {usage: uncached},
		"no prices and no tokens":     {},
		"no price for the output":     {usage: uncached, prices: providers.Prices{Input: new(3.0)}},
		"more cached than there were": {usage: providers.Usage{Input: 10, CacheRead: new(1000)}, prices: full, want: Dollars{0.0003, true}},
	} {
		if got, estimated := Cost(c.usage, c.guessed, c.prices); got != c.want || estimated != c.wantEstimated {
			t.Errorf("%s: %+v, estimated %v", name, got, estimated)
		}
	}
}
