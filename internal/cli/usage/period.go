package usage

import (
	"strings"
	"time"
)

// longestDays, read as hours, keeps a period far from overflowing a Duration.
const longestDays = 10_000 * time.Hour

// ParsePeriod reads a positive duration, which may start with days, as in 7d or 1d12h.
func ParsePeriod(text string) (period time.Duration, ok bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if days, rest, found := strings.Cut(text, "d"); found {
		asHours, err := time.ParseDuration(days + "h")
		if err != nil || strings.Trim(days, "0123456789.") != "" || asHours > longestDays {
			return 0, false
		}
		period, text = 24*asHours, rest
	}
	if text != "" {
		rest, err := time.ParseDuration(text)
		if err != nil || rest < 0 {
			return 0, false
		}
		period += rest
	}
	return period, period > 0
}
