//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const (
	firstModel  = "first-" + openaisim.Model
	secondModel = "second-" + openaisim.Model
	// secondAnswer comes only from secondModel.
	secondAnswer = "Greetings from the other endpoint."
	project      = "project"
)

// newTwoModelHome has the clients on its PATH, and two endpoints of which the second reasons.
func newTwoModelHome(t *testing.T, c client) (_ *home, second *openaisim.Server) {
	t.Helper()
	h := newHome(t)
	h.Env = append(h.Env, "PATH="+filepath.Dir(c.locate(t))+":"+os.Getenv("PATH"), "PI_OFFLINE=1")
	config := fmt.Sprintf("default_model = %q\nserver.client_token = %q\n", firstModel, awkwardToken)
	declare := func(id, answer, settings string) *openaisim.Server {
		endpoint := openaisim.New(sim.Say(answer), "FAKE-key")
		server := httptest.NewServer(endpoint)
		t.Cleanup(server.Close)
		watch(t, upstream{Recorder: &endpoint.Recorder})
		config += fmt.Sprintf("[providers.%s]\ntype = 'openai'\nbase_url = '%s/v1'\napi_key = 'FAKE-key'\n%s\n", id, server.URL, settings)
		return endpoint
	}
	declare("first", lastWords, "context_window = 200000")
	second = declare("second", secondAnswer, "context_window = 150000\nreasoning = true")
	check(t, h.Write(".x-adapter/config.toml", config))
	check(t, h.Write(note, noteBefore))
	return h, second
}

// skipFirstStart answers what Claude Code and Codex would ask a new user, in the files where they keep that.
func (h *home) skipFirstStart(t *testing.T) {
	t.Helper()
	dir := filepath.Join(h.Dir, project)
	check(t, h.Write(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"projects":{%q:{"hasTrustDialogAccepted":true}}}`, dir)))
	check(t, h.Write(".codex/config.toml", fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", dir)))
}

// pickSecond goes from a client's open picker to secondModel.
var pickSecond = map[string]func(*screen){
	"claude": func(s *screen) {
		wantNone(s.t, "the picker", s.await("150k context, reasoning"), "1M", "[1m]", "Custom")
		s.press("Down")
		s.await("❯ 3.")
		s.press("Enter")
		s.await("Set model to " + secondModel)
	},
	"codex": func(s *screen) {
		wantNone(s.t, "the picker", strings.ToLower(s.await("150k context, reasoning")), "gpt-")
		s.press("2")
		s.await("Select Reasoning Level")
		s.press("Enter")
		s.await("Model changed to " + secondModel)
	},
	"pi": func(s *screen) {
		s.press("second")
		s.await("Model Name: " + secondModel)
		s.press("Enter")
		s.await("/150k")
	},
	"opencode": func(s *screen) {
		s.press("Down", "Enter")
		s.await("Select variant") // only a model that reasons has any
		s.press("Enter")
		s.awaitGone("Select variant")
	},
}

func switchAndAsk(s *screen, c client) {
	s.t.Helper()
	s.await(firstModel)
	s.press("/model")
	s.await("/model")
	s.pressUntil("Enter", secondModel)
	pickSecond[c.program](s)
	s.press("Ahoy")
	s.await("Ahoy")
	s.pressUntil("Enter", secondAnswer)
}

func TestEachClientSwitchesToASecondModel(t *testing.T) {
	for _, c := range clients {
		t.Run(c.program, func(t *testing.T) {
			h, _ := newTwoModelHome(t, c)
			h.skipFirstStart(t)
			h.serve(t)
			h.run(t, ".", h.Binary, "connect", c.program)
			line := c.program
			if line == "codex" {
				line += " --no-daemon" // that process would outlive the test
			}
			s := h.openScreen(t, project, line)
			switchAndAsk(s, c)
			s.pressUntil("C-d", "status=")

			h.run(t, ".", h.Binary, "connect", c.program, "--undo")
			for _, file := range []string{".claude/settings.json", ".codex/config.toml"} {
				left, _ := os.ReadFile(filepath.Join(h.Dir, file)) // the undo may have removed it
				wantNone(t, file+" after the undo", string(left), secondModel)
			}
		})
	}
}

func TestCodexEditsWithTheCatalogsPatchTool(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: new.txt\n+patched\n*** End Patch"
	h := newHome(t)
	upstream := declareEndpoint(t, h, sim.RoundTrip("apply_patch", fmt.Sprintf(`{"input":%q}`, patch)))
	check(t, h.Write(note, noteBefore))
	h.serve(t)
	h.run(t, ".", h.Binary, "connect", "codex", "--model", upstream.model)
	h.run(t, project, clients[1].locate(t), "exec", "--skip-git-repo-check", "-s", "workspace-write", "Add a file")
	wantAll(t, "new.txt", h.read(t, project+"/new.txt"), "patched")
}

// useProxy sets a proxy that forwards nothing. It counts the requests for the gateway.
func (h *home) useProxy(t *testing.T) *atomic.Int32 {
	var caught atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Host, "127.0.0.1:") {
			caught.Add(1)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	h.Env = append(h.Env, "http_proxy="+proxy.URL, "no_proxy=corp.test")
	return &caught
}

func TestClaudeCodeAnswersPastAProxyAndKnowsEachWindow(t *testing.T) {
	h, _ := newTwoModelHome(t, clients[0])
	h.serve(t)
	h.run(t, ".", h.Binary, "connect", "claude")
	caught := h.useProxy(t)
	claude := clients[0].locate(t)
	wantAll(t, "the answer", h.run(t, project, claude, "-p", "Ahoy"), lastWords)
	if caught.Load() > 0 {
		t.Errorf("the proxy got %d of the gateway's requests", caught.Load())
	}
	wantAll(t, "/context", h.run(t, project, claude, "--model", secondModel, "-p", "/context"), "/ 150k")
}

func TestRunWinsOverTheUsersSettingsAndLeavesThem(t *testing.T) {
	// Beside the settings for another service, each has an earlier connect that no longer works.
	stale := map[string]map[string]string{
		"claude": {"settings.json": `{"model": "haiku", "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "ANTHROPIC_AUTH_TOKEN": "FAKE-old",
			"ANTHROPIC_MODEL": "gone", "CLAUDE_CODE_USE_BEDROCK": "1", "no_proxy": "own.test"}}`},
		"codex": {"config.toml": "model = 'gpt-5.5'\n[model_providers.x-adapter]\nname = 'old'\nbase_url = 'http://127.0.0.1:1/v1'\n" +
			"experimental_bearer_token = 'FAKE-old'\nwire_api = 'chat'\n"},
		"pi": {
			"models.json":   `{"providers": {"x-adapter": {"baseUrl": "http://127.0.0.1:1/v1", "api": "openai-completions", "apiKey": "FAKE-old", "models": [{"id": "` + secondModel + `"}]}}}`,
			"settings.json": `{"defaultProvider": "other", "defaultModel": "m"}`,
		},
		"opencode": {"opencode.json": `{"$schema": "https://opencode.ai/config.json", "model": "other/m", "enabled_providers": ["other"],
			"agent": {"build": {"model": "other/m"}}, "provider": {"x-adapter": {"options": {"baseURL": "http://127.0.0.1:1/v1", "apiKey": "FAKE-old"}}}}`},
	}
	for _, c := range clients {
		t.Run(c.program, func(t *testing.T) {
			h, second := newTwoModelHome(t, c)
			own := settledClients[c.program]
			for name, content := range stale[c.program] {
				check(t, h.Write(filepath.Join(own.defaultDir, name), content))
			}
			h.serve(t)
			caught := h.useProxy(t)
			h.Env = append(h.Env, "TMPDIR="+h.Dir)
			thinking := map[string][]string{"pi": {"--thinking", "high"}}[c.program]
			args := slices.Concat([]string{"run", c.program, "--model", secondModel, "--"}, thinking, own.ask, []string{"Ahoy"})
			wantAll(t, "the answer", h.run(t, project, h.Binary, args...), secondAnswer)

			if caught.Load() > 0 {
				t.Errorf("the proxy got %d of the gateway's requests", caught.Load())
			}
			if effort := second.Conversations()[0].Effort; thinking != nil && effort != "high" {
				t.Errorf("the upstream got the effort %q, want high", effort)
			}
			if left := h.leftOfRuns(t); len(left) > 0 {
				t.Errorf("the run left %q", left)
			}
			for name, want := range stale[c.program] {
				if got := h.read(t, filepath.Join(own.defaultDir, name)); got != want {
					t.Errorf("%s holds %q, want %q", name, got, want)
				}
			}
		})
	}
}

// leftOfRuns finds the temporary files of `run`, and the copies that a client has cached under their names.
func (h *home) leftOfRuns(t *testing.T) (paths []string) {
	t.Helper()
	check(t, filepath.WalkDir(h.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.Contains(path, "x-adapter-run-") {
			paths = append(paths, path)
		}
		return nil // a client's child may still be removing files of its own
	}))
	return paths
}

func TestRunInAnEmptyHomeKeepsNoChoiceOfThePicker(t *testing.T) {
	h, _ := newTwoModelHome(t, clients[0])
	h.skipFirstStart(t)
	t.Cleanup(func() { check(t, h.Command(context.Background(), h.Binary, "stop").Run()) })
	s := h.openScreen(t, project, h.Binary+" run claude")
	switchAndAsk(s, clients[0])
	wantAll(t, "settings.json during the run", h.read(t, ".claude/settings.json"), secondModel)
	s.pressUntil("C-c", "status=")
	if left, err := os.ReadFile(filepath.Join(h.Dir, ".claude/settings.json")); !os.IsNotExist(err) {
		t.Errorf("the run left the settings %q (%v)", left, err)
	}
}

func TestRunGivesEachInterruptToTheClientOnce(t *testing.T) {
	h, _ := newTwoModelHome(t, clients[0])
	h.serve(t)
	// A signal that the wrapper passes on arrives before the TERM that it is sent later.
	check(t, h.Write("bin/claude", `#!/usr/bin/env node
let count = 0;
process.on("SIGINT", () => console.log("interrupt " + ++count));
process.on("SIGTERM", () => setImmediate(() => process.exit(10 + count)));
process.stdin.on("data", (name) => process.kill(process.ppid, String(name).trim()));
console.log("ready");
`))
	check(t, os.Chmod(filepath.Join(h.Dir, "bin/claude"), 0o755))
	s := h.openScreen(t, project, `PATH="$HOME/bin:$PATH" `+h.Binary+" run claude")
	s.await("ready")
	// Two signals that come close together may be merged into one, so there are several.
	keyboard, kill := []string{"C-c"}, []string{"SIGINT", "Enter"}
	for i, keys := range [][]string{kill, keyboard, keyboard, keyboard, keyboard, keyboard} {
		s.press(keys...)
		s.await(fmt.Sprint("interrupt ", i+1))
	}
	s.press("SIGTERM", "Enter")
	s.await("status=16.")
}
