package catalog_test

import (
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
)

func TestASummaryNamesItsCodeOnce(t *testing.T) {
	const want = "failing: relay answered HTTP 429 (insufficient_quota)"
	for _, cause := range []string{"relay answered HTTP 429", "relay answered HTTP 429 (insufficient_quota)"} {
		state := catalog.State{Verdict: catalog.Failing, Cause: cause, Code: "insufficient_quota"}
		if got := state.Summary(); got != want {
			t.Errorf("summary = %q, want %q", got, want)
		}
	}
}
