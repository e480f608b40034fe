package openai_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/openai"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// declare opens [providers.e] with the given keys, beside a file named key.
func declare(t *testing.T, keys string) (*catalog.Set, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"config.toml": "[providers.e]\ntype = 'openai'\n" + keys, "key": "\uFEFFsk-from-file\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{"X_ADAPTER_DATA_DIR": dir}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return env[name] }, Factories: []providers.Factory{openai.Factory()}})
	if err != nil {
		t.Fatal(err)
	}
	set, err := (&catalog.Host{Log: slog.New(slog.DiscardHandler)}).Open(cfg)
	if err == nil {
		t.Cleanup(func() { _ = set.Close() })
	}
	return set, err
}

func mustDeclare(t *testing.T, keys string) *catalog.Set {
	t.Helper()
	set, err := declare(t, keys)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestCatalogTakesEachServersLimitsAndThenTheUsers(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":[{"id":"vllm","max_model_len":4096}, {"id":"odd","meta":"x"}, 7, {"id":"vllm"}, {"id":"own","context_length":1},
			{"id":"router","context_length":200000,"top_provider":{"max_completion_tokens":8000},"architecture":{"input_modalities":["text"]}}]}`)
	})
	var got []string
	set := mustDeclare(t, "base_url = '"+url+"'\n[providers.e.model.own]\ncontext_window = 9\nimages = false")
	for _, route := range set.List(t.Context(), catalog.ListOptions{}).Routes {
		got = append(got, fmt.Sprint(route.ID, route.Inputs(), route.Model.ContextWindow, route.Model.MaxOutputTokens))
	}
	if want := "e-odd[text image] 0 0, e-own[text] 9 0, e-router[text] 200000 8000, e-vllm[text image] 4096 0"; strings.Join(got, ", ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), want)
	}
}

func TestBaseURLAndKeyAsPeoplePasteThem(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `[{"id":%q}]`, r.URL.RequestURI()+" "+r.Header.Get("Authorization")+" "+r.Header.Get("X-Team"))
	})
	for suffix, want := range map[string]string{"/v1": "/v1/models", "/v1//": "/v1/models", "/v1/chat/completions": "/v1/models", "/v1/?v=2": "/v1/models?v=2"} {
		set := mustDeclare(t, "base_url = '"+url+suffix+"'\napi_key_file = 'key'\nheaders = {X-Team = 'a'}")
		if _, err := set.Resolve(t.Context(), "e-"+want+" Bearer sk-from-file a"); err != nil {
			t.Errorf("%s: %v", suffix, err)
		}
	}
}

func TestConfiguredModelsAskNothing(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the endpoint was asked") })
	if _, err := mustDeclare(t, "base_url = '"+url+"'\nmodels = ['a']").Resolve(t.Context(), "e-a"); err != nil {
		t.Error(err)
	}
}

func TestCatalogFailuresNameTheSettingAndHideTheKey(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"check api_key": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, `{"error":{"message":"bad key `+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")+`"}}`, http.StatusUnauthorized)
		},
		"usually ends in /v1":        http.NotFound,
		"other than a model list":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"lists no models":            func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":null}`) },
		"redirects are not followed": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
	} {
		_, err := mustDeclare(t, "base_url = '"+serve(t, handler)+"'\napi_key = 'sk-SECRET'").Resolve(t.Context(), "e-a")
		if err == nil {
			t.Fatalf("%s: no error", want)
		}
		if got := providers.AsError(err).Explain(); !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadSettingsAreRefusedAtOpen(t *testing.T) {
	const url = "base_url = 'http://127.0.0.1:1'\n"
	for keys, want := range map[string]string{
		"":                              "base_url must be",
		"base_url = 'localhost:11434'":  "base_url must be",
		url + "api_key = 'Bearer sk-1'": "give the key alone",
		url + "api_key_file = 'absent'": "api_key_file",
		url + "api_key = 'a'\napi_key_file='key'": "keep one",
		url + `headers = {X = "a\nb"}`:            "not a valid HTTP header",
	} {
		if _, err := declare(t, keys); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.toml: [providers.e]") {
			t.Errorf("%q: %v, want %s", keys, err, want)
		}
	}
}

func TestCostsComeFromTheUserThenARatioThenPrices(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":[
			{"id":"a","pricing":{"prompt":"0.00000015","completion":"0.0000005"}},
			{"id":"b","pricing":{"prompt":"0","completion":"0"}},
			{"id":"c","pricing":{"prompt":"0.000000001","completion":"0"}},
			{"id":"d","pricing":{"prompt":"-1","completion":"-1"}},
			{"id":"e","pricing":{"prompt":"0"}},
			{"id":"f","model_ratio":2.5,"pricing":{"prompt":"0","completion":"0"}},
			{"id":"g","multiplier":9},
			{"id":"h:free"}]}`)
	})
	var got []string
	for _, route := range mustDeclare(t, "base_url = '"+address+"'\nmodel.g.cost_multiplier = 0").List(t.Context(), catalog.ListOptions{}).Routes {
		cost := modellist.CostOf(route.Model.Cost)
		got = append(got, strings.TrimSpace(cost.Label+" "+cost.Source))
	}
	want := []string{"×0.42 upstream prices", "free upstream prices", "×0.01 upstream prices", "unknown", "unknown", "×2.5 upstream ratio", "free configuration", "unknown"}
	if !slices.Equal(got, want) {
		t.Errorf("costs = %q, want %q", got, want)
	}
}

func TestValidateAsksForTheListEvenWhenModelsAreConfigured(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Authorization") {
		case "Bearer good":
			fmt.Fprint(w, `{"data":[]}`)
		case "Bearer listless":
			http.NotFound(w, r)
		case "Bearer page":
			fmt.Fprint(w, "<html>")
		case "Bearer masked":
			fmt.Fprint(w, `{"error":{"message":"Invalid API key"}}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	set := mustDeclare(t, "base_url = '"+address+"'\nmodels = ['m']\napi_keys = ['good', 'bad', 'listless', 'page', 'masked']")
	for key, want := range []providers.ErrorKind{"", providers.KindAuth, providers.KindUnsupported, providers.KindServer, providers.KindAuth} {
		var got providers.ErrorKind
		if err := set.Entries[0].Provider.(providers.Validator).Validate(t.Context(), key); err != nil {
			got = providers.AsError(err).Kind
		}
		if got != want {
			t.Errorf("key %d: kind %q, want %q", key, got, want)
		}
	}
}
