package wire_test

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

func TestAShapeIsTakenUpToItsLimit(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	// filled returns a container of n values, itself among them.
	filled := func(open, item, end string) func(int) string {
		return func(n int) string { return open + strings.Repeat(item+",", n-2) + item + end }
	}
	for name, c := range map[string]struct {
		body  func(n int) string
		limit int
		code  string
	}{
		"levels":  {nested, 256, "nesting_too_deep"},
		"objects": {filled(`{"a":[`, "{}", "]}"), 100_000, "too_many_input_items"},
		"nulls":   {filled(`{"a":null,"b":[`, "null", "]}"), 100_000, "too_many_input_items"},
		"numbers": {filled("[", "0", "]"), 500_000, "too_many_input_items"},
		"members": {filled("{", `"a":0`, "}"), 500_000, "too_many_input_items"},
		"arrays without commas": {func(n int) string {
			return "[" + strings.Repeat(nested(200)+",", (n-2)/200) + nested((n-2)%200+1) + "]"
		}, 500_000, "too_many_input_items"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := wire.Unmarshal([]byte(c.body(c.limit)), new(jsonx.Value)); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			if err := wire.Unmarshal([]byte(c.body(c.limit+1)), new(jsonx.Value)); err == nil || providers.AsError(err).Code != c.code {
				t.Errorf("past the limit: got %v, want %s", err, c.code)
			}
		})
	}
}
