//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Codex opens a WebSocket if its provider's table says so, and always for its built-in provider.
var codexSocketSettings = map[string]string{
	"declared": `model_provider = "xa"
[model_providers.xa]
name = "x-adapter"
base_url = "%s/v1"
env_key = "CODEX_API_KEY"
supports_websockets = true
`,
	"built-in": `openai_base_url = "%s/v1"` + "\n",
}

func TestCodexEditsAFileOverAWebSocket(t *testing.T) {
	t.Parallel()
	codex := clients[slices.IndexFunc(clients, func(c client) bool { return c.program == "codex" })]
	for i, provider := range providers {
		for name, settings := range codexSocketSettings {
			if name == "declared" && i > 0 {
				continue // the setting does not depend on the upstream
			}
			t.Run(provider.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				program := codex.locate(t)
				server, user := newHome(t), newHome(t)
				check(t, user.Write(note, noteBefore+"\n"))
				upstream := provider.setUp(t, server, editor(codex, filepath.Join(user.Dir, note)))
				gateway := server.serve(t)
				check(t, user.Write(".codex/config.toml", fmt.Sprintf("model = %q\n"+settings, upstream.model, gateway.URL)))
				user.Env = append(user.Env, "CODEX_API_KEY="+clientKey)

				output := user.run(t, filepath.Dir(note), program, "exec", "--skip-git-repo-check", "-s", "workspace-write", "Change red to blue in note.txt")

				if got := user.read(t, note); got != noteAfter+"\n" || !strings.Contains(output, lastWords) {
					t.Errorf("the file holds %q, and Codex printed %q", got, output)
				}
				wantReadEditRead(t, upstream.Conversations())
				if upstream.wantOneExchange != nil {
					upstream.wantOneExchange(t)
				}
				check(t, gateway.Stop())
				wantCleanLog(t, server, upstream)
				wantOneSocket(t, server)
			})
		}
	}
}

// wantOneSocket checks that Codex warmed up, and then made each turn on that socket by continuing the one before.
func wantOneSocket(t *testing.T, server *home) {
	t.Helper()
	var opened, warmUps, continued, others int
	for _, raw := range server.logLines(t) {
		var line struct {
			Message  string `json:"message"`
			SocketID string `json:"socket_id"`
			Previous string `json:"previous_response_id"`
		}
		check(t, json.Unmarshal([]byte(raw.Raw), &line))
		switch {
		case line.Message == "responses.socket_opened":
			opened++
		case line.Message == "http.request_completed" && line.SocketID != "":
			warmUps++
		case line.Message == "responses.request_completed" && line.SocketID != "" && line.Previous != "":
			continued++
		case strings.HasPrefix(line.Message, "responses."):
			others++
		}
	}
	if opened != 1 || warmUps != 1 || continued != 4 || others != 0 {
		t.Errorf("got %d sockets, %d warm-ups, %d continued turns and %d others; want 1, 1, 4 and 0", opened, warmUps, continued, others)
	}
}
