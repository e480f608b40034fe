package endpoint_test

import (
	"encoding/base64"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

func TestAnEchoedCredentialIsRemovedWhereverItWasSet(t *testing.T) {
	const secret, base = "hush/hush+hush=", "http://127.0.0.1/v1"
	escaped := url.QueryEscape(secret)
	basic := base64.StdEncoding.EncodeToString([]byte(secret + ":"))
	echoes := []string{secret, escaped, strings.ToLower(escaped), url.QueryEscape(escaped), url.PathEscape(secret), `hush\/hush+hush=`}
	for name, c := range map[string]struct {
		settings endpoint.Settings
		also     string
	}{
		"api_key":   {settings: endpoint.Settings{BaseURL: base, APIKey: secret}},
		"query":     {settings: endpoint.Settings{BaseURL: base + "?api-version=2024-10-21&key=" + escaped}},
		"raw query": {endpoint.Settings{BaseURL: base + "?key=" + secret}, "hush/hush hush="},
		"user name": {endpoint.Settings{BaseURL: "http://" + escaped + "@127.0.0.1/v1"}, basic},
		"path":      {settings: endpoint.Settings{BaseURL: base, Paths: endpoint.Paths{QuotaPath: "quota?token=" + escaped}}},
		"scheme":    {settings: endpoint.Settings{BaseURL: base, Headers: map[string]string{"authorization": "Token  " + secret}}},
		"basic":     {endpoint.Settings{BaseURL: base, Headers: map[string]string{"Authorization": "Basic " + basic}}, basic},
		"cookie":    {settings: endpoint.Settings{BaseURL: base, Headers: map[string]string{"Cookie": "a=1; session=" + secret + "; b=2"}}},
	} {
		remote, err := endpoint.Open(providers.Env{ID: "mock", Log: slog.New(slog.DiscardHandler)}, c.settings, "")
		if err != nil {
			t.Fatal(err)
		}
		message := "2024-10-21 refuses " + strings.Join(echoes, " ") + " " + c.also
		shown := remote.Refusal(upstream.ErrorReply{Status: 401, Message: message}).Explain()
		if strings.Contains(shown, "hush") || strings.Contains(shown, basic) || !strings.Contains(shown, "2024-10-21 refuses") {
			t.Errorf("%s: %s", name, shown)
		}
	}
}
