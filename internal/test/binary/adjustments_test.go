package binary

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAnAdjustmentIsLearntShownAndForgotten(t *testing.T) {
	t.Parallel()
	var refusals atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `{"data":[{"id":"m.1"}]}`)
		case strings.Contains(string(body), `"store"`):
			refusals.Add(1)
			http.Error(w, `unknown field "store"`, http.StatusBadRequest)
		case strings.Contains(string(body), `"max_completion_tokens":9,"Route":{"only":["a"],"top":2}`):
			fmt.Fprint(w, `{"choices":[{"message":{"content":"accepted"},"finish_reason":"stop"}]}`)
		default:
			http.Error(w, string(body), http.StatusConflict)
		}
	}))
	t.Cleanup(server.Close)
	h := daemonHome(t)
	h.write(t, tomlFile, "[providers.g]\ntype = 'openai'\nbase_url = '"+server.URL+"'\nextra_body = { Route = { only = ['a'], top = 1 } }\n"+
		"[providers.g.model.'m.1']\nextra_body.Route.top = 2\n")
	running := h.start(t)
	send := func(wantRefusals int32) {
		t.Helper()
		resp, err := http.Post(running.URL+"/v1/chat/completions", "application/json", strings.NewReader(
			`{"model":"g-m.1","store":false,"max_completion_tokens":9,"messages":[{"role":"user","content":"hi"}]}`))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		wantText(t, string(body), "accepted")
		wantText(t, resp.Header.Get("X-Adapter-Dropped"), "field:store")
		if got := refusals.Load(); got != wantRefusals {
			t.Errorf("%d refusals, not %d", got, wantRefusals)
		}
	}
	send(1)
	h.ok(t, "reload")
	send(1)
	wantText(t, h.ok(t, "models", "--json"), `"adjustments"`, "field:store")
	report, _, _ := h.cli(t, "doctor")
	wantText(t, report, "m.1 has learnt field:store")
	h.ok(t, "config", "show")

	h.ok(t, "models", "refresh")
	send(2)
	h.ok(t, "stop")
	h.ok(t, "models", "refresh")
	if list := h.ok(t, "models", "--json"); strings.Contains(list, "field:store") {
		t.Errorf("not forgotten without a gateway: %s", list)
	}
}
