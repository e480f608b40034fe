// Package usage reads the periods that the usage command takes, and words the figures of its table.
package usage

import (
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/ledger"
)

// maxDays keeps a period far from overflowing a Duration.
const maxDays = 10_000

// ParsePeriod reads a positive duration, which may start with days, as in 7d or 1d12h.
func ParsePeriod(text string) (period time.Duration, ok bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if days, rest, found := strings.Cut(text, "d"); found {
		// time.ParseDuration has no unit for days, so the number is parsed as hours and then multiplied.
		asHours, err := time.ParseDuration(days + "h")
		if err != nil || strings.Trim(days, "0123456789.") != "" || asHours > maxDays*time.Hour {
			return 0, false
		}
		period = 24 * asHours
		text = rest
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

// ParseMonth reads "this", "last" or a month such as 2026-11 that has begun. It returns its start in the zone of now.
func ParseMonth(text string, now time.Time) (start time.Time, ok bool) {
	switch text = strings.ToLower(strings.TrimSpace(text)); text {
	case "this":
		return ledger.Month(now), true
	case "last":
		return ledger.Month(now).AddDate(0, -1, 0), true
	}
	start, err := time.ParseInLocation("2006-1", text, now.Location())
	return start, err == nil && start.Year() >= 2000 && !start.After(now)
}
