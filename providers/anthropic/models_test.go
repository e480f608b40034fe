package anthropic

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/providers"
)

const goodKey = "sk-ant-FAKE-good"

// declare opens a provider whose base_url is the simulator's address and then suffix.
func declare(t *testing.T, suffix string, adjust func(*settings)) (*provider, *anthropicsim.Server) {
	t.Helper()
	api := anthropicsim.New(sim.Say("ok"), goodKey)
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	s := Factory().Defaults().(*settings)
	s.BaseURL, s.APIKeys = server.URL+suffix, []string{goodKey, "sk-ant-FAKE-dead"}
	adjust(s)
	p, err := open(providers.Env{ID: "mock", HTTP: server.Client(), Log: slog.New(slog.DiscardHandler)}, *s)
	if err != nil {
		t.Fatal(err)
	}
	return p.(*provider), api
}

func TestEachFormOfBaseURLListsEveryPage(t *testing.T) {
	for _, suffix := range []string{"", "/", "/v1", "/v1/", "/v1/messages", "/v1/messages?beta=true"} {
		p, _ := declare(t, suffix, func(*settings) {})
		catalog, err := p.Models(t.Context(), providers.CatalogQuery{})
		if err != nil || len(catalog.Models) != 2 {
			t.Fatalf("with %q: %+v, %v", suffix, catalog, err)
		}
		model := catalog.Models[0]
		if model.ContextWindow != anthropicsim.MaxInputTokens || model.MaxOutputTokens != anthropicsim.MaxOutputTokens ||
			!slices.Equal(model.ReasoningLevels, []string{"low", "medium", "high", "max"}) {
			t.Errorf("with %q, the first model is %+v", suffix, model)
		}
	}
}

func TestTheKeyCanBeABearerToken(t *testing.T) {
	p, api := declare(t, "", func(s *settings) { s.Auth = "bearer" })
	err := p.Validate(t.Context(), 0)
	if header := api.Requests("")[0].Header; err != nil || header.Get("X-Api-Key") != "" {
		t.Errorf("got %v with the headers %v", err, header)
	}
}

func TestValidateSpendsNoTokens(t *testing.T) {
	for name, c := range map[string]struct {
		key     int
		missing []string
		want    providers.ErrorKind
	}{
		"good key": {},
		"dead key": {key: 1, want: providers.KindAuth},
		"no list":  {missing: []string{anthropicsim.ModelsPath}},
		"no route": {missing: []string{anthropicsim.ModelsPath, anthropicsim.CountPath}, want: providers.KindUnsupported},
	} {
		t.Run(name, func(t *testing.T) {
			p, api := declare(t, "", func(s *settings) { s.Models = []string{anthropicsim.Model} })
			for _, path := range c.missing {
				api.Inject(path, http.NotFound)
			}
			var got providers.ErrorKind
			if err := p.Validate(t.Context(), c.key); err != nil {
				got = providers.AsError(err).Kind
			}
			if turns := len(api.Requests(anthropicsim.MessagesPath)); got != c.want || turns > 0 {
				t.Errorf("got %q after %d turns, want %q after none", got, turns, c.want)
			}
		})
	}
}
