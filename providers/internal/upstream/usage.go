package upstream

import (
	"strconv"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// CountLimit is above any true number of tokens, and keeps sums from overflowing.
const CountLimit = 1 << 40

// Count reads a number of tokens. Anything else is zero.
func Count(value jsonx.Value) int {
	n, err := strconv.ParseFloat(jsonx.Text(value), 64)
	if err != nil || !(n > 0 && n < CountLimit) {
		return 0
	}
	return int(n)
}

// Inclusive returns an upstream's counts as providers.Usage defines them. A total
// that is less than its parts was counted without them, and gets them added.
func Inclusive(usage providers.Usage) *providers.Usage {
	including := func(total int, parts ...*int) int {
		sum := 0
		for _, part := range parts {
			if part != nil {
				sum += *part
			}
		}
		if total < sum {
			return total + sum
		}
		return total
	}
	usage.Input = including(usage.Input, usage.CacheRead, usage.CacheWrite)
	usage.Output = including(usage.Output, usage.Reasoning)
	return &usage
}
