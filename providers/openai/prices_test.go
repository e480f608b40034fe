package openai_test

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
)

// wantPrices compares "ID [input,output,cache read,cache write] reasons" for each model.
func wantPrices(t *testing.T, set *catalog.Set, want ...string) {
	t.Helper()
	var got []string
	for _, route := range set.List(t.Context(), catalog.ListOptions{Complete: true}).Routes {
		p := route.Model.Prices
		got = append(got, fmt.Sprintf("%s %s %t", route.Model.ID, jsonx.Marshal([]*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite}), route.Model.Reasoning))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestPricesAndReasoningFromTheModelList(t *testing.T) {
	server := serveReplies(t, map[string]string{"/models": `{"data":[
		{"id":"all","pricing":{"prompt":"0.000003","completion":"0.000015","input_cache_read":"0.0000003","input_cache_write":"0.00000375"},"supported_parameters":["tools","reasoning"]},
		{"id":"free","pricing":{"prompt":"0","completion":"0"},"supported_parameters":["tools"]},
		{"id":"kimi","supports_reasoning":true},
		{"id":"odd","supported_parameters":{"a":1},"pricing":{"prompt":"0.00000015"}},
		{"id":"per-million","pricing":{"prompt":0.3,"completion":1.2}},
		{"id":"roubles","pricing":{"prompt":0.000008,"completion":0.00002,"currency":"RUB"}},
		{"id":"varies","pricing":{"prompt":"-1","completion":"-1"}}]}`})
	wantPrices(t, mustDeclare(t, "base_url = '"+server.url+"'"),
		"all [3,15,0.3,3.75] true",
		"free [0,0,null,null] false",
		"kimi [null,null,null,null] true",
		"odd [0.15,null,null,null] false",
		"per-million [null,null,null,null] false",
		"roubles [null,null,null,null] false",
		"varies [null,null,null,null] false")
}

func TestPricesAndReasoningFromALocalServersOwnRoutes(t *testing.T) {
	ollama := serveReplies(t, map[string]string{
		"/v1/models":     `{"data":[{"id":"a:1b","owned_by":"library"},{"id":"b:1b","owned_by":"library"}]}`,
		"/api/show a:1b": `{"capabilities":["completion","thinking"]}`,
		"/api/show b:1b": `{"capabilities":["completion"]}`,
	})
	wantPrices(t, mustDeclare(t, "base_url = '"+ollama.url+"/v1'"), "a:1b [null,null,null,null] true", "b:1b [null,null,null,null] false")

	const row = `"created":1677610602,"owned_by":"openai"`
	liteLLM := serveReplies(t, map[string]string{
		"/v1/models": `{"data":[{"id":"two",` + row + `},{"id":"unpriced",` + row + `}]}`,
		"/model/info": `{"data":[
			{"model_name":"two","model_info":{"input_cost_per_token":3e-06,"output_cost_per_token":1.5e-05,"cache_read_input_token_cost":3e-07,"supports_reasoning":true}},
			{"model_name":"two","model_info":{"input_cost_per_token":3e-06,"output_cost_per_token":1.5e-05,"cache_read_input_token_cost":4e-07,"supports_reasoning":null}},
			{"model_name":"unpriced","model_info":{"input_cost_per_token":0,"output_cost_per_token":0}}]}`,
	})
	wantPrices(t, mustDeclare(t, "base_url = '"+liteLLM.url+"/v1'"), "two [3,15,null,null] true", "unpriced [null,null,null,null] false")
}

func TestTheUserGoesBeforeTheEndpointAndThatBeforeThePriceList(t *testing.T) {
	const listed = `{"reasoning":true,"cost":{"input":1,"output":2,"cache_read":0.1,"cache_write":1.25},"limit":{"context":400,"input":272,"output":128},"modalities":{"input":["text"]}}`
	server := serveReplies(t, map[string]string{
		"/models": `{"data":[{"id":"models/bare"},{"id":"CASE"},{"id":"plan"},{"id":"unlisted"},{"id":"user","context_length":200},
			{"id":"stated","context_length":200,"pricing":{"prompt":"0.000005"},"supported_parameters":["tools"],"architecture":{"input_modalities":["image"]}}]}`,
		"/api.json": fmt.Sprintf(`{"other":{"models":{"unlisted":%[1]s}},"v":{"models":{"bare":%[1]s,"case":%[1]s,"plan":%[1]s,"stated":%[1]s,"user":%[1]s}}}`, listed),
	})
	set := mustDeclare(t, fmt.Sprintf(`base_url = '%[1]s'
		pricing_url = '%[1]s/api.json#v'
		model.plan = {input_price = 0, output_price = 0}
		model.user = {output_price = 12, cache_write_price = 7.5, reasoning = false, context_window = 9, images = true}`, server.url))
	wantPrices(t, set,
		"CASE [1,2,0.1,1.25] true",
		"models/bare [1,2,0.1,1.25] true",
		"plan [0,0,null,null] true",
		"stated [5,2,0.1,1.25] false",
		"unlisted [null,null,null,null] false",
		"user [1,12,0.1,7.5] false")

	for id, want := range map[string]string{
		"models/bare": "400 272 128 false ×1.67 price list",
		"stated":      "200 0 128 true ×4.17 upstream prices",
		"user":        "9 0 128 true ×10 configuration",
		"unlisted":    "0 0 0 true unknown ",
	} {
		route, err := set.Resolve(t.Context(), "e-"+id)
		m, cost := route.Model, modellist.CostOf(route.Model.Cost)
		if got := fmt.Sprintf("%d %d %d %t %s %s", m.ContextWindow, m.MaxInputTokens, m.MaxOutputTokens, m.Images, cost.Label, cost.Source); got != want || err != nil {
			t.Errorf("%s: %s, %v; want %s", id, got, err, want)
		}
		if m.Protocol != providers.ChatCompletions {
			t.Errorf("%s has the protocol %q", id, m.Protocol)
		}
	}
}

func TestAModelsPricesGoBeforeItsProviders(t *testing.T) {
	set := mustDeclare(t, `base_url = 'http://127.0.0.1:1'
		models = ['a', 'b']
		input_price = 1
		output_price = 2.5
		reasoning = true
		model.b = {output_price = 0, cache_read_price = 0.1, reasoning = false}`)
	wantPrices(t, set, "a [1,2.5,null,null] true", "b [1,0,0.1,null] false")
}

func TestBadPriceSettingsAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"model.m.cache_write_price = 1e9":             `model."m".cache_write_price must be`,
		"pricing_url = 'api.json#v'":                  "pricing_url must be an http",
		"pricing_url = 'http://127.0.0.1:1/api.json'": "the vendor's key",
	} {
		text := "base_url = 'http://127.0.0.1:1'\n" + keys
		if _, err := declare(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", keys, err, want)
		}
	}
}

func TestAKeyWrittenAsAVariableIsRefused(t *testing.T) {
	for key, refused := range map[string]bool{
		"${SECRET}": true, "sk-${SECRET}": true, "${SECRET:-x}": true, "$SECRET_2": true, "$my_api_key": true, "$(cat SECRET)": true,
		"{env:SECRET}": true, "os.environ/SECRET": true,
		"$ecret1": false, "pa$SWORD": false, "$2b$10$abc/DEF": false, "a{b}": false,
	} {
		for _, setting := range []string{"api_key = '%s'", "api_keys = ['sk-1', ' %s']"} {
			_, err := declare(t, "base_url = 'http://127.0.0.1:1'\n"+fmt.Sprintf(setting, key))
			if (err != nil) != refused || refused && (!strings.Contains(err.Error(), "api_key_file") || strings.Contains(err.Error(), "SECRET")) {
				t.Errorf("%s in %s: %v", key, setting, err)
			}
		}
	}
}

func TestNamedModelsAreKnownWithoutAnyRequest(t *testing.T) {
	server := serveReplies(t, nil)
	set := mustDeclare(t, fmt.Sprintf("base_url = '%[1]s'\npricing_url = '%[1]s#v'\nmodels = ['m']\ncontext_window = 9", server.url))
	known, _ := set.Entries[0].Known()
	if len(known) != 1 || known[0].Model.ContextWindow != 9 || known[0].Model.Protocol != providers.ChatCompletions || server.count("/") > 0 {
		t.Errorf("known = %+v, after %q", known, server.paths)
	}
}

func TestTheSavedListKeepsPricesAndReasoning(t *testing.T) {
	server := serveReplies(t, map[string]string{"/models": `{"data":[{"id":"m","pricing":{"prompt":"0","completion":"0.000002"},"supports_reasoning":true}]}`})
	set := mustDeclare(t, "base_url = '"+server.url+"'")
	wantPrices(t, set, "m [0,2,null,null] true")
	_ = set.Close() // it waits for the file

	restarted, err := (&catalog.Host{Log: slog.New(slog.DiscardHandler)}).Open(set.Config)
	if err != nil {
		t.Fatal(err)
	}
	defer restarted.Close()
	known, _ := restarted.Entries[0].Known()
	if len(known) != 1 || !known[0].Model.Reasoning || !reflect.DeepEqual(known[0].Model.Prices, providers.Prices{Input: new(0.0), Output: new(2.0)}) {
		t.Errorf("after a restart: %+v", known)
	}
}
