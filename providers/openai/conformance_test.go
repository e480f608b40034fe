package openai

import (
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/providertest"
)

func TestConformance(t *testing.T) {
	const key = "sk-FAKE-conformance-key"
	providertest.Run(t, func(t *testing.T, env providers.Env, url string) providertest.Subject {
		set := Factory().Defaults().(*endpoint.Settings)
		set.BaseURL, set.APIKey = url+"/v1", key
		set.QuotaPath, set.CheckInPath = "quota", "checkin"
		set.TasksPath, set.TaskClaimPath, set.TaskStatusPath = "tasks", "tasks/{taskId}/claim", "tasks/{taskId}"
		relay := http.NewServeMux()
		relay.Handle("/", openaisim.New(conformanceModel, key))
		relay.Handle("GET /v1/quota", sim.Status(200, `{"remaining":12}`))
		relay.Handle("POST /v1/checkin", sim.Status(200, `{"success":true,"credits":5}`))
		relay.Handle("GET /v1/tasks", sim.Status(200, `[{"id":"daily","title":"Say hello"}]`))
		relay.Handle("POST /v1/tasks/daily/claim", sim.Status(200, `{"success":true}`))
		relay.Handle("GET /v1/tasks/daily", sim.Status(200, `{"done":true}`))
		p, err := Factory().Open(env, set)
		if err != nil {
			t.Fatal(err)
		}
		return providertest.Subject{
			Provider: p,
			Upstream: relay,
			TurnPath: openaisim.ChatPath,
			Begin:    sim.Stream(`data: {"choices":[{"index":0,"delta":{"content":"It is"}}]}` + "\n\n"),
			Refusals: map[providers.ErrorKind][]http.HandlerFunc{
				providers.KindAuth:       {openaisim.ErrorStatus(401, "invalid_api_key", "Incorrect API key provided")},
				providers.KindBadRequest: {openaisim.ErrorStatus(400, "context_length_exceeded", "This model's maximum context length is 8192 tokens")},
				providers.KindNotFound:   {openaisim.ErrorStatus(404, "model_not_found", "The model does not exist")},
				providers.KindRateLimit:  {openaisim.ErrorStatus(429, "rate_limit_exceeded", "Rate limit reached", "Retry-After", "2")},
				providers.KindQuota: {
					openaisim.ErrorStatus(429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."),
					openaisim.ErrorStatus(402, "invalid_request_error", "Insufficient Balance"),
				},
				providers.KindServer: {sim.Status(502, "<html><h1>502 Bad Gateway</h1></html>")},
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
