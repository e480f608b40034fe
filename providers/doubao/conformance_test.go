package doubao

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/providertest"
)

func TestConformance(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, route := range []string{routePrompt, routeBridge} {
		t.Run(route, func(t *testing.T) { runConformance(t, route) })
	}
}

func runConformance(t *testing.T, toolRoute string) {
	providertest.Run(t, func(t *testing.T, env providers.Env, url string) providertest.Subject {
		server := doubaosim.New(conformanceModel)
		t.Cleanup(server.Close)
		if err := privatefile.Write(filepath.Join(env.DataDir, "doubao-work/config.json"), []byte(server.Account().Config())); err != nil {
			t.Fatal(err)
		}
		set := Factory().Defaults().(*settings)
		set.BaseURL = url
		set.ToolRoute = toolRoute
		p, err := Factory().Open(env, set)
		if err != nil {
			t.Fatal(err)
		}
		return providertest.Subject{
			Provider: p,
			Upstream: server,
			TurnPath: doubaosim.CompletionPath,
			Begin: func(w http.ResponseWriter, r *http.Request) {
				server.Direct(func(turn *doubaosim.Turn) {
					turn.Say("It is")
					turn.Abort()
				})
				server.ServeHTTP(w, r)
			},
			Refusals: map[providers.ErrorKind][]http.HandlerFunc{
				providers.KindAuth: {
					doubaosim.ErrorReply(doubaosim.CodeLoginExpired, "login expired"),
					doubaosim.ErrorEvent(doubaosim.CodeLoginExpired, "login expired"),
				},
				providers.KindForbidden: {doubaosim.ErrorEvent(doubaosim.CodeVerify, "rate limited")},
				providers.KindRateLimit: {doubaosim.ErrorEvent(doubaosim.CodeThrottled, "slow down")},
				providers.KindServer:    {doubaosim.ErrorEvent(doubaosim.CodeBadParameter, "invalid param")},
			},
			Echo: func(message string) http.HandlerFunc {
				return doubaosim.ErrorReply(doubaosim.CodeBadParameter, message)
			},
			Secrets: func() []string { return []string{server.Account().Cookie, "FAKE-SESSION"} },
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
