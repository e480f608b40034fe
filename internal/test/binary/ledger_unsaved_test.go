package binary

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUsageSaysWhenTheTotalsCannotBeSaved(t *testing.T) {
	t.Parallel()
	const note = "cannot save the daily totals"
	h := pricedHome(t)
	h.Env = append(h.Env, "X_ADAPTER_REQUEST_LOGGING=false")
	// A folder in place of the lock stops every write, and no read.
	obstacle := filepath.Join(h.Dir, ".x-adapter/state/usage.jsonl.lock")
	mustWork(t, os.MkdirAll(obstacle, 0o700))
	serveUnsaved := func() {
		requestReplies(t, h.start(t), "paid-sim-model")
		until(t, "usage has the note", func() bool { return strings.Contains(h.ok(t, "usage"), note) })
	}

	serveUnsaved()
	h.ok(t, "stop")
	wantText(t, h.ok(t, "logs"), "will never be counted", `"requests":1`)

	serveUnsaved()
	mustWork(t, os.Remove(obstacle))
	h.ok(t, "stop")
	h.awaitUsage(t, 1)
}
