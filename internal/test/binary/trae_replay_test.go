package binary

import (
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

var (
	traeMetadata = traesim.Event("metadata", `{"session_id":"s"}`)
	traeOutput   = traesim.Event("output", `{"response":"half"}`)
)

type sentChat struct {
	Function string `json:"function"`
	Model    string `json:"config_name"`
}

// chatAgainst sends one request to a Trae that has these replies ready, and returns
// the function of each attempt.
func (g *traeGateway) chatAgainst(t *testing.T, replies ...http.HandlerFunc) (reply gatewayReply, functions []string) {
	t.Helper()
	before := len(g.trae.Requests(traesim.ChatPath))
	g.trae.Inject(traesim.ChatPath, replies...)
	reply = g.chat(t.Context(), traesim.SG)
	for _, req := range g.trae.Requests(traesim.ChatPath)[before:] {
		sent := parse[sentChat](t, string(req.Body))
		if functions = append(functions, sent.Function); sent.Model != "Sample-Pro" {
			t.Errorf("an attempt named the model %s", sent.Model)
		}
	}
	return reply, functions
}

// wantStayedInSG checks that no failure led to another region, or to the realm that is signed in too.
func (w *traeFixture) wantStayedInSG() {
	w.t.Helper()
	w.wantHosts(traesim.ChatPath, traesim.SG.DataHost())
	for _, req := range w.trae.Requests("") {
		if req.Host != traesim.SG.DataHost() && req.Host != traesim.SG.AccountHost() {
			w.t.Errorf("a request went to %s%s", req.Host, req.Path)
		}
	}
}

func TestWhatTraeMayBeChargingForIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG, traesim.CN)
	g := w.serve()
	for _, tt := range []struct {
		name   string
		reply  http.HandlerFunc
		status int
		code   string
	}{
		{"429", w.dataError(429, 4011), 429, "upstream_http_error"},
		{"500", w.dataError(500, 3003), 502, "upstream_http_error"},
		{"503", sim.Status(503, "", "Retry-After", "0"), 502, "upstream_http_error"},
		{"redirect", sim.Status(307, "", "Location", "https://"+traesim.US.DataHost()+traesim.ChatPath), 502, "upstream_http_error"},
		{"reset", sim.Cut(), 502, "provider_request_failed"},
		{"lost connection", w.severed, 502, "provider_request_failed"},
		{"stream without its end", sim.Stream(traeMetadata, traeOutput), 502, "upstream_stream_truncated"},
		{"quota in the stream", w.eventError(4008), 429, "upstream_sse_error"},
		{"1001 as the first event", w.eventError(1001), 401, "trae_auth_rejected"},
		{"1001 after content", w.eventError(1001, traeMetadata, traeOutput), 401, "trae_auth_rejected"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			g.chat(t.Context(), traesim.SG).want(t, http.StatusOK, "") // a used connection tempts a transport to resend
			reply, attempts := g.chatAgainst(t, tt.reply)
			if reply.want(t, tt.status, tt.code); len(attempts) != 1 {
				t.Errorf("sent %d times", len(attempts))
			}
		})
	}
	w.wantSent(traesim.ExchangePath, 0)
	w.wantStayedInSG()
}

func TestAnErrorInAStartedStreamIsFinalInEachProtocol(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	g := w.serve()
	for i, path := range []string{"/v1/chat/completions", "/v1/responses", "/v1/messages"} {
		w.trae.Inject(traesim.ChatPath, w.eventError(1001, traeOutput))
		g.send(t.Context(), http.MethodPost, path, traeRequest(traesim.SG, `,"max_tokens":99,"stream":true`)).want(t, http.StatusOK, "trae_auth_rejected")
		w.wantSent(traesim.ChatPath, i+1)
	}
	w.wantSent(traesim.ExchangePath, 0)
}

func TestARefusedTokenIsRenewedAndTheRequestReplayedOnce(t *testing.T) {
	t.Parallel()
	type failure struct{ status, code int }
	refused := failure{401, 1001}
	forbidden := failure{403, 1001}
	for _, tt := range []struct {
		name     string
		failures []failure
		attempts int
		status   int
		code     string
	}{
		{"401", []failure{refused}, 2, 200, ""},
		{"403", []failure{forbidden}, 2, 200, ""},
		{"401 twice", []failure{refused, refused}, 2, 401, "trae_auth_rejected"},
		{"403 twice", []failure{forbidden, forbidden}, 2, 401, "trae_auth_rejected"},
		{"401 then 500", []failure{refused, {500, 3003}}, 2, 502, "upstream_http_error"},
		{"401 for two functions", []failure{refused, {400, 4023}, refused}, 3, 401, "trae_auth_rejected"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := signedInFixture(t, traesim.SG, traesim.CN)
			var replies []http.HandlerFunc
			for _, f := range tt.failures {
				replies = append(replies, w.dataError(f.status, f.code))
			}
			reply, attempts := w.serve().chatAgainst(t, replies...)
			if reply.want(t, tt.status, tt.code); len(attempts) != tt.attempts || attempts[0] != attempts[1] {
				t.Errorf("tried %q, want %d attempts with the first repeated", attempts, tt.attempts)
			}
			w.wantExchanges(traesim.SG, 1)
			w.wantStayedInSG()
		})
	}
}

func TestATokenThatWasRenewedForARequestIsNotRenewedAgain(t *testing.T) {
	t.Parallel()
	for name, listIsCached := range map[string]bool{"renewed for the chat": true, "renewed for its model list": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := signedInFixture(t, traesim.SG).with("X_ADAPTER_TRAE_MODEL_CACHE_TTL_MS=3600000")
			if listIsCached {
				w.run("models").succeeds()
			}
			expiry := regexp.MustCompile(`"expiresAt": \d+`)
			w.home.write(t, authFile(traesim.SG), expiry.ReplaceAllString(w.home.read(t, authFile(traesim.SG)), `"expiresAt": 1000000000000`))
			g := w.serve()
			for range 2 { // the second request meets the pause
				w.trae.Inject(traesim.ChatPath, w.dataError(401, 1001))
				g.chat(t.Context(), traesim.SG).want(t, http.StatusUnauthorized, "trae_auth_rejected")
				w.wantExchanges(traesim.SG, 1)
			}
			g.answers(traesim.SG)
		})
	}
}

func TestOnceANewTokenIsRefusedNoProcessRenewsUnasked(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	g := w.serve()
	refused := w.dataError(401, 1001)
	g.chatAgainst(t, refused, refused)
	w.wantExchanges(traesim.SG, 1)

	reply, attempts := g.chatAgainst(t, refused)
	if reply.want(t, http.StatusUnauthorized, "trae_auth_rejected"); len(attempts) != 1 {
		t.Errorf("sent %d times", len(attempts))
	}
	w.trae.Inject(traesim.BatchCatalogPath, refused)
	wantText(t, w.run("trae", "models", "refresh").succeeds(), "a renewal did not help")
	w.wantExchanges(traesim.SG, 1)

	w.refresh(traesim.SG).succeeds()
	w.wantExchanges(traesim.SG, 2)
	g.answers(traesim.SG)
}

func TestAnotherFunctionIsTriedOnlyForAMismatch(t *testing.T) {
	t.Parallel()
	w, model := signedInFixture(t, traesim.SG, traesim.CN), traesim.DefaultModels()[0]
	model.Functions = []string{"chat_v3", "solo_agent", "solo_agent_lite"}
	w.trae.SetModels(model, traesim.DefaultModels()[1])
	g := w.serve()
	check := func(name string, attempts, status int, code string, replies ...http.HandlerFunc) {
		t.Run(name, func(t *testing.T) {
			reply, tried := g.chatAgainst(t, replies...)
			if reply.want(t, status, code); !slices.Equal(tried, model.Functions[:attempts]) {
				t.Errorf("tried %q, want %q", tried, model.Functions[:attempts])
			}
		})
	}
	check("under 400", 2, 200, "", traesim.ErrorStatus(400, 4001, "param is invalid"))
	check("in an event", 2, 200, "", traesim.ErrorEvent(4023, ""))
	check("after progress", 2, 200, "", w.eventError(4001, traeMetadata))
	const unknown = "the model is unknown"
	mismatch := traesim.ErrorEvent(4001, unknown)
	check("the last one works", 3, 200, "", mismatch, traesim.ErrorStatus(400, 4023, unknown))
	check("none works", 3, 400, "trae_function_mismatch", mismatch, mismatch, mismatch)
	check("the next is rate-limited", 2, 429, "upstream_http_error", mismatch, w.dataError(429, 4011))
	check("another code", 1, 502, "upstream_sse_error", traesim.ErrorEvent(2001, "function is not configured"))
	check("another status", 1, 400, "upstream_http_error", traesim.ErrorStatus(500, 4001, unknown))
	check("after content", 1, 400, "upstream_stream_failed", w.eventError(4001, traeMetadata, traeOutput))
	w.wantSent(traesim.ExchangePath, 0)
	w.wantStayedInSG()
}

func TestARefusedModelListIsRepeatedOnceAfterARefresh(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG).with("X_ADAPTER_TRAE_MODEL_CACHE_TTL_MS=0")
	w.trae.ExpireAccessToken(traesim.SG)
	wantText(t, w.run("models").succeeds(), "trae-global-Sample-Pro")
	w.wantExchanges(traesim.SG, 1)

	w.trae.Inject(traesim.BatchCatalogPath, w.dataError(401, 1001), w.dataError(403, 1001))
	wantText(t, w.serve().get("/v1/providers"), "trae_auth_rejected")
	w.wantExchanges(traesim.SG, 2)
	w.wantSent(traesim.BatchCatalogPath, 4)
	w.wantSent(traesim.FunctionCatalogPath, 0)
}
