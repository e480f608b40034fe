package cmd

import (
	"slices"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

func TestAProvidersCommandIsNotOneOfOurOwn(t *testing.T) {
	root := (&app{factories: []providers.Factory{{Type: "acme", Implicit: true}, {Type: "logs", Implicit: true}}}).rootCommand()
	if names := ownCommandNames(root); slices.Contains(names, "acme") || !slices.Contains(names, "logs") {
		t.Errorf("the names are %q, want logs and not acme", names)
	}
}
