package modellist

import "testing"

func TestAPriceLabelNeverShowsUnknownOrSmallAsFree(t *testing.T) {
	for want, prices := range map[string]Prices{
		"unknown":           {CacheRead: new(1.0)},
		"free":              {Input: new(0.0), Output: new(0.0)},
		"free / unknown":    {Input: new(0.0)},
		"$3 / $3":           {Input: new(3.0), Output: new(3.0)},
		"$0.50 / $150":      {Input: new(0.5), Output: new(150.0)},
		"$0.00001 / $1.235": {Input: new(0.00001), Output: new(1.23456)},
	} {
		if got := prices.Label(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
