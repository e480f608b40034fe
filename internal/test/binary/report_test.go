package binary

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/ledger"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

func TestUsageCountsWhatTheGatewayLogged(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	upstream := httptest.NewServer(openaisim.New(func(sim.Conversation) sim.Reply {
		return sim.Reply{Text: "hi", Usage: sim.Usage{Input: 30, Cached: 20, Output: 4}}
	}, "FAKE-key"))
	defer upstream.Close()
	if err := h.Declare("sim", upstream.URL+"/v1", "FAKE-key"); err != nil {
		t.Fatal(err)
	}
	running := h.start(t)
	for _, model := range []string{"sim-sim-model", "sim-sim-model", "sim-absent"} {
		body := `{"model":"` + model + `","messages":[{"role":"user","content":"hello"}]}`
		resp, err := http.Post(running.URL+"/v1/chat/completions", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
	}
	h.ok(t, "stop")

	want := ledger.Counts{Requests: 3, Errors: 1, InputTokens: 60, CachedTokens: 40, OutputTokens: 8, CostUnknown: 2}
	for _, settings := range []string{"", "[log]\nrequests = false", "[log"} {
		h.write(t, ".x-adapter/config.toml", settings)
		report := parse[ledger.Report](t, h.ok(t, "usage", "--since", "7d"))
		if report.Total.Counts != want {
			t.Errorf("with %q, the total is %+v", settings, report.Total)
		}
		wantText(t, strings.Join(report.Notes, "\n"), "reaches back only to")
	}
	h.fails(t, "invalid_usage", "usage", "--since", "7")
}
