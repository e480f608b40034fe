package binary

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// endless is a reply that only its reader can end. closed tells when it has.
func endless(events ...string) (reply http.HandlerFunc, closed <-chan struct{}) {
	done := make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request) {
		defer close(done)
		sim.Hang(events...)(w, r)
	}, done
}

func TestAnOutputCapEndsTheReplyAsCutShortInEachProtocol(t *testing.T) {
	t.Parallel()
	var events []string // of 7 characters and 21 bytes each
	for _, delta := range sim.Deltas(traeAnswer) {
		events = append(events, traesim.Event("output", `{"response":"`+delta+`"}`))
	}
	endings := map[string][]string{
		"/v1/chat/completions": {`"finish_reason":"length"`},
		"/v1/responses":        {`"status":"incomplete"`, `"incomplete_details":{"reason":"max_output_tokens"}`},
		"/v1/messages":         {`"stop_reason":"max_tokens"`},
	}
	for _, tt := range []struct {
		name, env       string
		maxTokens, kept int
	}{
		{"events", "X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_EVENTS=2", 99, 14},
		{"the client's smaller limit", "X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_EVENTS=2", 1, 7},
		{"bytes inside a character", "X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_BYTES=29", 99, 9},
	} {
		t.Run(tt.name, func(t *testing.T) {
			g := signedInFixture(t, traesim.SG).with(tt.env).serve()
			text := []rune(traeAnswer)
			for path, ending := range endings {
				for _, stream := range []bool{false, true} {
					upstream, closed := endless(events...)
					g.trae.Inject(traesim.ChatPath, upstream)
					fields := fmt.Sprintf(`,"max_tokens":%d,"max_output_tokens":%[1]d,"stream":%t`, tt.maxTokens, stream)
					body := g.send(t.Context(), http.MethodPost, path, traeRequest(traesim.SG, fields)).body
					wantText(t, body, ending...)
					if !strings.ContainsRune(body, text[tt.kept-1]) || strings.ContainsAny(body, string(text[tt.kept:])+"\uFFFD") {
						t.Errorf("%s: want the first %d characters in %s", path, tt.kept, body)
					}
					awaitValue(t, "the request to Trae is closed", closed)
				}
			}
			g.wantMetric(`output_capped_total{provider="trae"}`, 6)
			g.wantSent(traesim.ChatPath, 6)
		})
	}
}

func TestAReplyThatJustFitsTheCapsEndsNormally(t *testing.T) {
	t.Parallel()
	g := signedInFixture(t, traesim.SG).with("X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_EVENTS=3", "X_ADAPTER_TRAE_CHAT_MAX_OUTPUT_BYTES=63").serve()
	wantText(t, g.chat(t.Context(), traesim.SG).body, traeAnswer, `"finish_reason":"stop"`)
	g.wantMetric(`output_capped_total{provider="trae"}`, 0)
}

func TestEachTraeTimeoutHasItsCodeAndIsNotRetried(t *testing.T) {
	t.Parallel()
	const comment = ": still here\n\n"
	for _, tt := range []struct{ kind, variable, first, repeated string }{
		{"first_event", "FIRST_EVENT_TIMEOUT_MS", comment, comment},
		{"idle", "IDLE_TIMEOUT_MS", traeOutput, comment},
		{"max_duration", "MAX_DURATION_MS", traeOutput, traesim.Event("request_wait_in_queue", `{"position":1}`)},
	} {
		t.Run(tt.kind, func(t *testing.T) {
			t.Parallel()
			withRisingLimit(t, func(limit time.Duration) bool {
				g := signedInFixture(t, traesim.SG).with(inMillis("X_ADAPTER_TRAE_CHAT_"+tt.variable, limit)).serve()
				closed := make(chan struct{})
				g.trae.Inject(traesim.ChatPath, func(w http.ResponseWriter, r *http.Request) {
					defer close(closed)
					for event := tt.first; r.Context().Err() == nil; event = tt.repeated {
						sim.Stream(event)(w, r)
						time.Sleep(50 * time.Millisecond)
					}
				})
				reply := g.chat(t.Context(), traesim.SG)
				if len(g.trae.Requests(traesim.ChatPath)) == 0 {
					return false
				}
				reply.want(t, http.StatusGatewayTimeout, "trae_chat_"+tt.kind+"_timeout")
				awaitValue(t, "the request to Trae is closed", closed)
				g.wantMetric(`stream_timeouts_total{kind="`+tt.kind+`",provider="trae"}`, 1)
				g.wantSent(traesim.ChatPath, 1)
				g.wantHosts("", traesim.SG.DataHost())
				return true
			})
		})
	}
}
