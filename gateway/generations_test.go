package gateway_test

import (
	"fmt"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

func TestGenerationsCountOnlyWhatTheProviderServedOrFailed(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	wantCounts := func(t *testing.T, successes, failures int) {
		t.Helper()
		wantIn(t, r.get("/metrics").body,
			fmt.Sprintf("x_adapter_generations_total{provider=\"p\",result=\"success\"} %d\n", successes),
			fmt.Sprintf("x_adapter_generations_total{provider=\"p\",result=\"error\"} %d\n", failures))
	}
	failure := func(kind providers.ErrorKind) *providers.Error {
		return &providers.Error{Kind: kind, Code: "own_code", Message: "it failed"}
	}
	wantCounts(t, 0, 0)

	p.play(says(text("ok"), finish))
	r.post(chatPath, hello(chatPath, "p-m", streamed)).wantOK(t)
	wantCounts(t, 1, 0)

	r.post(chatPath, "{")
	r.post(chatPath, hello(chatPath, "p-mistyped"))
	for _, kind := range []providers.ErrorKind{providers.KindBadRequest, providers.KindConflict} {
		p.play(fails(failure(kind)))
		r.post(chatPath, hello(chatPath, "p-m"))
	}
	wantCounts(t, 1, 0)

	blamed := []providers.ErrorKind{
		providers.KindAuth, providers.KindForbidden, providers.KindQuota, providers.KindRateLimit,
		providers.KindServer, providers.KindNetwork, providers.KindTimeout,
	}
	for i, kind := range blamed {
		p.play(fails(failure(kind)))
		r.post(chatPath, hello(chatPath, "p-m"))
		wantCounts(t, 1, i+1)
	}

	p.play(fails(failure(providers.KindServer), text("half")))
	r.post(chatPath, hello(chatPath, "p-m", streamed)).wantOK(t)
	wantCounts(t, 1, len(blamed)+1)
}
