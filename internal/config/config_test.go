package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/builtin"
)

func load(t *testing.T, home, toml string, env map[string]string, port int) (*config.Config, error) {
	t.Helper()
	t.Setenv("HOME", home)
	dir := filepath.Join(home, ".x-adapter")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(toml), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(config.Sources{Port: port, Getenv: func(name string) string { return env[name] }, Factories: builtin.Factories()})
}

func mustLoad(t *testing.T, home, toml string, env map[string]string, port int) *config.Config {
	t.Helper()
	cfg, err := load(t, home, toml, env, port)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestLaterLayersWin(t *testing.T) {
	home, file := t.TempDir(), "[server]\nport = 1\nclient_token = 'file'"
	for _, c := range []struct {
		file, variable string
		flag, want     int
		source         string
	}{
		{"", "", 0, 10100, "default"},
		{file, "", 0, 1, filepath.Join(home, ".x-adapter", "config.toml")},
		{file, " 2 ", 0, 2, "X_ADAPTER_PORT"},
		{file, "2", 3, 3, "--port"},
	} {
		cfg := mustLoad(t, home, c.file, map[string]string{"X_ADAPTER_PORT": c.variable}, c.flag)
		if cfg.Server.Port != c.want || cfg.Source("server", "port") != c.source || (cfg.Server.ClientToken == "file") != (c.file != "") {
			t.Errorf("%+v: got %+v from %s", c, cfg.Server, cfg.Source("server", "port"))
		}
	}
}

func TestVariablesKeepTheirUnitsAndWords(t *testing.T) {
	home := t.TempDir()
	cfg := mustLoad(t, home, "visibility_file = 'beside.json'", map[string]string{
		"SSE_HEARTBEAT_INTERVAL": "5", "X_ADAPTER_RESPONSE_HISTORY_TTL_MS": "1500",
		"X_ADAPTER_REQUEST_LOGGING": "Off", "X_ADAPTER_RUNTIME_DIR": "~/run", "X_ADAPTER_CLIENT_TOKEN": "12345",
	}, 0)
	got := []any{cfg.Server.KeepAliveInterval, cfg.History.TTL, cfg.Log.Requests, cfg.RuntimeDir, cfg.Server.ClientToken, cfg.VisibilityFile, cfg.Log.File}
	want := []any{5 * time.Second, 1500 * time.Millisecond, false, home + "/run", "12345", home + "/.x-adapter/beside.json", home + "/.x-adapter/logs/x-adapter.jsonl"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	cfg = mustLoad(t, home, "", map[string]string{"SSE_HEARTBEAT_INTERVAL": "5", "X_ADAPTER_SSE_HEARTBEAT_INTERVAL_MS": "0"}, 0)
	if more := mustLoad(t, home, "", map[string]string{"X_ADAPTER_MAX_IMAGE_BYTES": "-1", "X_ADAPTER_DOUBAO_MODEL": "work-pro"}, 0); more.Limits.ImageBytes != 0 || more.DefaultModel != "doubao-work-pro" {
		t.Errorf("image limit %d, default model %s", more.Limits.ImageBytes, more.DefaultModel)
	}
	if cfg.Server.KeepAliveInterval != 0 {
		t.Errorf("the prefixed variable lost: %v", cfg.Server.KeepAliveInterval)
	}
}

func TestEveryVariableReachesAKey(t *testing.T) {
	home := t.TempDir()
	words := map[string]string{"X_ADAPTER_HOST": "::1", "X_ADAPTER_REASONING_PROJECTION": "raw", "X_ADAPTER_DOUBAO_TOOL_ROUTE": "prompt"}
	for _, variable := range config.Variables(builtin.Factories()) {
		value := "1"
		if word, ok := words[variable.Name]; ok {
			value = word
		}
		cfg := mustLoad(t, home, "", map[string]string{variable.Name: value}, 0)
		if got := cfg.Source(strings.Split(variable.Key, ".")...); got != variable.Name {
			t.Errorf("%s comes from %s, not %s", variable.Key, got, variable.Name)
		}
	}
}

const clean = `hosted_tools = "refuse"
[aliases]
"gpt-4.1" = "local-Big"
[providers.local]
type = "openai"
base_url = "http://127.0.0.1:1/v1"
idle_timeout = "2m"
[providers.local.model."Big-1.5"]
context_window = 8192
images = false
`

func TestAFileAsEditorsSaveItLoadsLikeACleanOne(t *testing.T) {
	home := t.TempDir()
	summary := func(cfg *config.Config) []any {
		last := cfg.Providers[len(cfg.Providers)-1]
		return []any{cfg.HostedTools, cfg.Aliases, last.ID, last.Settings}
	}
	want := summary(mustLoad(t, home, clean, nil, 0))
	if aliases := want[1].(map[string]string); aliases["gpt-4.1"] != "local-Big" {
		t.Fatalf("aliases = %v", aliases)
	}
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, file := range map[string]string{
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       string(wide),
		"letter case":  strings.NewReplacer("providers.local", "Providers.Local", "base_url", "BASE_URL", "openai", "OpenAI", "refuse", "Refuse", "2m", "2M").Replace(clean),
		"stray spaces": strings.NewReplacer(`= "`, `= " `, "\"\n", " \" \n", "8192", `"8192"`).Replace(clean),
	} {
		if got := summary(mustLoad(t, home, file, nil, 0)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, got, want)
		}
	}
}

func TestFaultsNameTheSourceTheKeyAndTheRemedy(t *testing.T) {
	const declared = "[providers.a]\ntype = 'openai'\n"
	for file, want := range map[string]string{
		"[server]\nprot = 1":                      "config.toml: server.prot is not a setting; did you mean port?",
		"port = 1":                                "it belongs under [server]",
		"[server]\ndefault_model = 'x'":           "it belongs at the top of the file",
		"[provider.a]\ntype = 'openai'":           "did you mean providers?",
		"[server]\nport = 1.5":                    "server.port must be a whole number",
		"[server]\nport = 70000":                  "server.port must be from 1 to 65535",
		"[server]\nport = 1\nPort = 2":            "server.port is set twice",
		"[server]\nhost = '0.0.0.0'":              "server.host must be one of 127.0.0.1, localhost, ::1",
		"server = 1":                              "server must be a table",
		"[aliases]\ngpt-4.1 = 'x'":                "put it in quotes",
		"\n[server]\nclient_token = sk-SECRET":    "config.toml:3:",
		declared + "idle_timeout = 90":            `providers.a.idle_timeout must be a duration with its unit`,
		declared + "apikey = 'sk-SECRET'":         "providers.a.apikey is not a setting; did you mean api_key?",
		declared + "models = 'one'":               "providers.a.models must be a list",
		declared + "context_window = 'sk-SECRET'": "providers.a.context_window must be a whole number",
		"[providers.a]\ntype = 'olama'":           `providers.a.type must be "openai"`,
		"[[providers]]\ntype = 'openai'":          "write each as [providers.NAME]",
		"[providers.trae]\ntype = 'openai'":       "providers.trae is the name of a built-in provider",
		"hosted_tool = 1\n[log]\nfil = 2":         "did you mean hosted_tools?\n",
	} {
		_, err := load(t, t.TempDir(), file, nil, 0)
		if err == nil || providers.AsError(err).Code != "invalid_config" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q\ngot  %v\nwant %s", file, err, want)
		}
	}
	_, err := load(t, t.TempDir(), "", map[string]string{"X_ADAPTER_TRAE_CHAT_IDLE_TIMEOUT_MS": "90s"}, 0)
	if want := "X_ADAPTER_TRAE_CHAT_IDLE_TIMEOUT_MS: providers.trae.idle_timeout must be a whole number of ms"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestOnlyANamedFileMustExist(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	sources := config.Sources{Getenv: func(string) string { return "" }}
	if _, err := config.Load(sources); err != nil {
		t.Error(err)
	}
	sources.File = "~/absent.toml"
	if _, err := config.Load(sources); err == nil || !strings.Contains(err.Error(), "absent.toml") {
		t.Errorf("err = %v", err)
	}
}
