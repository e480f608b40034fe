package cmd

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
)

func TestStatusAdvisesOnlyWhatIsStillNeeded(t *testing.T) {
	signedOut := catalog.Status{Provider: "account", State: catalog.State{Verdict: catalog.NotSignedIn, Remedy: "sign in"}}
	declared := func(verdict catalog.Verdict) catalog.Status {
		return catalog.Status{Provider: "relay", Configured: true, State: catalog.State{Verdict: verdict}}
	}
	for name, c := range map[string]struct {
		statuses      []catalog.Status
		setup, signIn bool
	}{
		"nothing is set up": {[]catalog.Status{signedOut}, true, true},
		"one fails":         {[]catalog.Status{signedOut, declared(catalog.Failing)}, false, true},
		"one works":         {[]catalog.Status{signedOut, declared(catalog.Ready)}, false, false},
	} {
		var text strings.Builder
		describeStates(&text, c.statuses)
		if strings.Contains(text.String(), "x-adapter setup") != c.setup || strings.Contains(text.String(), "-> sign in") != c.signIn {
			t.Errorf("%s:\n%s", name, &text)
		}
	}
}
