package binary

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const codexFile = ".codex/config.toml"

func TestConnectChoosesAModel(t *testing.T) {
	h := newHome(t)
	wantText(t, h.fails(t, "model_required", "connect", "codex"), "sign in")
	h.write(t, tomlFile, listing("a", "one", "two"))
	wantText(t, h.fails(t, "model_required", "connect", "codex"), "--model", "a-one")
	wantText(t, h.fails(t, "model_not_found", "connect", "codex", "--model", "a-twoo"), "a-two")
	wantText(t, h.fails(t, "unknown_command", "connect", "codx"), "codex")
	h.fails(t, "invalid_usage", "connect", "codex", "--undo", "--model", "a-one")
	h.write(t, tomlFile, strings.Replace(listing("a", "gemini-x"), "openai", "opencode", 1)+"pricing_url = ''\napi_key = 'k'\n")
	h.fails(t, "unsupported_model", "connect", "codex", "--model", "a-gemini-x")

	h.write(t, tomlFile, "default_model = 'a-two'\n"+listing("a", "one", "two"))
	printed := parse[connectResult](t, h.ok(t, "connect", "codex", "--print"))
	if printed.Model != "a-two" || printed.Written || *printed.Running || len(printed.Files) != 1 {
		t.Errorf("--print gave %+v, want an unwritten file for a-two", printed)
	}
	wantText(t, strings.Join(printed.Notes, " "), "128,000", "x-adapter start")
	for _, name := range []string{".codex", ".x-adapter/state"} {
		if _, err := os.Stat(filepath.Join(h.Dir, name)); err == nil {
			t.Errorf("%s was created", name)
		}
	}
}

func TestConnectWritesTheModelsLimits(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, "server.port = 10999\nlimits.max_output_tokens = 4000\n"+listing("a", "one")+"context_window = 64000\nmax_output_tokens = 9000\n")
	h.ok(t, "connect", "pi", "--model", "a-one")
	wantText(t, h.read(t, ".pi/agent/models.json"), "127.0.0.1:10999/v1", `"contextWindow":64000,"maxTokens":4000`)

	h.write(t, tomlFile, "not TOML")
	if undone := parse[connectResult](t, h.ok(t, "connect", "pi", "--undo")); !undone.Written || undone.Files[0].Action != "remove" {
		t.Errorf("--undo gave %+v, want the files removed", undone)
	}
}

func TestConnectFollowsTheRunningGateway(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, listing("a", "one"))
	h.Env = []string{"X_ADAPTER_CLIENT_TOKEN=FAKE-token"}
	gateway, err := h.Serve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer gateway.Stop() //nolint:errcheck // other tests are about stopping
	if output := h.ok(t, "connect", "codex", "--model", "a-one"); strings.Contains(output, "FAKE") || strings.Contains(output, "another token") {
		t.Errorf("connect printed %s", output)
	}
	wantText(t, h.read(t, codexFile), gateway.URL+"/v1", "FAKE-token")

	h.Env = nil
	wantText(t, h.ok(t, "connect", "codex", "--model", "a-one", "--print"), "wants another token")
}
