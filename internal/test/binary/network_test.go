package binary

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
)

// sayHello returns the status, the headers and the body of a chat. It may be called from any goroutine.
func sayHello(t *testing.T, gateway, model string) (int, http.Header, string) {
	t.Helper()
	resp, err := http.Post(gateway+"/v1/chat/completions", "application/json",
		strings.NewReader(`{"model":"`+model+`","messages":[{"role":"user","content":"hello"}]}`))
	if err != nil {
		t.Error(err)
		return 0, nil, ""
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header, string(body)
}

func answerWith(w http.ResponseWriter, text string) {
	fmt.Fprintf(w, `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`, text)
}

func TestEightResetConnectionsCostOneRequest(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"direct", "proxy with HTTP1", "proxy with HTTP2"} {
		t.Run(path, func(t *testing.T) {
			var received atomic.Int32
			allEight := make(chan struct{})
			upstream := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if wantHTTP2 := path == "proxy with HTTP2"; wantHTTP2 != (r.ProtoMajor == 2) {
					t.Errorf("the protocol is %s", r.Proto)
				}
				if received.Add(1) == 8 {
					close(allEight)
				}
				<-allEight
				answerWith(w, "ok")
			})
			h := daemonHome(t)
			links, address := &simnet.Links{}, "https://relay.test"
			if path == "direct" {
				server := httptest.NewUnstartedServer(upstream)
				server.Listener = links.Listen(server.Listener)
				server.Start()
				t.Cleanup(server.Close)
				address = server.URL
			} else {
				network, err := simnet.Start(map[string]http.Handler{"relay.test": upstream})
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(network.Close)
				if path == "proxy with HTTP1" {
					network.DisableHTTP2("relay.test")
				}
				links = network.Links("relay.test")
				h.Env = append(h.Env, network.Env()...)
			}
			h.write(t, tomlFile, "[providers.p]\ntype = 'openai'\nmodels = ['m']\nbase_url = '"+address+"'\n")
			gateway := h.start(t).URL

			var filling sync.WaitGroup
			for range 8 {
				filling.Go(func() { sayHello(t, gateway, "p-m") })
			}
			filling.Wait()
			links.Break(simnet.Reset)
			opened := links.Opened()
			var statuses []int
			for range 8 {
				status, _, _ := sayHello(t, gateway, "p-m")
				statuses = append(statuses, status)
			}
			if fmt.Sprint(statuses) != "[502 200 200 200 200 200 200 200]" || received.Load() != 15 || links.Opened() != opened+1 {
				t.Errorf("got %v, with %d generations and %d new connections", statuses, received.Load(), links.Opened()-opened)
			}
		})
	}
}

func TestOurOwnRateLimitIsA429AndLeavesProviderUpAlone(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/down") {
			http.Error(w, "down", http.StatusInternalServerError)
			return
		}
		answerWith(w, "ok")
	}))
	t.Cleanup(server.Close)
	h := daemonHome(t)
	const declaration = "[providers.%[1]s]\ntype = 'openai'\nmodels = ['m']\nbase_url = '%[2]s/%[1]s'\nrate_limit_per_minute = 1\nfirst_event_timeout = '10s'\n"
	h.write(t, tomlFile, fmt.Sprintf(declaration, "up", server.URL)+fmt.Sprintf(declaration, "down", server.URL))
	gateway := h.start(t).URL
	for provider, up := range map[string]int{"up": 1, "down": 0} {
		sayHello(t, gateway, provider+"-m")
		status, header, body := sayHello(t, gateway, provider+"-m")
		if status != http.StatusTooManyRequests || header.Get("Retry-After") == "" {
			t.Errorf("got %d with %v", status, header)
		}
		wantText(t, body, "rate_limit_wait", "rate_limit_per_minute under [providers."+provider+"]")
		until(t, "both requests are logged", func() bool { return strings.Count(h.ok(t, "logs", "--json"), provider+"-m") >= 2 })
		wantText(t, getText(gateway+"/metrics"), fmt.Sprintf(`x_adapter_provider_up{provider=%q,realm=""} %d`, provider, up))
	}
}

func TestEveryListedModelOfOverlappingProvidersIsCallable(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.Error(w, "down", http.StatusInternalServerError)
			return
		}
		answerWith(w, "from "+strings.Split(r.URL.Path, "/")[1]+".")
	}))
	t.Cleanup(server.Close)
	var toml strings.Builder
	for name, models := range map[string]string{
		"relay": "'claude-sonnet', 'claude-both', 'down-m'", "relay-claude": "'opus', 'both'", "relay-down": "", "claude": "'relay-own'",
	} {
		fmt.Fprintf(&toml, "[providers.%[1]s]\ntype = 'openai'\nbase_url = '%[2]s/%[1]s'\nmodels = [%[3]s]\n", name, server.URL, models)
	}
	h := daemonHome(t)
	h.write(t, tomlFile, toml.String())
	gateway := h.start(t).URL

	for model, want := range map[string]string{
		"relay-claude-sonnet":            "from relay.",
		"relay-claude-opus":              "from relay-claude.",
		"relay-claude-both":              "from relay-claude.",
		"relay-down-m":                   "from relay.",
		"claude-relay-own":               "from claude.",
		"claude-relay-claude-sonnet[1m]": "from relay.",
		"claude-claude-relay-own":        "from claude.",
		"relay-claude-none":              "model_not_found",
		"relay-down-none":                "upstream_http_error",
	} {
		_, _, body := sayHello(t, gateway, model)
		wantText(t, body, want)
	}
	if listed := getText(gateway + "/v1/models"); strings.Count(listed, `"id":"relay-claude-both"`) != 1 {
		t.Errorf("want the ID once in %s", listed)
	}
	const clash = "the providers relay and relay-claude both have the model ID"
	wantText(t, getText(gateway+"/v1/providers"), "model_id_clash", clash)
	_, stderr, _ := h.cli(t, "models")
	wantText(t, stderr, clash, "rename one")
	wantCheck(t, h.examine(t), "warning provider relay", clash, "rename one")

	h.ok(t, "models", "hide", "relay-claude-sonnet")
	if listed := getText(gateway + "/v1/models"); strings.Contains(listed, "relay-claude-sonnet") {
		t.Errorf("the hidden model is in %s", listed)
	}
}
