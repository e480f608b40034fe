package endpoint

import (
	"log/slog"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

func TestOnlyABelievableFigureInDollarsIsACost(t *testing.T) {
	const unknown = "null"
	for _, c := range []struct{ host, usage, want string }{
		{"openrouter.ai", `{"cost":0.25,"is_byok":false,"cost_details":{"upstream_inference_cost":0.25}}`, "0.25"},
		{"eu.openrouter.ai", `{"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":5}}`, "5.25"},
		{"openrouter.ai", `{"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":null}}`, unknown},
		{"openrouter.ai", `{"cost":0,"is_byok":false}`, "0"},
		{"openrouter.ai", `{"cost":-1}`, unknown},
		{"openrouter.ai", `{"cost":1e9}`, unknown},
		{"openrouter.ai", `{"cost":"NaN"}`, unknown},
		{"openrouter.ai", `{"cost":null}`, unknown},
		{"openrouter.ai", `{}`, unknown},
		{"api.perplexity.ai", `{"cost":{"request_cost":0.005,"total_cost":0.011}}`, "0.011"},
		{"api.deepinfra.com", `{"estimated_cost":0.002}`, "0.002"},
		{"relay.example", `{"cost_in_usd_ticks":2500000000}`, "0.25"},
		{"relay.example", `{"cost_in_usd_ticks":0}`, unknown},
		{"relay.example", `{"cost":0.25,"is_byok":false}`, unknown},
		{"notopenrouter.ai", `{"cost":0.25}`, unknown},
		{"relay.example", `{"cost":"0.25","currency":"usd"}`, "0.25"},
		{"127.0.0.1", `{"cost":0.25}`, "0.25"},
		{"127.0.0.1", `{"cost":0}`, unknown},
		{"127.0.0.1", `{"cost":0.25,"cost_currency":"EUR"}`, unknown},
		{"127.0.0.1", `{"cost":{"total_cost":0.25,"currency":"CNY"}}`, unknown},
	} {
		settings := Defaults()
		settings.BaseURL = "https://" + c.host
		remote, err := Open(providers.Env{Log: slog.New(slog.DiscardHandler)}, settings, "")
		if err != nil {
			t.Fatal(err)
		}
		var bill Bill
		if err := jsonx.Unmarshal([]byte(c.usage), &bill); err != nil {
			t.Fatal(err)
		}
		if got := string(jsonx.Marshal(remote.CostUSD(&bill))); got != c.want {
			t.Errorf("%s from %s: %s, want %s", c.usage, c.host, got, c.want)
		}
	}
}
