package binary

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsWorkWithAChain(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.configure(`[aliases]
		main = ["trae-cn-example", "sim-sim-model", "sim-gone"]
		acme = ["sim-sim-model"]
		"big-*" = ["sim-sim-model"]`, "api_key = 'FAKE-key'\ncontext_window = 64000")
	run := func(want string, args ...string) {
		t.Helper()
		if stdout, stderr, exitCode := p.cli(t, args...); exitCode != 0 || !strings.Contains(stdout, want) {
			t.Errorf("%q exited with %d; want %s in:\n%s%s", args, exitCode, want, stdout, stderr)
		}
	}
	run("main (trae-cn-example, sim-sim-model, sim-gone)", "models")
	run("aliases.main", "config", "show")
	run(`"big-one"`, "connect", "codex", "--model", "big-one", "--print")
	run("64000", "connect", "codex", "--model", "main")
	if written, err := os.ReadFile(filepath.Join(p.Dir, ".codex/config.toml")); err != nil || !strings.Contains(string(written), `model = "main"`) {
		t.Errorf("Codex's settings are %s (%v)", written, err)
	}

	p.start(t)
	report := p.examine(t)
	wantCheck(t, report, "ok client codex", "with the model main")
	wantCheck(t, report, "ok chain", "acme tries sim-sim-model")
	wantCheck(t, report, "warning chain", "main has trae-cn-example, and Trae is not signed in", "sim-gone, which no provider lists")
	if public, _, _ := p.cli(t, "doctor", "--report"); !strings.Contains(public, "| chain |") || strings.Contains(public, "acme") {
		t.Errorf("want the chains without their names in:\n%s", public)
	}
	run("saved: 1", "models", "hide", "main")
	if stdout, _, _ := p.cli(t, "models"); strings.Contains(stdout, "main (") {
		t.Errorf("a hidden chain is listed:\n%s", stdout)
	}
}
