package anthropic

import (
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/providertest"
)

func TestConformance(t *testing.T) {
	const key = "sk-ant-FAKE-conformance-key"
	providertest.Run(t, func(t *testing.T, env providers.Env, url string) providertest.Subject {
		set := Factory().Defaults().(*settings)
		set.BaseURL, set.APIKey = url, key
		p, err := Factory().Open(env, set)
		if err != nil {
			t.Fatal(err)
		}
		start := anthropicsim.Event("message_start", `"message":{"usage":{"input_tokens":1}}`)
		block := anthropicsim.Block(0, `{"type":"text","text":""}`, `{"type":"text_delta","text":"It is"}`)
		return providertest.Subject{
			Provider: p,
			Upstream: anthropicsim.New(conformanceModel, key),
			TurnPath: anthropicsim.MessagesPath,
			Begin:    sim.Stream(append([]string{start}, block...)...),
			Refusals: map[providers.ErrorKind][]http.HandlerFunc{
				providers.KindAuth:       {anthropicsim.ErrorStatus(401, "authentication_error", "invalid x-api-key")},
				providers.KindBadRequest: {anthropicsim.ErrorStatus(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum")},
				providers.KindNotFound:   {anthropicsim.ErrorStatus(404, "not_found_error", "model: claude-2")},
				providers.KindQuota:      {anthropicsim.ErrorStatus(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")},
				providers.KindRateLimit: {
					anthropicsim.ErrorStatus(429, "rate_limit_error", "This request would exceed the rate limit for your organization", "Retry-After", "2"),
				},
				providers.KindServer: {
					anthropicsim.ErrorStatus(529, "overloaded_error", "Overloaded"),
					sim.Stream(start, anthropicsim.ErrorEvent("overloaded_error", "Overloaded")),
				},
			},
			Echo: func(message string) http.HandlerFunc {
				return anthropicsim.ErrorStatus(401, "authentication_error", message)
			},
			Secrets: func() []string { return []string{key} },
		}
	})
}

// conformanceModel calls the suite's tool when that is on offer.
func conformanceModel(c sim.Conversation) sim.Reply {
	if c.Offers("weather") {
		return sim.RoundTrip("weather", `{"city":"北京"}`)(c)
	}
	return sim.Reply{Text: "It is raining."}
}
