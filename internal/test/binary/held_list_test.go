package binary

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// The lists never answer again, so a chat that waited for one would fail.
func TestAChatAfterARestartDoesNotWaitForAListThatHangs(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	relay := openaisim.New(sim.Say(traeAnswer), "sk-held")
	server := httptest.NewServer(relay)
	t.Cleanup(server.Close)
	t.Cleanup(func() { w.home.cli(t, "stop") })
	w.home.write(t, tomlFile, fmt.Sprintf("[providers.trae]\nmodel_cache_ttl = '1ms'\nmodel_timeout = '1h'\n"+
		"[providers.relay]\ntype = 'openai'\nbase_url = '%s/v1'\napi_key = 'sk-held'\n", server.URL))
	chatWithBoth := func() {
		gateway := &traeGateway{traeFixture: w, url: w.home.start(t).URL}
		for _, model := range []string{"trae-global-Sample-Pro", "relay-" + openaisim.Model} {
			gateway.ask(model).want(t, http.StatusOK, "")
		}
	}
	chatWithBoth()
	w.home.ok(t, "stop")

	traeAsked, relayAsked := make(chan struct{}), make(chan struct{})
	hang := func(asked chan struct{}) http.HandlerFunc {
		return func(_ http.ResponseWriter, r *http.Request) {
			close(asked)
			<-r.Context().Done()
		}
	}
	w.trae.Inject(traesim.BatchCatalogPath, hang(traeAsked))
	relay.Inject(openaisim.ModelsPath, hang(relayAsked))
	chatWithBoth()
	for _, asked := range []chan struct{}{traeAsked, relayAsked} {
		select {
		case <-asked:
		case <-time.After(patience):
			t.Error("a list was not fetched behind its chat")
		}
	}
}
