package usage

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
)

func sampleLog(t *testing.T) config.Log {
	t.Helper()
	dir := t.TempDir()
	for name, lines := range map[string]string{
		"log-2026-03-01.jsonl": `{"ts":"2026-03-01T08:00:00.000Z","message":"x-adapter daemon started"}
{"ts":"2026-03-01T09:00:00.000Z","message":"chat.request_completed","model":"b","input_tokens":100,"cached_tokens":40,"output_tokens":7}
{"ts":"2026-03-01T23:00:00.000Z","message":"messages.request_completed","model":"b","input_tokens":10,"output_tokens":1,"tokens_estimated":true}
`,
		"log-2026-03-02.jsonl": `{"ts":"2026-03-02T01:00:00.000Z","message":"responses.stream_failed","model":"b","error_kind":"timeout"}
not a line of the log
{"ts":"2026-03-02T02:00:00.000Z","message":"chat.stream_failed","model":"a","error_kind":"aborted"}
{"ts":"2026-03-02T03:00:00.000Z","message":"http.request_failed","route":"/v1/models"}
{"ts":"2026-03-02T04:00:00.000Z","message":"chat.request_failed","error_kind":"not_found"}
{"ts":"2026-03-02T05:00:00.000Z","message":"chat.requ`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(lines), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Log{File: filepath.Join(dir, "log.jsonl"), Requests: true}
}

func TestRequestsAreCountedByLocalDayAndModel(t *testing.T) {
	report, err := Read(t.Context(), sampleLog(t), time.Time{}, time.FixedZone("east", 8*3600))
	if err != nil {
		t.Fatal(err)
	}
	want := []Row{
		{"2026-03-01", "b", Counts{Requests: 1, InputTokens: 100, CachedTokens: 40, OutputTokens: 7}},
		{"2026-03-02", "", Counts{Requests: 1, Errors: 1}},
		{"2026-03-02", "a", Counts{Requests: 1}},
		{"2026-03-02", "b", Counts{Requests: 2, Errors: 1, InputTokens: 10, OutputTokens: 1, Estimated: 1}},
	}
	if !slices.Equal(report.Rows, want) || report.Total != (Counts{5, 2, 110, 40, 8, 1}) {
		t.Errorf("report = %+v", report)
	}
	if len(report.Notes) != 1 || !strings.Contains(report.Notes[0], "1 of 5 requests are estimates") {
		t.Errorf("notes = %q", report.Notes)
	}
}

func TestAPeriodSaysWhetherTheLogCoversIt(t *testing.T) {
	for _, c := range []struct {
		since    string
		requests int
		short    bool
	}{
		{"2026-03-01T07:00:00Z", 5, true},
		{"2026-03-01T08:30:00Z", 5, false},
		{"2026-03-02T00:30:00Z", 3, false},
		{"2026-03-02T01:30:00Z", 2, false},
	} {
		since, _ := time.Parse(time.RFC3339, c.since)
		report, err := Read(t.Context(), sampleLog(t), since, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		if short := strings.Contains(strings.Join(report.Notes, " "), "only to 2026-03-01 08:00"); short != c.short || report.Total.Requests != c.requests {
			t.Errorf("since %s: %+v", c.since, report)
		}
	}
}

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
