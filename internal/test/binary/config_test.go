package binary

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

func TestConfigCheck(t *testing.T) {
	h := newHome(t)
	wantText(t, h.ok(t, "config", "check"), `"ok": true`, `"exists": false`)
	upstream := h.declareSimulator(t)
	wantText(t, h.ok(t, "config", "check"), `"exists": true`, `"sim"`)
	if asked := upstream.Requests(openaisim.ModelsPath); len(asked) > 0 {
		t.Errorf("the upstream got %d requests", len(asked))
	}
	h.write(t, hiddenFile, "{")
	h.fails(t, "invalid_visibility_file", "config", "check")

	for toml, want := range map[string]string{
		"[server]\nprot = 1":                             "did you mean port?",
		"[providers.a]\ntype = 'openai'\nbase_url = 'a'": "base_url must be",
		listing("a", "one") + "api_key_file = 'absent'":  "api_key_file",
	} {
		h.write(t, tomlFile, toml)
		wantText(t, h.fails(t, "invalid_config", "config", "check"), want)
	}
}

func TestConfigShow(t *testing.T) {
	h := newHome(t)
	h.Env = []string{"X_ADAPTER_PORT=7"}
	file := h.write(t, tomlFile, "[providers.a]\ntype = 'openai'\nbase_url = 'http://me:SECRET@127.0.0.1:1/v1?k=SECRET'\napi_key = 'SECRET'")
	output := h.ok(t, "config", "show")
	if strings.Contains(output, "SECRET") {
		t.Errorf("a secret is shown:\n%s", output)
	}
	settings := parse[struct {
		Settings []config.Setting `json:"settings"`
	}](t, output).Settings
	for _, want := range []config.Setting{
		{Key: "server.port", Value: 7.0, Source: "X_ADAPTER_PORT"},
		{Key: "providers.a.api_key", Value: "<redacted>", Source: file},
	} {
		if !slices.Contains(settings, want) {
			t.Errorf("%+v is missing from:\n%s", want, output)
		}
	}
}

func TestConfigPathNeedsNoSoundFile(t *testing.T) {
	h := newHome(t)
	want := filepath.Join(h.Dir, tomlFile) + "\n"
	absent := h.ok(t, "config", "path")
	h.write(t, tomlFile, "[broken")
	if broken := h.ok(t, "config", "path"); absent != want || broken != want {
		t.Errorf("paths = %q and %q, want %q", absent, broken, want)
	}
}
