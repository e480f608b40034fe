package binary

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	stressRequest = `{"model":"slow-m","stream":true,"input":"hi","messages":[{"role":"user","content":"hi"}]}`
	stressDelta   = "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n"
)

func stressPaths() []string { return []string{"/v1/chat/completions", "/v1/responses", "/v1/messages"} }

// stubborn is an endpoint that never ends a reply by itself, with a gateway before it.
type stubborn struct {
	gateway     string
	begun, open atomic.Int32
}

// startStubborn's endpoint sends first, and then repeated for as long as it is read. toml follows the provider's keys.
func startStubborn(t *testing.T, first, repeated, toml string) *stubborn {
	t.Helper()
	s := &stubborn{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.open.Add(1)
		defer s.open.Add(-1)
		s.begun.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		if first != "" {
			fmt.Fprint(w, first)
			w.(http.Flusher).Flush()
		}
		for repeated != "" && r.Context().Err() == nil {
			fmt.Fprint(w, repeated)
		}
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	h := daemonHome(t)
	h.write(t, tomlFile, "[providers.slow]\ntype = 'openai'\nmodels = ['m']\nbase_url = '"+server.URL+"'\n"+toml)
	s.gateway = h.start(t).URL
	return s
}

func (s *stubborn) awaitClosed(t *testing.T) {
	t.Helper()
	until(t, "every request to the upstream is closed", func() bool { return s.begun.Load() > 0 && s.open.Load() == 0 })
}

func (s *stubborn) gauge(t *testing.T, name string) int {
	t.Helper()
	_, rest, _ := strings.Cut(getText(s.gateway+"/metrics"), "\n"+name+" ")
	digits, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.Atoi(digits)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

func postStress(t *testing.T, url string) *http.Response {
	t.Helper()
	resp, err := (&http.Client{Timeout: patience}).Post(url, "application/json", strings.NewReader(stressRequest))
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func stressReply(t *testing.T, url string) string {
	t.Helper()
	resp := postStress(t, url)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestAnUpstreamThatNeverFinishesIsClosedAtItsLimit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, repeated, toml, code string }{
		"stalled":      {stressDelta, "", "idle_timeout = '100ms'", "upstream_idle_timeout"},
		"endless line": {stressDelta + "data: ", strings.Repeat("x", 4096), "max_sse_event_bytes = 100_000", "sse_event_too_large"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startStubborn(t, c.first, c.repeated, c.toml)
			for _, path := range stressPaths() {
				wantText(t, stressReply(t, s.gateway+path), c.code)
			}
			s.awaitClosed(t)
		})
	}
}

func TestAnUpstreamThatSendsNothingIsClosedAtItsLimit(t *testing.T) {
	t.Parallel()
	withRisingLimit(t, func(limit time.Duration) bool {
		s := startStubborn(t, "", "", "first_event_timeout = '"+limit.String()+"'")
		for _, path := range stressPaths() {
			wantText(t, stressReply(t, s.gateway+path), "upstream_first_event_timeout")
		}
		if s.begun.Load() == 0 {
			return false
		}
		s.awaitClosed(t)
		return true
	})
}

func TestAClientThatStopsReadingHasItsUpstreamClosed(t *testing.T) {
	t.Parallel()
	long := strings.Replace(stressDelta, `"a"`, `"`+strings.Repeat("a", 32_000)+`"`, 1)
	s := startStubborn(t, stressDelta, long, "[server]\nwrite_timeout = '500ms'\n[limits]\nmax_reply_bytes = 0")
	resp := postStress(t, s.gateway+"/v1/messages")
	defer resp.Body.Close()
	s.awaitClosed(t)
	until(t, "the stream has ended", func() bool { return s.gauge(t, "x_adapter_active_streams") == 0 })
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	// slack is for what the gateway starts by itself. A leak would be one for each stream of a protocol.
	const rounds, slack = 30, 8
	s := startStubborn(t, stressDelta, "", "")
	goroutines, descriptors := s.gauge(t, "go_goroutines"), s.gauge(t, "process_open_fds")
	for range rounds {
		for _, path := range stressPaths() {
			_ = postStress(t, s.gateway+path).Body.Close()
		}
	}
	if begun := s.begun.Load(); begun != 3*rounds {
		t.Fatalf("the upstream got %d requests", begun)
	}
	s.awaitClosed(t)
	until(t, "streams, goroutines and descriptors are as before", func() bool {
		return s.gauge(t, "x_adapter_active_streams") == 0 &&
			s.gauge(t, "go_goroutines") <= goroutines+slack && s.gauge(t, "process_open_fds") <= descriptors+slack
	})
}

func TestStreamsFromBeforeAReloadCountTowardsTheLimit(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	slow, resume := pausingEndpoint(t)
	h.write(t, tomlFile, slow)
	url := h.start(t).URL + "/v1/messages"
	rest := beginStream(t, url)

	h.write(t, tomlFile, slow+"[limits]\nmax_streams = 1\n")
	h.ok(t, "reload")
	wantText(t, stressReply(t, url), "gateway_busy", "limits.max_streams")
	close(resume)
	wantText(t, rest(), "message_stop")
	wantText(t, stressReply(t, url), "message_stop")
}
