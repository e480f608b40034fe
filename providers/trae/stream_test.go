package trae

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const done = "event:done\ndata:{}\n\n"

func event(name, data string) string { return "event:" + name + "\ndata:" + data + "\n\n" }

func play(t *testing.T, network stub, changes ...func(*settings)) outcome {
	t.Helper()
	pro, _ := sampleModels(t)
	return collect(t, signedIn(t, network, changes...).Stream(t.Context(), hello(pro)))
}

func TestTheSampleStreams(t *testing.T) {
	var expected map[string]struct {
		Text      string `json:"text"`
		Reasoning string `json:"reasoning"`
		Calls     []call `json:"toolCalls"`
		Finish    string `json:"finish"`
		Error     string `json:"error"`
		TraeCode  int    `json:"traeCode"`
		Usage     *struct {
			Input      int      `json:"input"`
			Output     int      `json:"output"`
			CacheRead  *int     `json:"cacheRead"`
			CacheWrite *int     `json:"cacheWrite"`
			Reasoning  *int     `json:"reasoning"`
			CostUSD    *float64 `json:"costUSD"`
		} `json:"usage"`
	}
	if err := jsonx.Unmarshal([]byte(sample(t, "streams.expected.json")), &expected); err != nil || len(expected) != 6 {
		t.Fatal(len(expected), err)
	}
	whole := func(r io.Reader) io.Reader { return r }
	for name, want := range expected {
		lf := sample(t, name)
		for form, text := range map[string]string{"LF": lf, "CRLF": strings.ReplaceAll(lf, "\n", "\r\n"), "no last blank line": strings.TrimSpace(lf)} {
			for reads, split := range map[string]func(io.Reader) io.Reader{"whole": whole, "by byte": iotest.OneByteReader} {
				t.Run(name+"/"+form+"/"+reads, func(t *testing.T) {
					got := play(t, func(*http.Request) (*http.Response, error) {
						return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(split(strings.NewReader(text)))}, nil
					})
					code, _ := strconv.Atoi(got.failure.UpstreamCode)
					if got.text != want.Text || got.reasoning != want.Reasoning || !slices.Equal(got.calls, want.Calls) ||
						got.ending() != want.Finish+want.Error || code != want.TraeCode || !reflect.DeepEqual(got.usage, (*providers.Usage)(want.Usage)) {
						t.Errorf("got %+v\nwant %+v", got, want)
					}
				})
			}
		}
	}
}

func TestEventsComeInOrderAndSayWhenMoreFollow(t *testing.T) {
	got := play(t, func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(io.MultiReader(
			strings.NewReader(": comment\n\n"+event("metadata", "{}")+event("output", `{"response":""}`)),
			strings.NewReader(event("output", `{"tool_calls":[{"id":"1","function_call":{"name":"f","arguments":"{\"a\":1}"}}],"response":"t","reasoning_content":"r"}`)),
			strings.NewReader(done+event("output", `{"response":"late"}`)),
		))}, nil
	})
	want := []providers.Event{
		{Kind: providers.Progress, More: true},
		{Kind: providers.Progress},
		{Kind: providers.Reasoning, Text: "r", More: true},
		{Kind: providers.Text, Text: "t", More: true},
		{Kind: providers.Call, CallID: "1", Name: "f", More: true},
		{Kind: providers.Arguments, Text: `{"a":1}`},
		{Kind: providers.Finish, Reason: providers.ToolCalls},
	}
	if !slices.Equal(got.events, want) {
		t.Errorf("got %+v\nwant %+v", got.events, want)
	}
}

func TestStreamDialects(t *testing.T) {
	out := func(data string) string { return event("output", data) }
	finish := func(reason string) string { return event("done", `{"finish_reason":"`+reason+`"}`) }
	oneCall := out(`{"tool_calls":{"id":"1","function":{"name":"f","arguments":{"a":1}}}}`)
	for name, c := range map[string]struct{ stream, want string }{
		"folded names":       {event("Output", `{"response":"a"}`) + event("DONE", "x"), `a [] stop`},
		"data of any kind":   {out(`"a"`) + out(`{"response":"b"`) + out(`{"response":"c","code":0,"message":"","tool_calls":7}`) + out("{}") + done, `c [] stop`},
		"the other spelling": {out(`{"content":"a"}`) + out(`{"response":"","content":" "}`) + out(`{"response":"b","content":"b"}`) + done, `a b [] stop`},
		"names in the data":  {`data:{"event":"output","response":"a"}` + "\n\n" + `data:{"type":"Done"}` + "\n\n", `a [] stop`},
		"a cut character":    {out(`{"response":"\ud83d"}`) + out(`{"response":"\ude00"}`) + done, `😀 [] stop`},
		"a call as object":   {oneCall + done, ` [{1 f {"a":1}}] tool_calls`},
		"length is kept":     {oneCall + finish("length"), ` [{1 f {"a":1}}] length`},
		"a filter is kept":   {out(`{"response":"a"}`) + finish("content_filter"), `a [] content_filter`},
		"any other word":     {out(`{"response":"a"}`) + finish("tool_calls"), `a [] stop`},
		"only [DONE]":        {out(`{"response":"a"}`) + "data: [DONE]\n\n", `a [] upstream_stream_truncated`},
		"a call never named": {out(`{"tool_calls":[{"index":0,"function_call":{"arguments":"{\"a\":1}"}}]}`) + done, ` [] upstream_invalid_response`},
		"calls without an index": {
			out(`{"tool_calls":[{"id":"1","function_call":{"name":"f","arguments":"[1"}},{"function_call":{"arguments":"]"}},null]}`) +
				out(`{"tool_calls":[{"id":"2","function_call":{"name":"f","arguments":"[2]"}}]}`) + done,
			` [{1 f [1]} {2 f [2]}] tool_calls`,
		},
	} {
		if got := play(t, always(200, c.stream)); fmt.Sprint(got.text, " ", got.calls, " ", got.ending()) != c.want {
			t.Errorf("%s: got %q %v %s, want %s", name, got.text, got.calls, got.ending(), c.want)
		}
	}
}

func TestUsage(t *testing.T) {
	earlier := event("token_usage", `{"prompt_tokens":1,"completion_tokens":1}`)
	for stream, want := range map[string]*providers.Usage{
		event("token_usage", `{}`): nil,
		earlier + event("TokenUsage", `{"input_tokens":5,"output_tokens":0,"reasoning_tokens":null}`): {Input: 5},
		event("token_usage", `{"prompt_tokens":5,"total_tokens":8}`):                                  {Input: 5, Output: 3},
	} {
		if got := play(t, always(200, event("output", `{"response":"a"}`)+stream+done)); !reflect.DeepEqual(got.usage, want) {
			t.Errorf("%q gives %+v, want %+v", stream, got.usage, want)
		}
	}
}

func TestFailures(t *testing.T) {
	problem := func(code int, message string) string { return fmt.Sprintf(`{"code":%d,"message":%q}`, code, message) }
	first := func(code int, message string) stub { return always(200, event("error", problem(code, message))) }
	for name, c := range map[string]struct {
		network stub
		code    string
		status  int
	}{
		"401":                             {always(401, ""), "trae_auth_rejected", 401},
		"403":                             {always(403, ""), "trae_auth_rejected", 401},
		"403 with a page":                 {always(403, "\uFEFF <html>"), "upstream_invalid_response", 502},
		"403 typed as a page":             {always(403, "Blocked", "Content-Type", "text/HTML"), "upstream_invalid_response", 502},
		"403 with a code typed as a page": {always(403, problem(4008, ""), "Content-Type", "text/html"), "upstream_http_error", 429},
		"200 typed as a page":             {always(200, "Blocked", "Content-Type", "text/html"), "upstream_invalid_response", 502},
		"a code without a name":           {always(200, "data:"+problem(4008, "")+"\n\n"), "upstream_sse_error", 429},
		"an unknown code":                 {first(4999, "rate limit"), "upstream_sse_error", 502},
		"1001":                            {first(1001, ""), "trae_auth_rejected", 401},
		"429":                             {always(429, ""), "upstream_http_error", 429},
		"4011":                            {first(4011, ""), "upstream_sse_error", 429},
		"4008 under a status":             {always(400, `{"error":`+problem(4008, "")+`}`), "upstream_http_error", 429},
		"4222 in a string":                {always(200, event("error", `{"error":{"code":"4222"}}`)), "upstream_sse_error", 429},
		"1005":                            {first(1005, ""), "upstream_sse_error", 403},
		"4120 in an output":               {always(200, event("output", problem(4120, ""))), "upstream_sse_error", 403},
		"a text in an output":             {always(200, event("output", `{"error":"no"}`)+done), "upstream_sse_error", 502},
		"a bad parameter":                 {first(4001, "param is invalid"), "trae_function_mismatch", 400},
		"the wrong function":              {first(4023, "the Model is unknown"), "trae_function_mismatch", 400},
		"the same, as a 400":              {always(400, problem(4001, "unsupported")), "trae_function_mismatch", 400},
		"the same, after progress":        {always(200, event("metadata", "{}")+event("output", "{}")+event("error", problem(4001, ""))), "trae_function_mismatch", 400},
		"the same, too late":              {always(200, event("output", `{"reasoning":"a"}`)+event("error", problem(4001, "agent"))), "upstream_stream_failed", 400},
		"a full context":                  {first(4999, "prompt is too long for the model"), "context_length_exceeded", 400},
		"3003":                            {first(3003, "unauthorized by the model service"), "upstream_sse_error", 502},
		"404":                             {always(404, ""), "upstream_http_error", 502},
		"no body":                         {always(204, ""), "upstream_invalid_response", 502},
		"no events":                       {always(200, "", "Content-Type", "text/event-stream"), "upstream_stream_truncated", 502},
		"a web page":                      {always(200, "\n<html>"), "upstream_invalid_response", 502},
		"JSON":                            {always(200, `{"ok":true}`), "upstream_invalid_response", 502},
		"JSON with a code":                {always(200, problem(4008, "")), "upstream_response_error", 429},
		"an oversized event":              {always(200, event("output", strings.Repeat("x", 1<<20+1))), "sse_event_too_large", 502},
		"an unreachable host":             {func(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }, "provider_request_failed", 502},
	} {
		requests, want := 0, 1
		if name == "401" || name == "403" || c.code == "trae_function_mismatch" { // the replay, or the model's other function
			want = 2
		}
		got := play(t, renewing(func(req *http.Request) (*http.Response, error) { requests++; return c.network(req) })).failure
		if got.Code != c.code || got.HTTPStatus() != c.status || requests != want {
			t.Errorf("%s: %d %s after %d requests, want %d %s after %d", name, got.HTTPStatus(), got.Code, requests, c.status, c.code, want)
		}
	}
}

func TestTraesWordsAreQuotedWithoutTokensAndNotLogged(t *testing.T) {
	const body = `{"code":4011,"message":"echo FAKE-access-token-1 FAKE-refresh-token-1"}`
	got := play(t, always(429, body, "Retry-After", "7")).failure
	if got.Detail != "echo <redacted> <redacted>" || strings.Contains(got.Error(), "echo") || !strings.Contains(got.Error(), "4011") {
		t.Errorf("logged %q, detail %q", got.Error(), got.Detail)
	}
	if got.RetryAfter != 7*time.Second {
		t.Errorf("RetryAfter = %v", got.RetryAfter)
	}
	if got := play(t, always(200, event("error", `{"code":3003,"message":"","extra":"{\"why\":1}"}`))).failure; got.Detail != `{"why":1}` {
		t.Errorf("detail = %q, want the extra text", got.Detail)
	}
}

func TestACallWrittenAsTextBecomesACall(t *testing.T) {
	const first, second = "Reading.\n<tool_call>read<arg_key>pa", "th</arg_key><arg_value>007</arg_value></tool_call>"
	output := func(text string) string { return event("output", `{"response":`+string(jsonx.Marshal(text))+`}`) }
	network := always(http.StatusOK, output(first)+output(second)+done, "Content-Type", "text/event-stream")
	pro, _ := sampleModels(t)
	req := hello(pro)
	req.Tools = []providers.Tool{{Name: "read"}}

	got := collect(t, signedIn(t, network).Stream(t.Context(), req))
	if got.text != "Reading.\n" || len(got.calls) != 1 || got.calls[0].Name != "read" || got.finish != providers.ToolCalls {
		t.Errorf("got %+v", got)
	}
	got = collect(t, signedIn(t, network, func(s *settings) { s.TextCalls = false }).Stream(t.Context(), req))
	if got.text != first+second || len(got.calls) != 0 {
		t.Errorf("with text_calls off, got %+v", got)
	}
}
