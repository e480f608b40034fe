package gateway_test

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func listing(id string, models ...providers.Model) *fake {
	p := newFake(id)
	p.list = func(context.Context) ([]providers.Model, error) { return models, nil }
	return p
}

func signedOut(id string) *fake {
	p := newFake(id)
	p.list = func(context.Context) ([]providers.Model, error) {
		return nil, &providers.Error{Kind: providers.KindAuth, Code: "missing_credentials", Message: "signed out", Hint: "run: login"}
	}
	return p
}

func ids(t *testing.T, body, list, key string) (found []string) {
	t.Helper()
	for i := 0; at(t, body, list, i) != nil; i++ {
		found = append(found, at(t, body, list, i, key).(string))
	}
	return found
}

func TestModelListSpeaksEachDialect(t *testing.T) {
	r := start(t, "default_model = 'p-org/small'", listing("p",
		providers.Model{ID: "org/small", DisplayName: "Small", MaxInputTokens: 8000, Metadata: json.RawMessage(`{"realm":"cn","provider":"loses"}`)},
		providers.Model{ID: "big", DisplayName: "Big", ContextWindow: 1_000_000, MaxOutputTokens: 64_000, Images: true, ReasoningLevels: []string{"low"}},
	))
	for _, c := range []struct {
		headers []string
		path    []any
		want    any
	}{
		{nil, []any{"data", 0, "id"}, "p-big"},
		{nil, []any{"data", 0, "metadata", "context_window_tokens"}, 1e6},
		{nil, []any{"data", 1, "metadata", "context_window_tokens"}, 8000.0},
		{nil, []any{"data", 1, "metadata", "is_default"}, true},
		{nil, []any{"data", 1, "metadata", "realm"}, "cn"},
		{nil, []any{"data", 1, "metadata", "provider"}, "p"},
		{[]string{"User-Agent", "Codex_exec/1"}, []any{"models", 0, "display_name"}, "P Big"},
		{[]string{"User-Agent", "codex"}, []any{"models", 1, "context_window"}, 8000.0},
		{[]string{"User-Agent", "codex"}, []any{"models", 0, "input_modalities"}, []any{"text", "image"}},
		{[]string{"User-Agent", "codex"}, []any{"models", 0, "truncation_policy", "mode"}, "bytes"},
		{[]string{"User-Agent", "claude-cli/2"}, []any{"data", 0, "id"}, "claude-p-big[1m]"},
		{[]string{"User-Agent", "claude-cli/2"}, []any{"data", 1, "id"}, "claude-p-org/small"},
		{[]string{"User-Agent", "claude-cli/2"}, []any{"data", 0, "capabilities", "effort", "high", "supported"}, false},
		{[]string{"Anthropic-Version", "2023-06-01"}, []any{"last_id"}, "p-org/small"},
	} {
		if got := at(t, r.get("/v1/models", c.headers...).wantOK(t).body, c.path...); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v %v = %v, want %v", c.headers, c.path, got, c.want)
		}
	}
	for path, want := range map[string]string{"p-org/small": "p-org/small", "p-org%2Fsmall": "p-org/small", "claude-p-big[1m]": "p-big"} {
		if got := at(t, r.get("/v1/models/"+path).wantOK(t).body, "id"); got != want {
			t.Errorf("%s gave %v", path, got)
		}
	}
}

func TestCodexCatalogOffersOnlyWhatCodexCanUse(t *testing.T) {
	r := start(t, "", listing("p",
		providers.Model{ID: "a", Metadata: json.RawMessage(`{"upgrade":true}`)},
		providers.Model{ID: "b", ContextWindow: 200_000, Images: true, ReasoningLevels: []string{"low"}, DefaultReasoningLevel: "low"},
		providers.Model{ID: "c", ContextWindow: 4096, ReasoningLevels: []string{"none"}},
	))
	body := r.get("/v1/models?catalog=codex&client_version=1").wantOK(t).body
	for _, c := range []struct {
		model int
		field string
		want  any
	}{
		{0, "context_window", 128_000.0},
		{0, "default_reasoning_level", nil},
		{0, "upgrade", nil}, // to Codex, it is an object
		{1, "slug", "p-b"},
		{1, "description", "200k context, reasoning, images"},
		{1, "default_reasoning_level", "low"},
		{1, "visibility", "list"},
		{2, "visibility", "hide"},
		{2, "supported_reasoning_levels", []any{}},
	} {
		if got := at(t, body, "models", c.model, c.field); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s of model %d = %v, want %v", c.field, c.model, got, c.want)
		}
	}
}

func TestModelListByCost(t *testing.T) {
	priced := func(id string, multiplier float64) providers.Model {
		return providers.Model{ID: id, Cost: providers.Cost{Multiplier: &multiplier, Source: "a list"}}
	}
	retired := priced("retired", 0)
	retired.Unsupported = "it is retired"
	r := start(t, "", listing("p", providers.Model{ID: "a-free"}, priced("b", 2), priced("d", 0.42), priced("c", 0.42), priced("e", 0), retired))
	for query, want := range map[string][]string{
		"":                       {"p-a-free", "p-b", "p-c", "p-d", "p-e"},
		"sort=cost":              {"p-e", "p-c", "p-d", "p-b", "p-a-free"},
		"free":                   {"p-e"},
		"free=true&max_cost=5":   {"p-e"},
		"free=false&max_cost=.5": {"p-c", "p-d", "p-e"},
	} {
		if got := ids(t, r.get("/v1/models?"+query).wantOK(t).body, "data", "id"); !reflect.DeepEqual(got, want) {
			t.Errorf("?%s: %v, want %v", query, got, want)
		}
	}
	for _, query := range []string{"sort=name", "free=maybe", "max_cost=-1", "max_cost=NaN"} {
		r.get("/v1/models?"+query).wantError(t, http.StatusBadRequest, "invalid_query")
	}
	body := r.get("/v1/models").wantOK(t).body
	wantIn(t, body, `"cost":{"label":"unknown","multiplier":null}`)
	wantIn(t, body, `"cost":{"label":"×0.42","multiplier":0.42,"source":"a list"}`)
	wantIn(t, body, `"cost":{"label":"free","multiplier":0,"source":"a list"}`)
	r.post(chatPath, hello(chatPath, "p-retired")).wantError(t, http.StatusBadRequest, "unsupported_model")
}

func TestHidingAppliesAtOnceAndOnlyToLists(t *testing.T) {
	r := start(t, "", listing("p", providers.Model{ID: "a"}, providers.Model{ID: "b"}), newFake("q"))
	for file, want := range map[string][]string{
		"\uFEFF{\r\n\"model_visibility\":{\"hidden\":[\" P-A\"]}}": {"p-b", "q-m"},
		`{"provider_visibility":{"hidden":["p","q"]},"theme":1}`:   nil,
		`{"model_visibility":`: {"p-a", "p-b", "q-m"},
	} {
		r.write("config.json", file)
		if got := ids(t, r.get("/v1/models").wantOK(t).body, "data", "id"); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, want %v", file, got, want)
		}
		r.post(chatPath, hello(chatPath, "p-a")).wantOK(t)
		r.get("/v1/models/p-a").wantOK(t)
	}
	wantIn(t, r.log.String(), "config.json")
}

func TestResolving(t *testing.T) {
	r := start(t, `default_model = "p-b"
		[aliases]
		"claude-*" = "p-a"
		"claude-sonnet-*" = "p-b"
		"claude-sonnet-4.5" = "p-x-a"
		"p-*" = "p-a"`,
		listing("p", providers.Model{ID: "a"}, providers.Model{ID: "b"}), listing("p-x", providers.Model{ID: "a"}), listing("q", providers.Model{ID: "coder"}), signedOut("out"))
	for name, want := range map[string]string{
		"": "p-b", "p-x-a": "p-x-a", "p-gone": "p-a", "claude-p-b[1m]": "p-b",
		"claude-opus-5": "p-a", "claude-sonnet-5": "p-b", "claude-sonnet-4.5": "p-x-a",
	} {
		if got := at(t, r.post(messagesPath, hello(messagesPath, name)).wantOK(t).body, "model"); got != want {
			t.Errorf("%q went to %v, want %s", name, got, want)
		}
	}
	r.post(chatPath, hello(chatPath, " q-coder ")).wantOK(t)
	for _, name := range []string{"q-codr", "Q-CODER", "coder"} {
		got := r.post(chatPath, hello(chatPath, name))
		got.wantError(t, 404, "model_not_found")
		wantIn(t, got.body, "near matches: q-coder")
	}
	got := r.post(chatPath, hello(chatPath, "out-any", streamed))
	got.wantError(t, 401, "missing_credentials")
	wantIn(t, got.body, "run: login")
}

func TestNoProviderIs503WithEachReason(t *testing.T) {
	r := start(t, "", signedOut("out"))
	got := r.get("/v1/models")
	got.wantError(t, http.StatusServiceUnavailable, "all_providers_unavailable")
	if at(t, got.body, "providers", 0, "lastError", "code") != "missing_credentials" {
		t.Errorf("body = %s", got.body)
	}
	if status := r.get("/v1/providers").wantOK(t).body; at(t, status, "data", 0, "available") != false {
		t.Errorf("providers = %s", status)
	}
}

func TestASlowProviderDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := newFake("slow")
		slow.list = func(ctx context.Context) ([]providers.Model, error) { <-ctx.Done(); return nil, ctx.Err() }
		r, began := startInMemory(t, "", slow, newFake("p")), time.Now()
		r.post(chatPath, hello(chatPath, "p-m")).wantOK(t)
		r.post(chatPath, hello(chatPath, "nobody")).wantError(t, 404, "model_not_found")
		if took := time.Since(began); took != 0 {
			t.Errorf("requests waited %v", took)
		}
		for range 2 {
			if got := ids(t, r.get("/v1/models").wantOK(t).body, "data", "id"); !reflect.DeepEqual(got, []string{"p-m"}) {
				t.Errorf("models = %v", got)
			}
		}
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("two lists took %v, want one wait of 3s", took)
		}
	})
}

func TestAnthropicsListHasPagesAndTellsOfThinking(t *testing.T) {
	p := newFake("p")
	p.list = func(context.Context) ([]providers.Model, error) {
		return []providers.Model{{ID: "a", ReasoningLevels: []string{"high"}}, {ID: "b", Metadata: []byte(`{"thinking_type":"none"}`)}, {ID: "c"}}, nil
	}
	r := start(t, "", p)
	list := func(query string) answer { return r.get("/v1/models?"+query, "Anthropic-Version", "2023-06-01") }
	for _, path := range []string{"thinking.supported", "thinking.types.adaptive.supported", "thinking.types.enabled.supported", "effort.high.supported"} {
		wantAt(t, list("").body, "data.#.capabilities."+path, "[true,false,true]")
	}
	for query, want := range map[string]string{
		"limit=2":               `[["p-a","p-b"],true,"p-b"]`,
		"limit=2&after_id=p-b":  `[["p-c"],false,"p-c"]`,
		"after_id=p-c":          `[[],false,null]`,
		"limit=1&before_id=p-c": `[["p-b"],true,"p-b"]`,
		"limit=1000":            `[["p-a","p-b","p-c"],false,"p-c"]`,
	} {
		wantAt(t, list(query).body, "[data.#.id,has_more,last_id]", want)
	}
	for _, query := range []string{"limit=0", "limit=x", "after_id=x", "before_id=x"} {
		list(query).wantError(t, 400, "invalid_query")
	}
	wantAt(t, r.get("/v1/models?limit=1&after_id=claude-p-a", "User-Agent", "claude-cli").body, "data.#.id", `["claude-p-b"]`)
}
