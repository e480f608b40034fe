package usage

import (
	"fmt"
	"strconv"

	"github.com/xadapter/x-adapter/internal/ledger"
)

// Tokens marks a count that includes estimates with "~".
func Tokens(count int, sum ledger.Sum) string {
	if sum.Estimated > 0 {
		return "~" + strconv.Itoa(count)
	}
	return strconv.Itoa(count)
}

// Cached gives the cached tokens with their share of the input.
func Cached(sum ledger.Sum) string {
	if sum.CachedTokens == 0 || sum.CachedShare == nil {
		return strconv.Itoa(sum.CachedTokens)
	}
	return fmt.Sprintf("%d (%.0f%%)", sum.CachedTokens, *sum.CachedShare*100)
}

// Cost marks an estimate with "~", and a sum that leaves out some requests with "+".
// It is "-" if no request got a reply. Only what was free shows as $0.
func Cost(sum ledger.Sum) string {
	var text string
	switch amount := sum.CostUSD.Amount; {
	case !sum.CostUSD.Known && sum.CostUnknown > 0:
		return "unknown"
	case !sum.CostUSD.Known:
		return "-"
	case amount == 0:
		text = "$0"
	case amount < 0.0001:
		text = "<$0.0001"
	case amount < 1:
		text = fmt.Sprintf("$%.4f", amount)
	default:
		text = fmt.Sprintf("$%.2f", amount)
	}
	if sum.CostEstimated > 0 {
		text = "~" + text
	}
	if sum.CostUnknown > 0 {
		text += "+"
	}
	return text
}
