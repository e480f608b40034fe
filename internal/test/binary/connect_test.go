package binary

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/cli/doctor"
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

func TestConnectOffersEveryVisibleModel(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write(t, tomlFile, "aliases.main = ['a-one', 'a-two']\n"+listing("a", "one", "two", "three"))
	h.ok(t, "models", "hide", "a-three")
	for _, client := range []string{"claude", "pi", "opencode"} {
		result := parse[struct {
			Models []string `json:"models"`
		}](t, h.ok(t, "connect", client, "--model", "a-one"))
		if got, want := strings.Join(result.Models, " "), "a-one a-two main"; got != want {
			t.Errorf("%s got the models %s, want %s", client, got, want)
		}
	}
	// The gateway's catalog lacks a hidden model, so Codex needs its window in the file.
	h.ok(t, "connect", "codex", "--model", "a-three")
	wantText(t, h.read(t, codexFile), "model_context_window = 128000")
	h.ok(t, "connect", "codex", "--model", "a-one")
	if written := h.read(t, codexFile); strings.Contains(written, "model_context_window") {
		t.Errorf("one window would limit every model:\n%s", written)
	}
}

func TestConnectKeepsTheSmallModel(t *testing.T) {
	t.Parallel()
	const file, haiku = ".claude/settings.json", `"ANTHROPIC_DEFAULT_HAIKU_MODEL": `
	h := newHome(t)
	h.write(t, tomlFile, listing("a", "one", "two", "small"))
	h.fails(t, "model_not_found", "connect", "claude", "--model", "a-one", "--small-model", "a-smal")
	h.fails(t, "invalid_usage", "connect", "codex", "--small-model", "a-small")
	h.ok(t, "connect", "claude", "--model", "a-one", "--small-model", "a-small")
	h.ok(t, "connect", "claude", "--model", "a-two")
	wantText(t, h.read(t, file), haiku+`"a-small"`)
	h.ok(t, "connect", "claude", "--model", "a-two", "--small-model", "")
	wantText(t, h.read(t, file), haiku+`"a-two"`)

	h.ok(t, "connect", "claude", "--model", "a-one", "--small-model", "a-small")
	h.write(t, tomlFile, listing("a", "one"))
	wantText(t, h.ok(t, "connect", "claude", "--model", "a-one"), "a-small, is not available")
	wantText(t, h.read(t, file), haiku+`"a-one"`)
}

func TestConnectAfterAnEarlierRelease(t *testing.T) {
	t.Parallel()
	const stored = "testdata/stored/0.2.0/"
	for client, files := range map[string][]string{
		"claude":   {".claude/settings.json"},
		"codex":    {codexFile},
		"pi":       {".pi/agent/models.json", ".pi/agent/settings.json"},
		"opencode": {".config/opencode/opencode.json"},
	} {
		h := newHome(t)
		h.write(t, tomlFile, listing("relay", "m", "n"))
		for _, name := range append(files, ".x-adapter/state/connect-"+client+".json") {
			content, err := os.ReadFile(stored + name)
			if err != nil {
				t.Fatal(err)
			}
			h.write(t, name, strings.ReplaceAll(string(content), "/home/user", h.Dir))
		}
		h.ok(t, "connect", client, "--model", "relay-n")
		if again := parse[connectResult](t, h.ok(t, "connect", client, "--model", "relay-n")); len(again.Files) > 0 {
			t.Errorf("a second connect changed %+v", again.Files)
		}
		h.ok(t, "connect", client, "--undo")
		for _, name := range files {
			got, err := os.ReadFile(filepath.Join(h.Dir, name))
			if want, existed := filesBeforeConnect()[name]; string(got) != want || existed == os.IsNotExist(err) {
				t.Errorf("after the undo, %s is %q (%v), want %q", name, got, err, want)
			}
		}
	}
}

func TestDoctorNoticesWhatBreaksAClientLater(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	aboutPi := func() string {
		t.Helper()
		output, _, _ := h.cli(t, "doctor") // it fails, since no gateway runs
		for _, check := range parse[doctor.Report](t, output).Checks {
			if check.Name == "client pi" {
				return string(check.Verdict) + ": " + check.Message + "; " + check.Fix
			}
		}
		return "no check of Pi in " + output
	}
	h.write(t, tomlFile, listing("a", "one", "two"))
	h.ok(t, "connect", "pi", "--model", "a-one")
	wantText(t, aboutPi(), "ok: ")
	for _, changed := range []string{listing("a", "one", "two", "three"), listing("a", "one"), listing("a", "one") + "context_window = 64000\n"} {
		h.write(t, tomlFile, changed)
		wantText(t, aboutPi(), "warning: ", "out of date", "x-adapter connect pi --model a-one")
		h.ok(t, "connect", "pi", "--model", "a-one")
	}
	wantText(t, aboutPi(), "ok: ")

	h.Env = []string{"http_proxy=http://127.0.0.1:1"}
	wantText(t, aboutPi(), "warning: ", "http_proxy", `no_proxy="127.0.0.1,`)
	h.Env = append(h.Env, "no_proxy=127.0.0.1")
	wantText(t, aboutPi(), "ok: ")

	const models = ".pi/agent/models.json"
	h.write(t, models, strings.Replace(h.read(t, models), "127.0.0.1", "localhost", 1))
	h.Env = nil
	wantText(t, aboutPi(), "ok: ")
	h.Env = []string{"X_ADAPTER_HOST=::1"}
	if addresses, _ := net.LookupHost("localhost"); slices.Contains(addresses, "::1") {
		wantText(t, aboutPi(), "ok: ")
	} else {
		wantText(t, aboutPi(), "warning: ", "localhost", "[::1]")
	}
}
