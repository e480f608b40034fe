package binary

import (
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

const twoModels = "models = ['m', 'other']\napi_key = 'FAKE-live'\n"

func TestOneModelsFaultSaysNothingAgainstItsProvider(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, twoModels)
	for _, tt := range []struct {
		sent, got int
		fields    string
	}{
		{404, 502, `"message":"It does not exist","code":"model_not_found"`},
		{404, 502, `"type":"not_found_error","message":"model: m"`},
		{404, 502, `"message":"'m' was retired"`},
		{404, 502, `"message":"No endpoints found that support tool use"`},
		{404, 502, `"message":"Nothing is here","code":"DeploymentNotFound"`},
		{404, 502, `"message":"该模型已下线"`},
		{503, 502, `"message":"No available channel for model m"`},
		{403, 403, `"message":"This project does not have access to the model"`},
		{429, 429, `"message":"Rate limit reached for m."`},
	} {
		t.Log(tt.fields)
		m.on("chat/completions", answering(tt.sent, `{"error":{`+tt.fields+`}}`))
		m.chat(tt.got)
		m.wantState(catalog.NotChecked, "")
	}
}

func TestAWrongAddressAndTheOnlyModelsOutageAreTheProviders(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, namedModel+"api_key = 'FAKE-live'")
	m.on("chat/completions", answering(http.StatusNotFound, `{"error":{"message":"Invalid URL (POST /v1/models/chat/completions)"}}`))
	m.chat(http.StatusBadGateway)
	m.wantState(catalog.Failing, catalog.ByGeneration, "HTTP 404", "check base_url")
	m.on("chat/completions", answering(http.StatusServiceUnavailable, `{"error":{"message":"Loading model"}}`))
	m.chat(http.StatusBadGateway)
	m.wantState(catalog.Failing, catalog.ByGeneration, "HTTP 503")
}

func TestABare404IsTheProvidersOnlyForTheModelThatLastAnswered(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, twoModels)
	askOther := func(want int) {
		t.Helper()
		if status, reply := m.post("/v1/chat/completions", `{"model":"moody-other","messages":[{"role":"user","content":"hi"}]}`); status != want {
			t.Fatalf("status %d, want %d: %s", status, want, reply)
		}
	}
	askOther(http.StatusOK)
	until(t, "the reply is logged", func() bool { return strings.Contains(m.ok(t, "logs"), "request_completed") })
	m.on("chat/completions", http.NotFound)
	m.chat(http.StatusBadGateway)
	m.wantState(catalog.Ready, catalog.ByGeneration)
	askOther(http.StatusBadGateway)
	until(t, "the provider is failing", func() bool { return m.providerStatus().State.Verdict == catalog.Failing })
}

func TestAReplyThatRunsTooLongSaysNothingAgainstItsProvider(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, twoModels+"max_duration = '200ms'")
	endlessReply, _ := endless("data: {\"choices\":[{\"delta\":{\"content\":\"more\"}}]}\n\n")
	m.on("chat/completions", endlessReply)
	m.chat(http.StatusGatewayTimeout)
	m.wantState(catalog.NotChecked, "")
}

func TestAModelOutsideTheTraePlanLeavesTheRealmReady(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	g := w.serve()
	g.answers(traesim.SG)
	reply, _ := g.chatAgainst(t, w.eventError(1005))
	reply.want(t, http.StatusForbidden, "upstream_sse_error")
	until(t, "the refusal is logged", func() bool { return strings.Contains(g.home.ok(t, "logs"), "upstream_sse_error") })
	g.wantVerdicts("global ready, cn not_signed_in")
}
