package gateway_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func TestEachRequestLeavesOneLineWithItsID(t *testing.T) {
	p := newFake("p")
	p.script = says(providers.Event{Kind: providers.Dropped, Text: "stop"}, text("ok"),
		providers.Event{Kind: providers.Finish, Usage: &providers.Usage{Input: 30, Output: 4}})
	r := start(t, "", p)
	wantIn(t, r.get("/metrics").body,
		`x_adapter_stream_timeouts_total{kind="idle",provider="p"} 0`, `x_adapter_config_reloads_total{result="error"} 0`)

	answers := []answer{r.post(chatPath, hello(chatPath, "p-m", streamed)), r.post(messagesPath, "{"), r.get("/v1/models")}
	lines := strings.Split(strings.TrimSpace(r.log.String()), "\n")
	if len(lines) != len(answers) {
		t.Fatalf("log:\n%s", r.log.String())
	}
	for i, message := range []string{"chat.request_completed", "messages.request_failed", "http.request_completed"} {
		if at(t, lines[i], "message") != message || at(t, lines[i], "request_id") != answers[i].header.Get("X-Request-Id") {
			t.Errorf("line %d = %s", i, lines[i])
		}
	}
	wantIn(t, lines[0], `"model":"p-m"`, `"dropped":"stop"`, `"input_tokens":30`)
	wantIn(t, answers[0].header.Get("X-Adapter-Dropped"), "stop")
	wantIn(t, r.get("/metrics").body,
		`x_adapter_requests_total{code="200",model="p-m",protocol="chat_completions",provider="p"} 1`,
		`x_adapter_requests_total{code="400",model="",protocol="anthropic_messages",provider=""} 1`,
		`x_adapter_tokens_total{direction="input",model="p-m",provider="p"} 30`,
		`x_adapter_dropped_total{kind="stop",provider="p"} 1`,
		`x_adapter_time_to_first_token_seconds_count{provider="p"} 1`)
}

func TestNothingPrivateIsLoggedOrCounted(t *testing.T) {
	const secret = "PRIVATE"
	p := newFake("p")
	r := start(t, "", p)
	conversation := `"messages":[{"role":"user","content":"` + secret + `"}]`
	for _, s := range []script{
		says(text(secret), providers.Event{Kind: providers.Call, Name: "f"}, providers.Event{Kind: providers.Arguments, Text: secret}, finish),
		fails(&providers.Error{Kind: providers.KindBadRequest, Code: "refused", Message: "refused", Detail: secret}),
		fails(errors.New(secret), text("a")),
		func(context.Context, func(providers.Event) bool) error { panic(secret) },
	} {
		p.play(s)
		r.post(chatPath, hello(chatPath, "p-m", conversation, streamed), "X-Session-Id", secret, "Authorization", "Bearer "+secret)
	}
	r.post(chatPath, hello(chatPath, secret))
	r.post(chatPath, hello(chatPath, "p-m", `"max_tokens":"`+secret+`"`))
	r.post(chatPath, `{"messages":[{"role":"tool","tool_call_id":"`+secret+`"}]}`)
	r.post(responsesPath, hello(responsesPath, "p-m", `"previous_response_id":"`+secret+`"`))
	r.get("/v1/models/" + secret)
	r.get("/" + secret + "?key=" + secret)
	if output := r.log.String() + r.get("/metrics").body; strings.Contains(output, secret) {
		t.Errorf("leaked:\n%s", r.log.String())
	}
	wantIn(t, r.log.String(), `"error_cause_code":"internal_error"`)
}

func TestErrorKindsDecideStatusAndRetry(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	for _, c := range []struct {
		failure                 providers.Error
		status                  int
		shouldRetry, retryAfter string
	}{
		{providers.Error{Kind: providers.KindAuth}, 401, "false", ""},
		{providers.Error{Kind: providers.KindForbidden}, 403, "false", ""},
		{providers.Error{Kind: providers.KindConflict}, 409, "false", ""},
		{providers.Error{Kind: providers.KindQuota}, 429, "false", ""},
		{providers.Error{Kind: providers.KindRateLimit, RetryAfter: 1200 * time.Millisecond}, 429, "", "2"},
		{providers.Error{Kind: providers.KindNetwork}, 502, "", ""},
	} {
		c.failure.Code, c.failure.Message = "own_code", "it failed"
		for _, path := range generationPaths {
			p.play(fails(&c.failure, providers.Event{Kind: providers.Progress}))
			got := r.post(path, hello(path, "p-m", streamed))
			got.wantError(t, c.status, "own_code")
			if got.header.Get("X-Should-Retry") != c.shouldRetry || got.header.Get("Retry-After") != c.retryAfter {
				t.Errorf("%s: headers %v", c.failure.Kind, got.header)
			}
			p.play(fails(&c.failure, text("half")))
			wantIn(t, r.post(path, hello(path, "p-m", streamed)).wantOK(t).body, "half", `"code":"own_code"`)
		}
	}
	wantIn(t, r.get("/metrics").body, `x_adapter_provider_up{provider="p",realm=""} 0`)
}

func TestSilenceAndEndlessRepliesAreErrors(t *testing.T) {
	p := newFake("p")
	r := start(t, "[limits]\nmax_reply_bytes = 10_000", p)
	p.play(says(text("half")))
	r.post(chatPath, hello(chatPath, "p-m")).wantError(t, 502, "upstream_stream_truncated")
	p.play(every(0, text("again and again ")))
	r.post(chatPath, hello(chatPath, "p-m")).wantError(t, 502, "upstream_reply_too_large")
}

func TestReasoningProjection(t *testing.T) {
	for projection, shown := range map[string][]bool{"dual": {true, true, true}, "summary": {false, true, true}, "raw": {true, false, false}} {
		p := newFake("p")
		p.script = says(providers.Event{Kind: providers.Reasoning, Text: "pondering"}, text("ok"), finish)
		r := start(t, "reasoning_projection = '"+projection+"'", p)
		for i, path := range generationPaths {
			if got := r.post(path, hello(path, "p-m", streamed)).body; strings.Contains(got, "pondering") != shown[i] {
				t.Errorf("%s on %s:\n%s", projection, path, got)
			}
		}
	}
}
