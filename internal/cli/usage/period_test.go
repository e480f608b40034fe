package usage

import (
	"testing"
	"time"
)

func TestParsePeriod(t *testing.T) {
	for text, hours := range map[string]time.Duration{
		"7d": 168, "1D 12h": 36, "0.5d": 12, "120m": 2,
		"": 0, "7": 0, "0d": 0, "-1h": 0, "1d-1h": 0, "d": 0, "week": 0, "999999999d": 0,
	} {
		if got, ok := ParsePeriod(text); ok != (hours > 0) || got != hours*time.Hour {
			t.Errorf("%q gives %v, %v", text, got, ok)
		}
	}
}

func TestParseMonth(t *testing.T) {
	now := time.Date(2027, 3, 31, 1, 0, 0, 0, time.FixedZone("east", 8*3600))
	for text, want := range map[string]string{
		"this": "2027-03", "Last": "2027-02", "2026-12": "2026-12", "2026-1": "2026-01",
		"": "", "12": "", "2026-13": "", "2026-12-01": "", "2027-04": "", "0001-01": "",
	} {
		start, ok := ParseMonth(text, now)
		if ok != (want != "") || ok && start.Format(time.RFC3339) != want+"-01T00:00:00+08:00" {
			t.Errorf("%q gives %v, %v", text, start, ok)
		}
	}
}
