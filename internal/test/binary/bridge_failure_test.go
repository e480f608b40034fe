package binary

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
)

func TestBridgeReportsEachFailureAndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t, "X_ADAPTER_DOUBAO_MAX_SSE_EVENT_BYTES=4096")
	event := func(name, data string) http.HandlerFunc { return sim.Stream(doubaosim.Event(name, data)) }
	sent := 0
	for _, failure := range []struct {
		reply  http.HandlerFunc
		status int
		code   string
	}{
		{sim.Status(401, "{}"), 401, "invalid_doubao_credentials"},
		{sim.Status(403, "{}"), 401, "invalid_doubao_credentials"},
		{doubaosim.ErrorReply(doubaosim.CodeLoginExpired, "expired"), 401, "invalid_doubao_credentials"},
		{doubaosim.ErrorEvent(doubaosim.CodeLoginExpired, "expired"), 401, "invalid_doubao_credentials"},
		{event("gateway-error", `{"code":"403","message":"no"}`), 401, "invalid_doubao_credentials"},
		{doubaosim.ErrorEvent(doubaosim.CodeVerify, "rate limited"), 403, "doubao_verification_required"},
		{event("STREAM_ERROR", `{"error_code":1,"extra":"{\"decision\":{\"type\":\"verify\"}}"}`), 403, "doubao_verification_required"},
		{sim.Status(429, "{}"), 429, "upstream_rate_limited"},
		{doubaosim.ErrorEvent(doubaosim.CodeThrottled, "slow down"), 429, "upstream_rate_limited"},
		{doubaosim.ErrorEvent(doubaosim.CodeBadParameter, "invalid param"), 502, "upstream_sse_error"},
		{event("STREAM_ERROR", `{"error_detail":{"code":7,"message":"other"}}`), 502, "upstream_sse_error"},
		{sim.Status(500, "{}"), 502, "upstream_http_error"},
		{sim.Status(307, "{}", "Location", doubaosim.CompletionPath), 502, "upstream_http_error"},
		{doubaosim.ErrorReply(7, "other"), 502, "upstream_response_error"},
		{sim.Status(200, "<html>", "Content-Type", "text/html"), 502, "upstream_invalid_response"},
		{sim.Status(403, "<html>", "Content-Type", "text/html"), 502, "upstream_invalid_response"},
		{doubaosim.PlanNotice(doubaosim.PlanLacksModel, "Upgrade."), 403, "doubao_plan_limit"},
		{doubaosim.PlanNotice(doubaosim.QuotaSpent, "Come back tomorrow."), 429, "doubao_plan_limit"},
		{event("SSE_REPLY_END", `{"end_type":3}`), 502, "upstream_invalid_response"},
		{event("SSE_HEARTBEAT", "{}"), 502, "upstream_stream_truncated"},
		{sim.Cut(doubaosim.Event("CHUNK_DELTA", `{"text":"Half"}`)), 502, "upstream_stream_truncated"},
		{event("CHUNK_DELTA", `{"text":"`+strings.Repeat("x", 100_000)+`"}`), 502, "sse_event_too_large"},
		{event("STREAM_MSG_NOTIFY", `{"meta":{"message_id":"2"},"content":{"content_block":[{"block_id":"b","content":{"interaction_ask_block":{"status":1}}}]}}`),
			409, "doubao_interaction_required"},
	} {
		for _, c := range []bridgeClient{w.chatter("s"), w.agent("s")} {
			w.doubao.Inject(doubaosim.CompletionPath, failure.reply)
			w.wantError(c.ask(weatherQuestion), failure.status, failure.code)
			sent++
			w.wantRequests(doubaosim.CompletionPath, sent)
		}
	}
	c := w.chatter("s")
	w.wantFresh(c.say("A secret."), "A secret.") // none of them was acknowledged
}

func TestBridgeRefusesWhatDoubaoCannotTake(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	long, image, empty := w.chatter(""), w.chatter(""), w.chatter("")
	image.add(`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}`)
	w.wantError(image.send(), http.StatusBadRequest, "unsupported_multimodal_content")
	empty.system = ""
	w.wantError(empty.ask(" "), http.StatusBadRequest, "invalid_input")
	tooLong := w.chatter("")
	w.wantError(tooLong.ask(strings.Repeat("长", 262145)), http.StatusBadRequest, "context_length_exceeded")
	w.wantRequests(doubaosim.CompletionPath, 0)

	w.mayRefuse = "too long"
	w.wantError(long.ask(strings.Repeat("长", 260000)), http.StatusBadRequest, "context_length_exceeded")
	w.wantRequests(doubaosim.CompletionPath, 1)

	fits := w.chatter("")
	fits.say(strings.Repeat("长", 258000)) // the limit counts characters, not bytes, and the echo is over 2 MB
}

func TestBridgeReportsAFailureThatCameWhileTheToolRan(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	called := make(chan struct{})
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		turn.Call(weatherCall)
		select {
		case <-called:
		case <-turn.Done():
		}
		turn.Abort()
	})
	c := w.agent("s")
	call := c.call()
	close(called)
	w.awaitIdle()
	// The turn is gone, and the cause is as good an answer as that.
	if r := c.answer(call.ID, weatherResult); r.code != "upstream_stream_truncated" {
		w.wantError(r, http.StatusConflict, "previous_response_unavailable")
	}
	w.wantRequests(doubaosim.CompletionPath, 1)
}

func TestBridgeFollowsAHandOver(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		turn.Say("Begun here, ")
		turn.HandOver()
		turn.Say("ended there.")
	})
	c := w.chatter("")
	if r := c.ask(weatherQuestion); r.text != "Begun here, ended there." {
		t.Errorf("HTTP %d: %s", r.status, r.raw)
	}

	w.doubao.Direct(func(turn *doubaosim.Turn) {
		call := turn.Call(weatherCall)
		turn.HandOver()
		quoteResult(turn, call)
	})
	c = w.agent("")
	c.finish(c.call())
	w.wantRequests(doubaosim.CompletionPath, 2)
	w.wantRequests(doubaosim.HandOverPath, 2)
}

func TestADelegatedTaskIsReadBack(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	w.doubao.Direct(func(turn *doubaosim.Turn) {
		turn.Think("A long job.")
		turn.Say("Starting")
		turn.HandOver()
		turn.Say(" now. ")
		turn.Delegate("Working notes.", "All done.")
	})
	c := w.chatter("s")
	if r := c.ask(weatherQuestion); r.text != "Starting now. All done." {
		t.Errorf("HTTP %d: %s", r.status, r.raw)
	}
	w.wantRequests(doubaosim.HandOverPath, 2)
	w.wantRequests(doubaosim.ReadBackPath, 2)
	first := w.latest()
	w.wantContinued(c.say("Thanks."), first, "Thanks.")
}

const doubaoIdleVariable, doubaoIdleCode = "X_ADAPTER_DOUBAO_IDLE_TIMEOUT_MS", "upstream_stream_truncated"

func TestBridgeWatchdogCountsWorkOnTheServer(t *testing.T) {
	t.Parallel()
	withRisingLimit(t, func(idle time.Duration) bool {
		w := newBridgeFixture(t, inMillis(doubaoIdleVariable, idle))
		w.doubao.Direct(func(turn *doubaosim.Turn) {
			for range 20 {
				turn.Send("STREAM_CHUNK", `{"message_id":"2","patch_op":[{"patch_object":1,"patch_value":{"content_block":`+
					`[{"block_id":"x","block_type":19999,"content":{"bash_block":{"content":"secret output"}}}]}}]}`)
				time.Sleep(idle / 14) // in all, longer than the limit
			}
			turn.Say("Worked on the server.")
		})
		client := w.chatter("busy")
		r := client.ask(weatherQuestion)
		if r.code == doubaoIdleCode {
			return false
		}
		if r.text != "Worked on the server." || len(r.calls) > 0 {
			t.Errorf("HTTP %d: %s", r.status, r.raw)
		}
		until(t, "the activity is logged", func() bool { return strings.Contains(w.logs(), `"bash"`) })
		return true
	})
}

func TestBridgeWatchdogCountsNeitherHeartbeatsNorTheClientsTool(t *testing.T) {
	t.Parallel()
	withRisingLimit(t, func(idle time.Duration) bool {
		w := newBridgeFixture(t, inMillis(doubaoIdleVariable, idle))
		parked := w.agent("parked")
		asked := parked.ask(weatherQuestion)
		if asked.code == doubaoIdleCode {
			return false
		}
		if len(asked.calls) != 1 {
			t.Fatalf("HTTP %d: %s", asked.status, asked.raw)
		}

		w.doubao.Direct(func(turn *doubaosim.Turn) { <-turn.Done() })
		silent := w.agent("silent")
		w.wantError(silent.ask(weatherQuestion), http.StatusBadGateway, doubaoIdleCode)

		// By now, its tool has run for longer than the limit.
		answered := parked.answer(asked.calls[0].ID, weatherResult)
		if answered.code == doubaoIdleCode || len(w.doubao.Completions()) < 2 {
			return false
		}
		w.wantAnswer(answered, weatherResult)
		w.wantRequests(doubaosim.CompletionPath, 2)
		return true
	})
}
