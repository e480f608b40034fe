package cmd

import (
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/control"
)

func TestStatusShowsACaptureOnlyWhileItRuns(t *testing.T) {
	describe := func(state *capture.State) string {
		var text strings.Builder
		describeDaemon(&text, "Running", &control.Daemon{Capture: state})
		return text.String()
	}
	if text := describe(nil); strings.Contains(strings.ToLower(text), "captur") {
		t.Errorf("without a capture:\n%s", text)
	}
	until := time.Date(2026, 3, 1, 9, 30, 0, 0, time.Local).UTC()
	wantText(t, describe(&capture.State{Until: until, Error: "no space left"}),
		"Capturing requests and replies until 2026-03-01 09:30:00", "x-adapter capture --stop", "could not be saved: no space left")
}
