package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

func shownSettings(cfg *config.Config) map[string]string {
	shown := map[string]string{}
	for _, s := range cfg.Settings() {
		shown[s.Key] = fmt.Sprintf("%s from %s", jsonx.Marshal(s.Value), strings.Replace(s.Source, cfg.File, "file", 1))
	}
	return shown
}

func TestSettingsHaveTheirSourcesAndNoSecrets(t *testing.T) {
	shown := shownSettings(mustLoad(t, t.TempDir(), `
		network.proxy = "http://me:SECRET@127.0.0.1:7890"
		server.drain_timeout = "60m"
		aliases."gpt-4.1" = "a-b"
		[providers.a]
		type = "openai"
		api_key = "SECRET"
		headers = { X-Key = "SECRET" }
		models = ["b"]
		model."b.c".images = false
	`, map[string]string{"X_ADAPTER_CLIENT_TOKEN": "SECRET"}, 7))
	for key, want := range map[string]string{
		"server.port":                    `7 from --port`,
		"server.client_token":            `"<redacted>" from X_ADAPTER_CLIENT_TOKEN`,
		"server.drain_timeout":           `"1h" from file`,
		"log.requests":                   `true from default`,
		`aliases."gpt-4.1"`:              `"a-b" from file`,
		"providers.a.type":               `"openai" from file`,
		"providers.a.headers.X-Key":      `"<redacted>" from file`,
		"providers.a.models":             `["b"] from file`,
		"providers.a.images":             `null from default`,
		`providers.a.model."b.c".images`: `false from file`,
	} {
		if shown[key] != want {
			t.Errorf("%s is %s, want %s", key, shown[key], want)
		}
	}
	if all := fmt.Sprint(shown); strings.Contains(all, "SECRET") {
		t.Errorf("a secret is shown: %s", all)
	}
}

func TestAURLIsShownWithoutItsSecrets(t *testing.T) {
	for url, want := range map[string]string{
		"http://127.0.0.1:1/v1":           "http://127.0.0.1:1/v1",
		"https://me:pw@host/v1?key=k":     "https://<redacted>@host/v1?<redacted>",
		"https://token@host/v1":           "https://<redacted>@host/v1",
		"me:p@/w@host":                    "<redacted>@host",
		"https://me:p#w@host":             "https://<redacted>",
		"https://host/v1?who=a@b&key=key": "https://<redacted>",
	} {
		cfg := mustLoad(t, t.TempDir(), fmt.Sprintf("[providers.a]\ntype = 'openai'\nbase_url = %q", url), nil, 0)
		if got := shownSettings(cfg)["providers.a.base_url"]; got != fmt.Sprintf("%q from file", want) {
			t.Errorf("%s is shown as %s, want %s", url, got, want)
		}
	}
}

func TestEverySettingThatHoldsAURLIsMasked(t *testing.T) {
	shown := shownSettings(mustLoad(t, t.TempDir(), `
		[providers.a]
		type = "openai"
		quota_path = "https://me:SECRET@host/quota?key=SECRET"
		checkin_path = "/users/@me/checkin?key=SECRET"
		tasks_path = "tasks?key=SECRET"
		task_claim_path = "//me:SECRET@host/claim"
		task_status_path = "/tasks/{id}"
		models = ["m@2024", "https://host/m?key=SECRET"]
	`, nil, 0))
	for key, want := range map[string]string{
		"quota_path":       `"https://<redacted>@host/quota?<redacted>"`,
		"checkin_path":     `"/users/@me/checkin?<redacted>"`,
		"tasks_path":       `"tasks?<redacted>"`,
		"task_claim_path":  `"<redacted>@host/claim"`,
		"task_status_path": `"/tasks/{id}"`,
		"models":           `["m@2024","https://host/m?<redacted>"]`,
	} {
		if got := shown["providers.a."+key]; got != want+" from file" {
			t.Errorf("%s is shown as %s, want %s", key, got, want)
		}
	}
}
