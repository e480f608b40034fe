package wire

import "github.com/xadapter/x-adapter/providers"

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
	usage.Input, usage.Output = including(usage.Input, usage.CacheRead, usage.CacheWrite), including(usage.Output, usage.Reasoning)
	return &usage
}
