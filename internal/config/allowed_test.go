package config_test

import (
	"strings"
	"testing"
)

func TestAllowedListsTakeExactValuesAndNeedAToken(t *testing.T) {
	const token = "client_token = 't'\n"
	for setting, want := range map[string]string{
		`allowed_hosts = ["box"]`:                               "server.allowed_hosts needs server.client_token",
		`allowed_origins = ["http://box"]`:                      "server.allowed_origins needs server.client_token",
		token + `allowed_hosts = ["box", "*"]`:                  "server.allowed_hosts: entry 2 is not valid",
		token + `allowed_hosts = ["*.box"]`:                     "no wildcard",
		token + `allowed_hosts = [""]`:                          "entry 1 is not valid",
		token + `allowed_hosts = ["http://box:1"]`:              `such as "host.docker.internal"`,
		token + `allowed_hosts = "box"`:                         "must be a list",
		token + `allowed_origins = ["null"]`:                    "server.allowed_origins: entry 1 is not valid",
		token + `allowed_origins = ["box:3000"]`:                `such as "http://localhost:3000"`,
		token + `allowed_origins = ["vscode-webview://*"]`:      "no wildcard",
		token + `allowed_origins = ["https://box/chat"]`:        "no path",
		token + `allowed_origins = ["https://user:secret@box"]`: "entry 1 is not valid",
	} {
		_, err := load(t, t.TempDir(), "[server]\n"+setting, nil, 0)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
	mustLoad(t, t.TempDir(), "[server]\nallowed_hosts = []", nil, 0)
	mustLoad(t, t.TempDir(), "[server]\nallowed_hosts = ['[::1]:8080']", map[string]string{"X_ADAPTER_CLIENT_TOKEN": "t"}, 0)
}
