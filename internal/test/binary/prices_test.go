package binary

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEveryDeclaredTypeTakesFactsFromThePriceList(t *testing.T) {
	t.Parallel()
	var downloads atomic.Int32
	list := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		if sent := fmt.Sprint(r.RequestURI, r.Header); strings.Contains(sent, "PRIVATE") {
			t.Errorf("the price list got %s", sent)
		}
		fmt.Fprint(w, `{"v":{"models":{"m":{"reasoning":true,"cost":{"input":3,"output":15,"cache_read":0.3},"limit":{"context":9000,"output":800}}}}}`)
	}))
	t.Cleanup(list.Close)

	for _, typ := range []string{"openai", "anthropic", "responses", "opencode"} {
		h := newHome(t)
		h.write(t, tomlFile, strings.Replace(listing("p", "m", "unlisted"), "openai", typ, 1)+
			"api_key = 'PRIVATE'\nheaders.X-Team = 'PRIVATE'\npricing_url = '"+list.URL+"/api.json#v'\n")
		downloads.Store(0)
		h.ok(t, "models")
		got := strings.Join(strings.Fields(h.ok(t, "--json", "p", "models")), "")
		wantText(t, got, `"maxOutputTokens":800,"contextWindowTokens":9000,"reasoning":true`)
		wantText(t, got, `"prices":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":null}`)
		wantText(t, got, `"prices":{"input":null,"output":null,"cacheRead":null,"cacheWrite":null}`)
		if n := downloads.Load(); n != 1 {
			t.Errorf("%s: two commands made %d downloads, want 1", typ, n)
		}
	}
}

func TestAPriceBelowZeroIsRefused(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	for _, setting := range []string{"input_price = -1", "output_price = nan", "model.m.cache_read_price = -0.1", "cache_write_price = '$3'"} {
		h.write(t, tomlFile, listing("p", "m")+setting)
		h.fails(t, "invalid_config", "config", "check")
	}
}

func TestModelsPointsToSetupUntilAProviderIsDeclared(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	_, advice, _ := h.cli(t, "models")
	wantText(t, advice, "x-adapter setup")
	h.write(t, tomlFile, listing("p", "m"))
	for _, command := range []string{"models", "trae models"} {
		_, advice, _ = h.cli(t, strings.Fields(command)...)
		if strings.Contains(advice, "No provider is set up") || (advice == "") != (command == "models") {
			t.Errorf("%s advises %q", command, advice)
		}
	}
}
