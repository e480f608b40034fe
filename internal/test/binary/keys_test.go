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

func TestOneDeadKeyOfTwoCostsNoRequest(t *testing.T) {
	t.Parallel()
	var dead, live atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if key := r.Header.Get("Authorization"); key != "Bearer sk-FAKE-live" {
			dead.Add(1)
			http.Error(w, `{"error":{"message":"Incorrect key: `+key[len("Bearer "):]+`"}}`, http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodGet { // not counted, since the list may be fetched behind any request
			fmt.Fprint(w, `{"data":[{"id":"m"}]}`)
			return
		}
		live.Add(1)
		switch {
		case strings.Contains(string(body), "refuse"):
			http.Error(w, `{"error":{"message":"no"}}`, http.StatusBadRequest)
		case strings.Contains(string(body), "break off"):
			fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"half\"}}]}\n\n")
		default:
			fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`)
		}
	}))
	t.Cleanup(server.Close)
	h := daemonHome(t)
	h.write(t, tomlFile, "[providers.two]\ntype = 'openai'\napi_keys = ['sk-FAKE-dead', 'sk-FAKE-live']\nbase_url = '"+server.URL+"'\n")
	running := h.start(t)
	ask := func(prompt string, want int) {
		t.Helper()
		resp, err := http.Post(running.URL+"/v1/chat/completions", "application/json",
			strings.NewReader(`{"model":"two-m","messages":[{"role":"user","content":"`+prompt+`"}]}`))
		if err != nil {
			t.Fatal(err)
		}
		if resp.Body.Close(); resp.StatusCode != want {
			t.Fatalf("%s: status %d, want %d", prompt, resp.StatusCode, want)
		}
	}

	for i := range 100 {
		switch i {
		case 30:
			h.ok(t, "reload")
		case 60:
			h.ok(t, "stop")
			running = h.start(t)
		}
		ask("hello", http.StatusOK)
	}
	before := live.Load()
	ask("refuse", http.StatusBadRequest)
	ask("break off", http.StatusBadGateway)
	if dead.Load() != 2 || live.Load() != before+2 {
		t.Errorf("the dead key saw %d requests, and the last two were sent %d times", dead.Load(), live.Load()-before)
	}
	if kept := h.ok(t, "logs", "-n", "all") + h.read(t, ".x-adapter/state/keys.json") + h.ok(t, "config", "show"); strings.Contains(kept, "sk-FAKE") {
		t.Errorf("a key shows in:\n%s", kept)
	}
}
