package usage

import (
	"testing"

	"github.com/xadapter/x-adapter/internal/ledger"
)

func TestACostSaysHowSureItIs(t *testing.T) {
	usd := func(amount float64) ledger.Dollars { return ledger.Dollars{Amount: amount, Known: true} }
	for want, counts := range map[string]ledger.Counts{
		"-":        {Requests: 1, Errors: 1},
		"unknown":  {CostUnknown: 1},
		"$0":       {CostUSD: usd(0)},
		"$0+":      {CostUSD: usd(0), CostUnknown: 1},
		"<$0.0001": {CostUSD: usd(0.00001)},
		"$0.0123":  {CostUSD: usd(0.01234)},
		"~$12.35+": {CostUSD: usd(12.349), CostUnknown: 1, CostEstimated: 1},
	} {
		if got := Cost(ledger.Sum{Counts: counts}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
