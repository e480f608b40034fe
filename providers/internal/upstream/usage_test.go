package upstream_test

import (
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

func TestOnlyATotalBelowItsPartsGetsThemAdded(t *testing.T) {
	for given, want := range map[[2]int][2]int{{9, 4}: {9, 4}, {8, 4}: {17, 4}, {20, 3}: {20, 7}} {
		got := upstream.Inclusive(providers.Usage{Input: given[0], Output: given[1], CacheRead: new(8), CacheWrite: new(1), Reasoning: new(4)})
		if [2]int{got.Input, got.Output} != want {
			t.Errorf("%v gives %d and %d, want %v", given, got.Input, got.Output, want)
		}
	}
}
