package conformance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/providers/anthropic"
)

// beforeAnthropic starts a gateway in front of a Messages upstream, which must refuse nothing.
func beforeAnthropic(t *testing.T, script sim.Script) (*rig, *anthropicsim.Server) {
	t.Helper()
	upstream := anthropicsim.New(script, upstreamKey)
	server := httptest.NewServer(upstream)
	t.Cleanup(func() {
		server.Close()
		must(t, upstream.Refusals() == nil, "the upstream refused %q", upstream.Refusals())
	})
	const table = "[providers.mock]\ntype = 'anthropic'\nbase_url = %q\napi_key = %q\n"
	return new(rig).start(t, fmt.Sprintf(table, server.URL, upstreamKey), anthropic.Factory()), upstream
}

func TestAnthropicUpstreamServesTheSDKs(t *testing.T) {
	for name, roundTrip := range map[string]func(*testing.T, *rig, bool) string{
		"chat": chatRoundTrip, "responses": responsesRoundTrip, "anthropic": messagesRoundTrip,
	} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) {
				g, upstream := beforeAnthropic(t, func(c sim.Conversation) sim.Reply {
					reply := sim.RoundTrip(toolName, toolArguments)(c)
					if reply.Calls != nil {
						reply.Text = "Looking it up."
					}
					return reply
				})
				text := roundTrip(t, g, stream)
				must(t, text == "The tool said: "+toolResult, "the answer is %q", text)
				made := last(upstream.Conversations()).Turns[1].Calls[0]
				must(t, made.Name == toolName && sameJSON([]byte(made.Arguments), []byte(toolArguments)), "the call came back as %+v", made)
			})
		}
	}
}

// The simulator checks each signature, and refuses a budget once the turn's thinking is gone.
func TestAnthropicUpstreamGetsItsThinkingBack(t *testing.T) {
	const hello = `{"role":"user","content":"Hello."}`
	for _, c := range []struct {
		protocol
		options, next string
		signs         bool
	}{
		{
			messagesAPI, `{"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":2000},"tools":[{"name":"f","input_schema":{"type":"object"}}]}`,
			`{"messages":[` + hello + `,%s,{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":"done"}]}]}`, true,
		},
		{
			responsesAPI, `{"reasoning":{"effort":"high"},"include":["reasoning.encrypted_content"],"tools":[{"type":"function","name":"f"}]}`,
			`{"input":[` + hello + `,%s,{"type":"function_call_output","call_id":%q,"output":"done"}]}`, true,
		},
		{
			chatAPI, `{"reasoning_effort":"high","tools":[{"type":"function","function":{"name":"f"}}]}`,
			`{"messages":[` + hello + `,%s,{"role":"tool","tool_call_id":%q,"content":"done"}]}`, false,
		},
	} {
		for _, thought := range []string{"I need f (函数).\n", anthropicsim.Redacted} {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%.6s/stream=%t", c.name, thought, stream), func(t *testing.T) {
					g, upstream := beforeAnthropic(t, func(sim.Conversation) sim.Reply {
						return sim.Reply{Reasoning: thought, Calls: []sim.Call{{Name: "f", Arguments: "{}"}}}
					})
					common := fmt.Sprintf(`{"model":"mock-%s","stream":%t}`, anthropicsim.OlderModel, stream)
					first := g.post(t, c.protocol, c.request(c.options, common))
					must(t, len(first.calls) == 1 && first.reasoning == strings.TrimPrefix(thought, anthropicsim.Redacted), "the reply is %s", first.raw)

					second := g.post(t, c.protocol, c.request(c.options, common, fmt.Sprintf(c.next, first.replay, first.calls[0].id)))
					must(t, second.failure == nil, "the second turn failed: %s", second.raw)
					sent := last(upstream.Requests(anthropicsim.MessagesPath)).Body
					cameBack := last(upstream.Conversations()).Turns[1].Reasoning == thought
					must(t, cameBack == c.signs && gjson.GetBytes(sent, "thinking").Exists() == c.signs, "the upstream got %s", sent)
				})
			}
		}
	}
}

func TestAnthropicUpstreamEndings(t *testing.T) {
	said := anthropicsim.Block(0, `{"type":"text","text":""}`, `{"type":"text_delta","text":"Hi"}`)
	halfCall := anthropicsim.Block(0, `{"type":"tool_use","id":"a","name":"f","input":{}}`, `{"type":"input_json_delta","partial_json":"{\"a\":"}`)
	search := slices.Concat(
		anthropicsim.Block(0, `{"type":"server_tool_use","id":"s","name":"web_search","input":{}}`, `{"type":"input_json_delta","partial_json":"{}"}`),
		anthropicsim.Block(1, `{"type":"web_search_tool_result","tool_use_id":"s","content":[]}`),
		anthropicsim.Block(2, `{"type":"text","text":""}`, `{"type":"citations_delta","citation":{}}`, `{"type":"text_delta","text":"Hi"}`),
	)
	ending := func(blocks []string, reason string) http.HandlerFunc {
		return sim.Stream(slices.Concat(blocks, anthropicsim.End(reason, 5))...)
	}
	for name, c := range map[string]struct {
		reply        http.HandlerFunc
		text, reason string
	}{
		"server tool": {ending(search, "end_turn"), "Hi", "end_turn"},
		"pause":       {ending(search, "pause_turn"), "Hi", "pause_turn"},
		"refusal":     {ending(said, "refusal"), "Hi", "refusal"},
		"full window": {ending(said, "model_context_window_exceeded"), "Hi", "max_tokens"},
		"half a call": {ending(halfCall, "tool_use"), "", "max_tokens"},
		"no stream":   {sim.Status(http.StatusOK, `{"content":[{"type":"text","text":"Hi"}],"stop_reason":"stop_sequence","stop_sequence":"!"}`), "Hi", "stop_sequence"},
	} {
		t.Run(name, func(t *testing.T) {
			g, upstream := beforeAnthropic(t, sim.Say("unused"))
			upstream.Inject(anthropicsim.MessagesPath, c.reply)
			got := g.post(t, messagesAPI, messagesAPI.request())
			must(t, got.text == c.text && gjson.Get(got.raw, "stop_reason").Str == c.reason, "the reply is %s", got.raw)
		})
	}
}

func TestAnthropicUpstreamFailures(t *testing.T) {
	said := anthropicsim.Block(0, `{"type":"text","text":""}`, `{"type":"text_delta","text":"Hi"}`)
	inStream := func(typ, message string) http.HandlerFunc { return sim.Stream(anthropicsim.ErrorEvent(typ, message)) }
	const tooLong = "prompt is too long: 210000 tokens > 200000 maximum"
	for name, c := range map[string]struct {
		reply       http.HandlerFunc
		status      int
		code, words string
		wait        time.Duration
	}{
		"overloaded":           {reply: anthropicsim.ErrorStatus(529, "overloaded_error", "Overloaded"), status: 502, words: "overloaded_error"},
		"overloaded in stream": {reply: inStream("overloaded_error", "Overloaded"), status: 502, words: "try again shortly"},
		"invalid in stream":    {reply: inStream("invalid_request_error", "No."), status: 400},
		"limited in stream":    {reply: inStream("rate_limit_error", "Later."), status: 429},
		"limited":              {reply: anthropicsim.ErrorStatus(429, "rate_limit_error", "Later.", "Retry-After", "7"), status: 429, wait: 7 * time.Second},
		"no credit":            {reply: anthropicsim.ErrorStatus(400, "invalid_request_error", "Your credit balance is too low"), status: 429, code: "insufficient_quota"},
		"spending limit":       {reply: anthropicsim.ErrorStatus(400, "invalid_request_error", "You have reached your specified API usage limits."), status: 429, code: "insufficient_quota"},
		"too long":             {reply: anthropicsim.ErrorStatus(400, "invalid_request_error", tooLong), status: 400, code: "context_length_exceeded", words: tooLong},
		"cut":                  {reply: sim.Cut(said...), status: 502, code: "upstream_stream_truncated"},
		"closed early":         {reply: sim.Stream(said...), status: 502, code: "upstream_stream_truncated"},
		"closed politely":      {reply: sim.Stream(append(said, anthropicsim.Event("message_stop", ""))...), status: 502, code: "upstream_stream_truncated"},
		"web page":             {reply: sim.Status(http.StatusOK, "<html>"), status: 502, code: "upstream_invalid_response"},
	} {
		t.Run(name, func(t *testing.T) {
			g, upstream := beforeAnthropic(t, sim.Say("unused"))
			upstream.Inject(anthropicsim.MessagesPath, c.reply)
			got := g.post(t, chatAPI, chatAPI.request())
			must(t, got.status == c.status && strings.Contains(got.failure.Code, c.code) && strings.Contains(got.failure.Message, c.words), "HTTP %d %s", got.status, got.raw)
			must(t, c.wait == 0 || got.header.Get("Retry-After")+"s" == c.wait.String(), "the headers are %v", got.header)
		})
	}
}

func TestAnthropicUpstreamCountsCachedTokensAsInput(t *testing.T) {
	g, _ := beforeAnthropic(t, func(sim.Conversation) sim.Reply {
		return sim.Reply{Text: "Hi", Usage: sim.Usage{Input: 100, Cached: 70, Output: 9}}
	})
	got := g.post(t, chatAPI, chatAPI.request())
	counts := gjson.Get(got.raw, "usage.[prompt_tokens,prompt_tokens_details.cached_tokens,completion_tokens]").Raw
	must(t, counts == "[100,70,9]", "the reply is %s", got.raw)
}
