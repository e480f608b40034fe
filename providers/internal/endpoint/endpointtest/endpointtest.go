// Package endpointtest puts a declared provider on the fuzz tests' network.
package endpointtest

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

// On returns an endpoint with fuzztest.Secret as its key.
func On(t testing.TB, network fuzztest.Network) *endpoint.Endpoint {
	settings := endpoint.Defaults()
	settings.BaseURL = "http://127.0.0.1/v1"
	settings.APIKey = fuzztest.Secret
	settings.MaxSSEEventBytes = fuzztest.MaxEventBytes
	remote, err := endpoint.Open(providers.Env{ID: "mock", HTTP: &http.Client{Transport: network}, Log: slog.New(slog.DiscardHandler)}, settings, "")
	if err != nil {
		t.Fatal(err)
	}
	return remote
}
