//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

func TestUpstreamTextNeverDrivesTheTerminal(t *testing.T) {
	// A title, a cleared screen in seven and in eight bits, an overwritten line, and reversed text.
	const hostile = "MARK\x1b]0;title\a\x1b[2J\u009b2J\rover\b\x7f\u202e"
	script := need(t, "script", "install the package bsdutils")
	w := newPageFixture(t, "", hostile, hostile)
	w.Env = append(w.Env, "TERM=xterm", "GATEWAY="+w.Binary)
	wantInert := func(place, shown string) {
		t.Helper()
		if strings.ContainsFunc(strings.ReplaceAll(shown, "\r\n", "\n"), func(r rune) bool {
			return r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
		}) {
			t.Errorf("%s printed a control code: %q", place, shown)
		}
	}
	// Each command must show the text, or its silence would pass.
	onTerminal := func(commands ...string) {
		t.Helper()
		for _, command := range commands {
			shown := w.run(t, ".", script, "-qc", `"$GATEWAY" `+command, "/dev/null")
			wantAll(t, command, shown, "MARK")
			wantInert(command, shown)
		}
	}

	w.ask(t, "relay-"+hostile, http.StatusBadGateway) // the relay lists it, but does not serve it
	onTerminal("models", "models --json", "models | cat", "models --json | cat", "logs | cat", "models hide relay-MARK", "logs", "logs --json",
		"provider checkin relay", "provider tasks relay", "provider tasks relay --json")
	var listed struct{ Models []struct{ UpstreamID string } }
	check(t, json.Unmarshal([]byte(w.run(t, ".", w.Binary, "models", "--json")), &listed))
	if !slices.Contains(listed.Models, struct{ UpstreamID string }{hostile}) {
		t.Errorf("JSON changed the model's ID: %q", listed.Models)
	}

	for range 20 {
		refusal := openaisim.ErrorStatus(http.StatusBadRequest, hostile, hostile)
		w.account.Inject(openaisim.ModelsPath, refusal)
		w.account.Inject("/v1/quota", refusal)
	}
	onTerminal("models refresh", "status", "status --json", "provider test relay", "provider quota relay")
	wantAll(t, "status", w.run(t, ".", script, "-qc", `"$GATEWAY" status`, "/dev/null"), "Status page: "+w.gateway.URL+"/ui")
	wantAll(t, "serve", w.gateway.Log(), "MARK", w.gateway.URL+"/ui")
	wantInert("serve", w.gateway.Log())
}
