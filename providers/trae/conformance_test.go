package trae

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/providertest"
)

func TestConformance(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	providertest.Run(t, func(t *testing.T, env providers.Env, _ string) providertest.Subject {
		server := traesim.New(conformanceModel)
		p, err := Factory().Open(env, Factory().Defaults())
		if err != nil {
			t.Fatal(err)
		}
		hosts := http.NewServeMux()
		for host, handler := range server.Hosts() {
			hosts.Handle(host+"/", handler)
		}
		// The suite's upstream is not served yet, so signing in goes by another way.
		importer := openIn(t, env.DataDir, &http.Client{Transport: stub(func(req *http.Request) (*http.Response, error) {
			reply := httptest.NewRecorder()
			hosts.ServeHTTP(reply, req)
			return reply.Result(), nil
		})})
		signIn(t, importer, server, traesim.NewAccount(traesim.SG))
		signIn(t, importer, server, traesim.NewAccount(traesim.CN))
		return providertest.Subject{
			Provider: p,
			Upstream: hosts,
			TurnPath: traesim.ChatPath,
			Begin:    sim.Stream(traesim.Event("output", `{"response":"It is"}`)),
			Refusals: map[providers.ErrorKind][]http.HandlerFunc{
				providers.KindAuth:       {traesim.ErrorStatus(401, 1001, "authentication failed"), traesim.ErrorEvent(1001, "authentication failed")},
				providers.KindBadRequest: {traesim.ErrorStatus(400, 4001, "param is invalid"), traesim.ErrorEvent(4023, "the model is unknown")},
				providers.KindForbidden:  {traesim.ErrorEvent(1005, "")},
				providers.KindQuota:      {traesim.ErrorEvent(4008, "Your requests have exceeded the quota")},
				providers.KindRateLimit:  {traesim.ErrorStatus(429, 4011, "slow down")},
				providers.KindServer:     {sim.Status(502, "<html><h1>502 Bad Gateway</h1></html>")},
			},
			Echo:    func(message string) http.HandlerFunc { return traesim.ErrorStatus(401, 1001, message) },
			Secrets: server.Secrets,
		}
	})
}

// conformanceModel calls the suite's tool when that is on offer.
func conformanceModel(c sim.Conversation) sim.Reply {
	if c.Offers("weather") {
		return sim.RoundTrip("weather", `{"city":"北京"}`)(c)
	}
	return sim.Reply{Reasoning: "A look outside will do.", Text: "It is raining."}
}
