package responses

import (
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/responsessim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/providertest"
)

func TestConformance(t *testing.T) {
	const key = "sk-FAKE-conformance-key"
	failed := func(code, message string) http.HandlerFunc {
		return sim.Stream(`data: {"type":"response.failed","response":{"status":"failed","error":{"code":"` + code + `","message":"` + message + `"}}}` + "\n\n")
	}
	providertest.Run(t, func(t *testing.T, env providers.Env, url string) providertest.Subject {
		set := Factory().Defaults().(*endpoint.Settings)
		set.BaseURL = url + "/v1"
		set.APIKey = key
		p, err := Factory().Open(env, set)
		if err != nil {
			t.Fatal(err)
		}
		return providertest.Subject{
			Provider: p,
			Upstream: responsessim.New(conformanceModel, key),
			TurnPath: responsessim.ResponsesPath,
			Begin:    sim.Stream(`data: {"type":"response.output_text.delta","item_id":"msg_1","output_index":0,"delta":"It is"}` + "\n\n"),
			Refusals: map[providers.ErrorKind][]http.HandlerFunc{
				providers.KindAuth:       {openaisim.ErrorStatus(401, "invalid_api_key", "Incorrect API key provided")},
				providers.KindBadRequest: {failed("context_length_exceeded", "Your input exceeds the context window of this model.")},
				providers.KindNotFound:   {openaisim.ErrorStatus(404, "model_not_found", "The model does not exist")},
				providers.KindRateLimit:  {failed("rate_limit_exceeded", "Rate limit reached. Please try again in 2s.")},
				providers.KindQuota: {
					sim.Stream("event: error\n" + `data: {"type":"error","error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}` + "\n\n"),
					sim.Stream(`data: {"type":"error","code":"insufficient_quota","message":"You exceeded your current quota"}` + "\n\n"),
				},
				providers.KindServer: {sim.Status(502, "<html><h1>502 Bad Gateway</h1></html>"), failed("server_error", "An error occurred")},
			},
			Echo:    func(message string) http.HandlerFunc { return openaisim.ErrorStatus(401, "invalid_api_key", message) },
			Secrets: func() []string { return []string{key} },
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
