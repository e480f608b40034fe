package trae

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	core "github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

func ids(catalog providers.Catalog) string {
	var all []string
	for _, model := range catalog.Models {
		all = append(all, model.ID)
	}
	return strings.Join(all, " ")
}

func newCache() *core.Cache { return &core.Cache{Log: slog.New(slog.DiscardHandler)} }

// cachedModels lists as a process does that has just started.
func cachedModels(t testing.TB, p *provider) (providers.Catalog, error) {
	return newCache().Models(t.Context(), p, providers.CatalogQuery{Realm: "global"})
}

func cachePath(p *provider) string {
	return filepath.Join(p.env.DataDir, "trae/cache/global", sampleCache)
}

func TestTheSampleCatalogGivesTheSampleCacheFile(t *testing.T) {
	p := signedIn(t, always(200, sample(t, "catalog.json")))
	catalog, err := cachedModels(t, p)
	if err != nil {
		t.Fatal(err)
	}
	times := regexp.MustCompile(`"(updatedAt|created)": \d+`)
	written, err := os.ReadFile(cachePath(p))
	if got, want := times.ReplaceAllString(string(written), "$1"), times.ReplaceAllString(sample(t, sampleCache), "$1"); got != want {
		t.Errorf("the cache file is\n%s\nwant\n%s\n%v", got, want, err)
	}
	if info, err := os.Stat(cachePath(p)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the cache file is not private: %v, %v", info, err)
	}

	got := catalog.Models[0]
	want := providers.Model{
		ID: "global-Sample-Pro", DisplayName: "Global Sample Pro", ConfigName: "Sample-Pro", ModelName: "Sample-Pro__dev",
		ContextWindow: 200000, MaxInputTokens: 168000, MaxOutputTokens: 32000, Images: true, Load: new(42.0),
		ReasoningLevels: []string{"low", "high", "xhigh"}, DefaultReasoningLevel: "high", Metadata: got.Metadata,
	}
	if !reflect.DeepEqual(got, want) || !strings.Contains(compact(sample(t, sampleCache)), `"metadata":`+string(got.Metadata)+"}") {
		t.Errorf("model = %+v\nwant %+v", got, want)
	}
	if catalog.FromCache || catalog.ValidFor != 0 {
		t.Errorf("FromCache = %v, ValidFor = %v", catalog.FromCache, catalog.ValidFor)
	}
}

func TestCatalogRows(t *testing.T) {
	for name, c := range map[string]struct{ row, later, want string }{
		"odd types": {
			row:  `"config_switch":"no","usage":7,"display_config":[],"model_detail_list":[3,{"max_tokens":"many"}]`,
			want: `"model_name":"m","display_name":"m","functions":["chat_v3"],"is_default":false,"hot":null`,
		},
		"a load of zero":    {row: `"display_config":{"hot_info":{"hot":0}}`, want: `"hot":0,"model_load":0,"model_load_percent":0`},
		"quota":             {row: `"quota":null,"display_config":{"quota_info":{"left": 12345678901234567890}}`, want: `"quota":{"left":12345678901234567890}`},
		"display name":      {row: `"display_name":" ","display_model_name":"Shown"`, want: `"display_name":"Shown"`},
		"no max detail":     {row: `"model_detail_list":[{"model_name":"m__max"},{"model_name":"m1"}]`, want: `"model_name":"m1"`},
		"a later dev name":  {row: `"model_name":"m1"`, later: `"model_name":"m__dev"`, want: `"model_name":"m__dev","display_name":"m","functions":["chat_v3","solo_agent"]`},
		"the first dev":     {row: `"model_name":"a__dev"`, later: `"model_name":"b__dev"`, want: `"model_name":"a__dev"`},
		"thinking off":      {row: `"reasoning_effort_config":{"support_thinking":false,"options":["high"]}`, want: `"supported_reasoning_levels":[]`},
		"levels on the row": {row: `"supported_reasoning_levels":["low",4],"default_reasoning_effort":"low"`, want: `["low"],"default_reasoning_level":"low"`},
		"levels in text": {
			row:  `"model_detail_list":[{"model_extra_config":"{\"reasoning_effort_options\":[\"high\"]}"}]`,
			want: `"supported_reasoning_levels":["high"]`,
		},
	} {
		later := ""
		if c.later != "" {
			later = `{"config_name":"m",` + c.later + `}`
		}
		reply := `{"code":0,"data":{"function_configs":[{"function":"solo_agent","config_info_list":[` + later + `]},
			{"function":"chat_v3","config_info_list":["odd",null,{"config_name":"m",` + c.row + `}]}]}}`
		catalog, err := globalModels(t, signedIn(t, always(200, reply)))
		if err != nil || ids(catalog) != "global-m" {
			t.Fatalf("%s: models %q, %v", name, ids(catalog), err)
		}
		if got := string(catalog.Models[0].Metadata); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s lacks %s", name, got, c.want)
		}
	}
}

func TestCacheLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		network := stub(func(*http.Request) (*http.Response, error) {
			if asked++; asked > 3 {
				return answer(401, "")
			}
			return answer(200, sample(t, "catalog.json"))
		})
		p := signedIn(t, network)
		cache := newCache()
		step := func(name string, cache *core.Cache, refresh, fromCache bool) providers.Catalog {
			t.Helper()
			before := asked
			got, err := cache.Models(t.Context(), p, providers.CatalogQuery{Realm: "global", Refresh: refresh})
			if err != nil || got.FromCache != fromCache || (asked == before) != fromCache {
				t.Fatalf("%s: FromCache = %v after %d requests, %v", name, got.FromCache, asked-before, err)
			}
			return got
		}
		fetched := step("cold", cache, false, false)
		time.Sleep(59 * time.Second)
		if read := step("another process", newCache(), false, true); !reflect.DeepEqual(read.Models, fetched.Models) {
			t.Errorf("the file gives %+v\nwant %+v", read.Models, fetched.Models)
		}
		write(t, cachePath(p), "{")
		step("from memory", cache, false, true)
		time.Sleep(time.Second)
		step("expired", cache, false, false)
		step("refresh", cache, true, false)
		time.Sleep(time.Minute)
		if _, err := cache.Models(t.Context(), p, providers.CatalogQuery{Realm: "global"}); err == nil {
			t.Error("a stale catalog was served in place of a failure")
		}
		_, _ = cache.Models(t.Context(), p, providers.CatalogQuery{Realm: "global", Refresh: true})
		if _, err := os.Stat(cachePath(p)); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("a refresh left the file: %v", err)
		}
	})
}

func TestCacheFilesOfTheNodeTool(t *testing.T) {
	const live = `{"function_configs":[{"function":"chat_v3","config_info_list":[{"config_name":"live"}]}]}`
	for name, c := range map[string]struct{ old, with, want string }{
		"as it is":         {"", "", "global-Sample-Pro global-sample-lite"},
		"a max variant":    {`"id":"global-Sample-Pro"`, `"id":"global-Sample-Pro-max"`, "global-sample-lite"},
		"another function": {`["solo_agent"]`, `["solo_coder"]`, "global-Sample-Pro"},
		"another realm":    {`"realm":"global"`, `"realm":"cn"`, "global-live"},
		"from the future":  {`"updatedAt":`, `"updatedAt":9`, "global-live"},
		"no models":        {`"models"`, `"other"`, "global-live"},
		"damaged":          {`]}`, ``, "global-live"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := signedIn(t, always(200, live))
				file := strings.Replace(compact(sample(t, sampleCache)), "1792051200000", fmt.Sprint(time.Now().UnixMilli()), 1)
				write(t, cachePath(p), strings.Replace(file, c.old, c.with, 1))
				if catalog, err := cachedModels(t, p); ids(catalog) != c.want {
					t.Errorf("models = %q, %v; want %q", ids(catalog), err, c.want)
				}
			})
		})
	}
}

func TestModelsAreServedWhenTheCacheCannotBeWritten(t *testing.T) {
	p := signedIn(t, always(200, sample(t, "catalog.json")))
	write(t, filepath.Join(p.env.DataDir, "trae/cache"), "a file in the way")
	if catalog, err := cachedModels(t, p); len(catalog.Models) != 2 {
		t.Errorf("models = %q, %v", ids(catalog), err)
	}
}

func TestCatalogRetriesThenAsksEachFunction(t *testing.T) {
	const second = time.Second
	for name, c := range map[string]struct {
		batch stub
		at    []time.Duration
	}{
		"unavailable":     {always(503, ""), []time.Duration{0, second / 2, 3 * second / 2}},
		"network":         {func(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }, []time.Duration{0, second / 2, 3 * second / 2}},
		"Retry-After":     {always(429, "", "Retry-After", "4"), []time.Duration{0, 4 * second, 8 * second}},
		"too long a wait": {always(429, "", "Retry-After", "31"), []time.Duration{0}},
		"not found":       {always(404, ""), []time.Duration{0}},
		"a code":          {always(200, `{"code":2001,"function_configs":[{"function":"chat_v3","config_info_list":[{"config_name":"x"}]}]}`), []time.Duration{0}},
		"no usable entry": {always(200, `{"function_configs":[]}`), []time.Duration{0}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var at []time.Duration
				start := time.Now()
				catalog, err := globalModels(t, signedIn(t, func(req *http.Request) (*http.Response, error) {
					if req.URL.Path == batchPath {
						at = append(at, time.Since(start))
						return c.batch(req)
					}
					if body, _ := io.ReadAll(req.Body); !strings.Contains(string(body), `"solo_agent"`) {
						return answer(400, "")
					}
					return answer(200, `{"data":{"config_info_list":[{"config_name":"m"}]}}`)
				}))
				if ids(catalog) != "global-m" || !slices.Equal(at, c.at) {
					t.Errorf("models = %q, %v; the batch was sent at %v, want %v", ids(catalog), err, at, c.at)
				}
			})
		})
	}
}

func TestCatalogFailuresAreNotCached(t *testing.T) {
	silent := func(req *http.Request) (*http.Response, error) {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	for _, c := range []struct {
		network  stub
		code     string
		requests int32
	}{
		{always(401, ""), "trae_auth_rejected", 2},
		{always(403, ""), "trae_auth_rejected", 2},
		{always(500, ""), "upstream_http_error", 15},
		{always(200, `{"code":2001,"message":"not configured"}`), "upstream_response_error", 5},
		{always(200, "<html>"), "upstream_invalid_response", 5},
		{always(200, "{}"), "trae_model_catalog_empty", 5},
		{silent, "provider_request_failed", 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			var requests atomic.Int32
			p := signedIn(t, renewing(func(req *http.Request) (*http.Response, error) { requests.Add(1); return c.network(req) }))
			cache := newCache()
			for range 2 {
				time.Sleep(traeaccount.RenewalPause)
				_, err := cache.Models(t.Context(), p, providers.CatalogQuery{Realm: "global"})
				if got, sent := asFailure(t, err).Code, requests.Swap(0); got != c.code || sent != c.requests {
					t.Errorf("%s after %d requests, want %s after %d", got, sent, c.code, c.requests)
				}
			}
		})
	}
}

func BenchmarkWarmCatalog(b *testing.B) {
	p := signedIn(b, always(200, sample(b, "catalog.json")))
	cache := newCache()
	for b.Loop() {
		if _, err := cache.Models(b.Context(), p, providers.CatalogQuery{Realm: "global"}); err != nil {
			b.Fatal(err)
		}
	}
}
