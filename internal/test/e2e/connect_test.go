//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// awkwardToken holds what one client or another would expand or run.
const awkwardToken = `!FAKE-$HOME-{env:HOME}-"token"`

// settled is a client as its user has set it up for another service.
type settled struct {
	// ask comes before the prompt, and names neither a provider nor a model.
	ask   []string
	files map[string]string
	// variable leads the client to a directory for files, in place of defaultDir.
	variable, defaultDir string
}

var settledClients = map[string]settled{
	"claude": {[]string{"-p"}, map[string]string{"settings.json": `{
	"model": "haiku",
	"apiKeyHelper": "echo FAKE-helper-key",
	"env": {"ANTHROPIC_API_KEY": "sk-ant-FAKE-own-key", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"},
	"permissions": {"allow": ["Read"]}
}`}, "CLAUDE_CONFIG_DIR", ".claude"},
	"codex": {[]string{"exec", "--skip-git-repo-check"}, map[string]string{"config.toml": `# Mine
model = "gpt-5.5" # the best
model_provider = "other"
model_providers = { other = { name = "Other", base_url = "http://127.0.0.1:1/v1" } }
developer_instructions = """
[model_providers.x-adapter]
model = "none"
"""

[history]
persistence = "none"
`}, "CODEX_HOME", ".codex"},
	"pi": {[]string{"-p"}, map[string]string{
		"models.json": `{
  // Mine
  "providers": {"other": {"baseUrl": "http://127.0.0.1:1/v1", "api": "openai-completions", "apiKey": "FAKE", "models": [{"id": "m"}]},},
}`,
		"settings.json": `{"defaultProvider": "other", "defaultModel": "m", "theme": "light"}`,
	}, "PI_CODING_AGENT_DIR", ".pi/agent"},
	"opencode": {[]string{"run"}, map[string]string{
		"opencode.json":  `{"$schema": "https://opencode.ai/config.json", "model": "other/first"}`,
		"opencode.jsonc": "{\r\n  // Mine\r\n  \"model\": \"other/second\",\r\n  \"autoupdate\": false,\r\n}\r\n",
	}, "OPENCODE_CONFIG_DIR", ".config/opencode"},
}

func TestClientsAnswerAfterConnect(t *testing.T) {
	for _, c := range clients {
		own := settledClients[c.program]
		t.Run(c.program+"/empty home", func(t *testing.T) {
			wantAnswerAfterConnect(t, newHome(t), c, own.ask)
		})
		t.Run(c.program+"/existing settings", func(t *testing.T) {
			h := newHome(t)
			for name, content := range own.files {
				check(t, h.Write(filepath.Join(own.defaultDir, name), content))
			}
			wantAnswerAfterConnect(t, h, c, own.ask)
			h.run(t, ".", h.Binary, "connect", c.program, "--undo")
			for name, want := range own.files {
				if got := h.read(t, filepath.Join(own.defaultDir, name)); got != want {
					t.Errorf("after --undo, %s holds %q, want %q", name, got, want)
				}
			}
		})
		t.Run(c.program+"/moved directory", func(t *testing.T) {
			h := newHome(t)
			h.Env = append(h.Env, own.variable+"="+filepath.Join(h.Dir, "moved"))
			wantAnswerAfterConnect(t, h, c, own.ask)
			for _, conventional := range []string{"settings.json", "config.toml", "models.json", "opencode.json"} {
				data, _ := os.ReadFile(filepath.Join(h.Dir, own.defaultDir, conventional)) // most are missing
				wantNone(t, "the default directory", string(data), "127.0.0.1")
			}
		})
	}
}

func wantAnswerAfterConnect(t *testing.T, h *home, c client, ask []string) {
	t.Helper()
	program := c.locate(t)
	upstream := declareEndpoint(t, h, sim.Say(lastWords))
	const configFile = ".x-adapter/config.toml"
	check(t, h.Write(configFile, h.read(t, configFile)+
		fmt.Sprintf("context_window = 200000\nmax_output_tokens = 8000\n[server]\nclient_token = %q\n", awkwardToken)))
	check(t, h.Write(note, noteBefore))
	gateway := h.serve(t)

	wantNone(t, "the output", h.run(t, ".", h.Binary, "connect", c.program, "--model", upstream.model), "FAKE")
	if output := h.run(t, filepath.Dir(note), program, append(ask, "Say something")...); !strings.Contains(output, lastWords) {
		t.Errorf("the client printed %q, want %q in it", output, lastWords)
	}
	for _, line := range h.logLines(t) {
		if line.ErrorCode != "" {
			t.Errorf("the gateway logged a failure: %s", line.Raw)
		}
	}
	if status, _ := fetch(t, gateway.URL+"/v1/models", ""); status != http.StatusUnauthorized {
		t.Errorf("another token got %d, so the client's was not put to the test", status)
	}
}
