package conformance

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/providers/anthropic"
	"github.com/xadapter/x-adapter/providers/openai"
)

// literal is a gateway whose upstream answers with the bytes that a test gives it.
type literal struct {
	*rig
	handler atomic.Pointer[http.HandlerFunc]
}

func newLiteral(t *testing.T, typ string) *literal {
	l := &literal{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || l.handler.Load() == nil {
			http.NotFound(w, r)
			return
		}
		(*l.handler.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	settings := fmt.Sprintf("[providers.mock]\ntype = %q\nbase_url = '%s/v1'\nmodels = [%q]\n", typ, server.URL, openaisim.Model)
	l.rig = (&rig{}).start(t, settings, openai.Factory(), anthropic.Factory())
	return l
}

// serve asks in each protocol.
func (l *literal) serve(t *testing.T, handler http.HandlerFunc, verify func(protocol string, got answer)) {
	t.Helper()
	l.handler.Store(&handler)
	for _, p := range protocols {
		verify(p.name, l.post(t, p, p.request(`{"stream":true}`)))
	}
}

func replying(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func dataLines(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func vendorBody(code, message string) string {
	return `{"error":{"code":` + sim.JSON(code) + `,"message":` + sim.JSON(message) + `}}`
}

const (
	chatText     = `{"choices":[{"delta":{"content":"The mason"}}]}`
	chatStop     = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	messagesText = `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"The mason"}}`
	messagesStop = `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`
)

func TestVendorsErrorsTellClientsWhatToDo(t *testing.T) {
	const compact, stop, wait, key, final, retry = "compact", "stop", "wait", "key", "final", "retry"
	action := func(got answer) string {
		isFinal := got.header.Get("X-Should-Retry") == "false"
		switch {
		case got.status == 400 && got.failure.Code == "context_length_exceeded":
			return compact
		case got.status == 429 && isFinal && got.failure.Code == "insufficient_quota":
			return stop
		case got.status == 429 && !isFinal && got.failure.Code != "insufficient_quota":
			return wait
		case got.status == 401:
			return key
		case got.status == 400 && isFinal:
			return final
		case got.status == 502 && !isFinal:
			return retry
		}
		return "nothing"
	}
	cases := []struct {
		status     int
		body, want string
	}{
		{400, vendorBody("1261", "Prompt 超长"), compact},
		{400, vendorBody("", "输入内容过长，请缩短后重试"), compact},
		{400, vendorBody("", "invalid params, context window exceeds limit (2013)"), compact},
		{400, vendorBody("", "prompt token count of 9001 exceeds the limit of 8192"), compact},
		{400, vendorBody("InvalidParameter", "Total tokens of image and text exceed max message tokens."), compact},
		{413, vendorBody("rate_limit_exceeded", "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9001"), compact},

		{429, vendorBody("1308", "已达到 5 小时的使用上限。"), stop},
		{429, `{"type":"error","error":{"type":"1310","message":"Weekly/Monthly Limit Exhausted"}}`, stop},
		{429, vendorBody("insufficient_quota", "You exceeded your current quota, please check your plan and billing details."), stop},
		{429, vendorBody("throttling", "hour allocated quota exceeded."), stop},
		{429, vendorBody("429", "Rate limit exceeded: free-models-per-day."), stop},
		{403, vendorBody("", "You've reached your usage limit for this billing cycle."), stop},
		{403, vendorBody("", "You've reached your weekly (7-day) usage limit."), stop},
		{403, vendorBody("AccountOverdueError", "The request failed."), stop},
		{403, vendorBody("30001", "Sorry, your account balance is insufficient"), stop},
		{401, vendorBody("", "该令牌额度已用尽"), stop},
		{400, vendorBody("Arrearage", "Access denied, please make sure your account is in good standing."), stop},
		{400, vendorBody("", "Your credit balance is too low to access the Anthropic API."), stop},
		{400, vendorBody("", "You have reached your specified workspace API usage limits."), stop},
		{400, vendorBody("", "您的账户已欠费，请充值后重试"), stop},
		{500, `{"type":"error","error":{"type":"api_error","message":"insufficient balance (1008)"}}`, stop},
		{200, `{"choices":null,"usage":{"total_tokens":0},"base_resp":{"status_code":2056,"status_msg":"limit"}}`, stop},

		{429, vendorBody("insufficient_quota", "Allocated quota exceeded, please increase your quota limit."), wait},
		{429, vendorBody("insufficient_quota", "You exceeded your current quota. See https://help.aliyun.com/zh/model-studio/error-code#token-limit"), wait},
		{429, vendorBody("token_quota_exceeded", "Tokens per minute limit exceeded - too many tokens processed."), wait},
		{429, vendorBody("429", "Resource has been exhausted (e.g. check quota)."), wait},
		{429, vendorBody("", "Input tokens per minute exceeded. Reduce the length of the messages."), wait},
		{403, vendorBody("", "You've reached your concurrent request limit."), wait},
		{200, `{"code":1302,"msg":"请您控制请求频率"}`, wait},
		{200, `{"base_resp":{"status_code":1039,"status_msg":"token limit"}}`, wait},

		{400, `{"code":"Client specified an invalid argument","error":"Incorrect API key provided: xa***."}`, key},
		{400, vendorBody("400", "API key expired. Please renew the API key."), key},
		{400, `{"error":{"type":"authentication_error","message":"no"}}`, key},
		{200, `{"code":1000,"msg":"身份验证失败。","success":false}`, key},
		{200, `{"base_resp":{"status_code":1004,"status_msg":"login fail"}}`, key},

		{400, vendorBody("", "Invalid content: fix the 401 Unauthorized bug"), final},
		{400, vendorBody("", "cannot parse why is my invalid api key refused"), final},
		{400, vendorBody("", `messages[0] "handle insufficient balance and the rate limit" is not allowed`), final},
		{422, vendorBody("", "参数错误：请修复余额不足的提示"), final},
		{400, vendorBody("", "Invalid token '<' in the grammar"), final},
		{500, vendorBody("500", "Error: Jinja Exception: No user query found in messages."), final},
		{200, vendorBody("", "Error rendering prompt with jinja template: no"), final},
		{403, vendorBody("403", "The model requires moderation. Your input was flagged for violence"), final},

		{500, vendorBody("", "the relay's channel says: invalid api key"), retry},
		{200, vendorBody("", "worker died on: fix the 401 Unauthorized bug"), retry},
	}
	for _, typ := range []string{"openai", "anthropic"} {
		l := newLiteral(t, typ)
		for _, c := range cases {
			l.serve(t, replying(c.status, c.body), func(protocol string, got answer) {
				if got.failure == nil || action(got) != c.want {
					t.Errorf("%s to %s: %d %s should mean %s: HTTP %d %s", typ, protocol, c.status, c.body, c.want, got.status, got.raw)
				}
			})
		}
	}
}

func TestTheWaitIsThatOfTheLimitThatWasHit(t *testing.T) {
	l := newLiteral(t, "openai")
	resets := []string{"X-Ratelimit-Reset-Requests", "2s", "X-Ratelimit-Reset-Tokens", "1m3s"}
	for message, want := range map[string]string{
		"Rate limit reached on tokens per min":           "63",
		"Rate limit reached on requests per min":         "2",
		"Rate limit reached. Please try again in 7m1.5s": "422",
		"Please retry after 6 seconds.":                  "6",
		"Insufficient balance":                           "",
	} {
		l.serve(t, replying(429, vendorBody("", message), resets...), func(_ string, got answer) {
			must(t, got.header.Get("Retry-After") == want, "%s: the headers are %v", message, got.header)
		})
	}
	l.serve(t, replying(429, vendorBody("1308", "spent"), "Retry-After", "18000"), func(_ string, got answer) {
		must(t, got.header.Get("X-Should-Retry") == "false", "a plan that is spent for hours: %v", got.header)
	})
}

func TestALongErrorKeepsItsPoint(t *testing.T) {
	l := newLiteral(t, "openai")
	filler := strings.Repeat("at some line of the source ", 40)
	for message, want := range map[string]string{
		filler + "\nError: Jinja Exception: No user query.":                      "mock answered HTTP 500: Jinja Exception: No user query.",
		"Traceback (most recent call last):\n" + filler + "\nValueError: no GPU": "mock answered HTTP 500: ValueError: no GPU",
		strings.Repeat(filler, 30) + "out of memory":                             "out of memory",
		filler + "roles must alternate " + filler:                                "roles must alternate",
	} {
		l.serve(t, replying(500, vendorBody("500", message)), func(_ string, got answer) {
			must(t, strings.Contains(got.failure.Message, want) && len(got.failure.Message) < 500, "the message is %q", got.failure.Message)
		})
	}
}

func TestOnlyMessagesClientsGet413And529(t *testing.T) {
	l := newLiteral(t, "anthropic")
	for _, c := range []struct {
		sent, kept, elsewhere int
		typ                   string
	}{{413, 413, 400, "request_too_large"}, {529, 529, 502, "overloaded_error"}, {200, 529, 502, "overloaded_error"}} {
		l.serve(t, replying(c.sent, `{"type":"error","error":{"type":"`+c.typ+`","message":"no"}}`), func(protocol string, got answer) {
			if protocol == "anthropic" {
				must(t, got.status == c.kept && got.failure.Type == c.typ, "HTTP %d: %s", got.status, got.raw)
			} else {
				must(t, got.status == c.elsewhere, "%s: HTTP %d", protocol, got.status)
			}
		})
	}
}

func TestAnErrorInAnyEnvelopeEndsAStream(t *testing.T) {
	for typ, events := range map[string][2]string{"openai": {chatText, chatStop}, "anthropic": {messagesText, messagesStop}} {
		l := newLiteral(t, typ)
		for _, failure := range []string{
			dataLines(`{"code":500,"msg":"worker lost"}`),
			dataLines(`{"choices":[],"base_resp":{"status_code":1024,"status_msg":"worker lost"}}`),
			dataLines(`{"detail":"worker lost"}`),
			dataLines(`{"error_code":336100,"error_msg":"worker lost"}`),
			dataLines(`[ERROR] worker lost`),
			dataLines(`[{"error":{"message":"worker lost"}}]`),
			`{"error":{"message":"worker lost"}}` + "\n",
			"{\n  \"error\": {\n    \"message\": \"worker lost\"\n  }\n}\n\n",
		} {
			for _, body := range []string{failure + dataLines("[DONE]"), dataLines(events[0]) + failure + dataLines(events[1], "[DONE]")} {
				l.serve(t, replying(200, body), func(protocol string, got answer) {
					must(t, got.failure != nil && strings.Contains(got.failure.Message, "worker lost"), "%s to %s: %q gives %s", typ, protocol, body, got.raw)
				})
			}
		}
		notes := dataLines("ping", `{"code":0,"message":"Success"}`, `{"base_resp":{"status_code":0,"status_msg":""}}`) + ": error budget\n\n{\"note\":1}\n\n"
		l.serve(t, replying(200, dataLines(events[0])+notes+dataLines(events[1])), func(protocol string, got answer) {
			must(t, got.failure == nil, "%s to %s: %s", typ, protocol, got.raw)
		})
	}
}

func TestFinishReasonsThatAreNoSuccess(t *testing.T) {
	const truncated, invalid = "upstream_stream_truncated", "upstream_invalid_response"
	for typ, events := range map[string][2]string{"openai": {chatText, chatStop}, "anthropic": {messagesText, messagesStop}} {
		l := newLiteral(t, typ)
		for reason, want := range map[string]struct{ afterText, alone string }{
			"EOS":                           {"stop", "stop"},
			"brand_new":                     {"stop", invalid},
			"MAX_TOKENS":                    {"length", "length"},
			"model_context_window_exceeded": {"length", "context_length_exceeded"},
			"RECITATION":                    {"content_filter", "content_filter"},
			"content_filter: OTHER":         {"content_filter", "content_filter"},
			"function_call_filter: MALFORMED_FUNCTION_CALL": {invalid, invalid},
			"schema_enforcement_failed":                     {invalid, invalid},
			"timeout":                                       {truncated, truncated},
			"Cancelled":                                     {truncated, truncated},
			"engine_error":                                  {truncated, truncated},
		} {
			end := strings.NewReplacer(`"stop"`, sim.JSON(reason), `"end_turn"`, sim.JSON(reason)).Replace(events[1])
			for body, want := range map[string]string{dataLines(events[0], end): want.afterText, dataLines(end): want.alone} {
				l.serve(t, replying(200, body), func(protocol string, got answer) {
					outcome := got.finish
					if got.failure != nil {
						outcome = got.failure.Code
					}
					must(t, outcome == want, "%s to %s: %q gives %s, want %s", typ, protocol, body, outcome, want)
				})
			}
		}
	}
}

func TestACompressedStreamWithALeadingThinkTag(t *testing.T) {
	compressing := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("Accept-Encoding is %q", r.Header.Get("Accept-Encoding"))
		}
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, dataLines(`{"choices":[{"delta":{"content":"<think>Hmm.</think>"}}]}`, chatText, chatStop))
		_ = packed.Close()
	}
	newLiteral(t, "openai").serve(t, compressing, func(protocol string, got answer) {
		must(t, got.text == "The mason" && got.reasoning == "Hmm.", "%s: %s", protocol, got.raw)
	})
}
