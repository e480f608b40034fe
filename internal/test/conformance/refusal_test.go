package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// refused checks for a 400 that says what is wrong, and that no client retries.
func refused(t *testing.T, got answer, code, field string) {
	t.Helper()
	must(t, got.status == http.StatusBadRequest && got.failure.Type == "invalid_request_error", "HTTP %d: %s", got.status, got.raw)
	must(t, got.failure.Code == code && got.failure.Param == field, "want %s for %q: %s", code, field, got.raw)
	must(t, strings.HasSuffix(code, "hosted_tool") || strings.HasPrefix(got.failure.Message, field), "the message does not name %s: %s", field, got.raw)
	must(t, got.header.Get("X-Should-Retry") == "false", "the client may retry")
}

func TestMalformedBodiesAreRefused(t *testing.T) {
	upstream := openaisim.New(sim.Say("ok"), upstreamKey)
	g := before(t, upstream, "")
	for _, p := range []protocol{chatAPI, responsesAPI, messagesAPI, countAPI} {
		good := p.request()
		for name, bad := range map[string]struct{ body, code, field string }{
			"empty":            {"", "invalid_json", ""},
			"cut":              {good[:len(good)-5], "invalid_json", ""},
			"trailing text":    {good + "}", "invalid_json", ""},
			"trailing comma":   {good[:len(good)-1] + ",}", "invalid_json", ""},
			"raw line break":   {strings.Replace(good, "Hello.", "Hel\nlo.", 1), "invalid_json", ""},
			"an array":         {"[" + good + "]", "invalid_json", ""},
			"nested too deep":  {p.request(`{"extra":` + nested(256) + `}`), "nesting_too_deep", ""},
			"model a number":   {p.request(`{"model":5}`), "invalid_input", "model"},
			"stream a string":  {p.request(`{"stream":"true"}`), "invalid_input", "stream"},
			"tools an object":  {p.request(`{"tools":{}}`), "invalid_input", "tools"},
			"tool a string":    {p.request(`{"tools":["read"]}`), "invalid_input", "tools[0]"},
			"temperature text": {p.request(`{"temperature":"hot"}`), "invalid_input", "temperature"},
			"metadata a list":  {p.request(`{"metadata":[1]}`), "invalid_input", "metadata"},
			"negative limit":   {p.request(`{"max_tokens":-1}`), "invalid_max_output_tokens", "max_tokens"},
			"fractional limit": {p.request(`{"max_tokens":1.5}`), "invalid_max_output_tokens", "max_tokens"},
		} {
			t.Run(p.name+"/"+name, func(t *testing.T) { refused(t, g.post(t, p, bad.body), bad.code, bad.field) })
		}
	}
	must(t, len(upstream.Requests(openaisim.ChatPath)) == 0, "the upstream was called")
}

func TestMistakesAreRefusedByField(t *testing.T) {
	upstream := openaisim.New(sim.Say("ok"), upstreamKey)
	g := before(t, upstream, "")
	const (
		invalid, duplicate, hosted = "invalid_input", "duplicate_tool_name", "unsupported_hosted_tool"

		chatTool       = `{"type":"function","function":{"name":"read"}}`
		responsesTool  = `{"type":"function","name":"read"}`
		messagesTool   = `{"name":"read","input_schema":{"type":"object"}}`
		openAISearch   = `{"type":"web_search"}`
		messagesSearch = `{"type":"web_search_20250305","name":"web_search"}`
	)
	for _, bad := range []struct {
		p                    protocol
		members, code, field string
	}{
		{chatAPI, `"messages":null`, invalid, "messages"},
		{chatAPI, `"messages":"Hello."`, invalid, "messages"},
		{chatAPI, `"messages":[{"role":"user","content":[]}]`, invalid, "messages"},
		{chatAPI, `"messages":[{"content":"Hello."}]`, invalid, "messages[0].role"},
		{chatAPI, `"messages":[{"role":"user"}]`, invalid, "messages[0].content"},
		{chatAPI, `"messages":[{"role":"user","content":5}]`, invalid, "messages[0].content"},
		{chatAPI, `"messages":[{"role":"user","content":[{"type":"text","text":5}]}]`, invalid, "messages[0].content[0].text"},
		{chatAPI, `"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"chart.png"}}]}]`, invalid, "messages[0].content[0].image_url.url"},
		{chatAPI, `"messages":[{"role":"assistant","tool_calls":[{"function":{"name":"read"}}]}]`, invalid, "messages[0].tool_calls[0].id"},
		{chatAPI, `"messages":[{"role":"tool","tool_call_id":"call_x","content":"?"}]`, invalid, "messages[0].tool_call_id"},
		{chatAPI, `"tools":[{"type":"function","function":{}}]`, invalid, "tools[0].function.name"},
		{chatAPI, `"tools":[{"type":"function","function":{"name":"read","parameters":[]}}]`, invalid, "tools[0].function.parameters"},
		{chatAPI, `"tools":[` + chatTool + `,` + chatTool + `]`, duplicate, "tools"},
		{chatAPI, `"tools":[` + chatTool + `],"tool_choice":{"type":"function","function":{"name":"edit"}}`, invalid, "tool_choice"},
		{chatAPI, `"tool_choice":"required"`, invalid, "tool_choice"},
		{chatAPI, `"tools":[` + openAISearch + `]`, hosted, "tools"},
		{chatAPI, `"tools":[` + chatTool + `,` + openAISearch + `],"tool_choice":` + openAISearch, hosted, "tools"},
		{chatAPI, `"response_format":{"type":"json_schema"}`, invalid, "response_format.json_schema.schema"},
		{chatAPI, `"n":2`, invalid, "n"},
		{chatAPI, `"functions":[{"name":"read"}]`, "unsupported_tools", "functions"},
		{chatAPI, `"tools":[{"type":"custom","custom":{"name":"patch"}}]`, "unsupported_tools", "tools[0].type"},

		{responsesAPI, `"input":null`, invalid, "input"},
		{responsesAPI, `"input":5`, invalid, "input"},
		{responsesAPI, `"input":[{"type":"reasoning","summary":[]}]`, invalid, "input"},
		{responsesAPI, `"input":[{"role":"robot","content":"Hello."}]`, invalid, "input[0].role"},
		{responsesAPI, `"input":[{"role":"user"}]`, invalid, "input[0].content"},
		{responsesAPI, `"input":[{"role":"user","content":[{"type":"input_text"}]}]`, invalid, "input[0].content[0].text"},
		{responsesAPI, `"input":[{"role":"user","content":[{"type":"input_image","file_id":"file_x"}]}]`, invalid, "input[0].content[0].image_url"},
		{responsesAPI, `"input":[{"type":"function_call","name":"read"}]`, invalid, "input[0].call_id"},
		{responsesAPI, `"input":[{"type":"function_call","call_id":"a","name":"read","arguments":{}}]`, invalid, "input[0].arguments"},
		{responsesAPI, `"input":[{"type":"function_call_output","call_id":"call_x","output":"?"}]`, invalid, "input[0].call_id"},
		{responsesAPI, `"tools":[{"type":"function"}]`, invalid, "tools[0].name"},
		{responsesAPI, `"tools":[` + responsesTool + `,` + responsesTool + `]`, duplicate, "tools"},
		{responsesAPI, `"tools":[` + responsesTool + `],"tool_choice":{"type":"function","name":"edit"}`, invalid, "tool_choice"},
		{responsesAPI, `"tools":[` + openAISearch + `]`, hosted, "tools"},
		{responsesAPI, `"tools":[` + responsesTool + `,` + openAISearch + `],"tool_choice":` + openAISearch, hosted, "tools"},
		{responsesAPI, `"text":{"format":{"type":"yaml"}}`, invalid, "text.format.type"},
		{responsesAPI, `"background":true`, invalid, "background"},

		{messagesAPI, `"messages":[]`, invalid, "messages"},
		{messagesAPI, `"system":5`, invalid, "system"},
		{messagesAPI, `"system":"Be brief.","messages":[{"role":"user","content":[]}]`, invalid, "messages"},
		{messagesAPI, `"messages":[{"role":"tool","content":"Hello."}]`, invalid, "messages[0].role"},
		{messagesAPI, `"messages":[{"role":"user"}]`, invalid, "messages[0].content"},
		{messagesAPI, `"messages":[{"role":"user","content":[{"text":"Hello."}]}]`, invalid, "messages[0].content[0].type"},
		{messagesAPI, `"messages":[{"role":"user","content":[{"type":"image"}]}]`, invalid, "messages[0].content[0].source"},
		{messagesAPI, `"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"read","input":"x"}]}]`, invalid, "messages[0].content[0].input"},
		{messagesAPI, `"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_x"}]}]`, invalid, "messages[0].content[0].tool_use_id"},
		{messagesAPI, `"tools":[{"input_schema":{}}]`, invalid, "tools[0].name"},
		{messagesAPI, `"tools":[` + messagesTool + `,` + messagesTool + `]`, duplicate, "tools"},
		{messagesAPI, `"tools":[` + messagesTool + `],"tool_choice":{"type":"tool","name":"edit"}`, invalid, "tool_choice"},
		{messagesAPI, `"tools":[` + messagesSearch + `]`, hosted, "tools"},
		{messagesAPI, `"tools":[` + messagesTool + `,` + messagesSearch + `],"tool_choice":{"type":"tool","name":"web_search"}`, hosted, "tools"},
		{messagesAPI, `"thinking":true`, invalid, "thinking"},
	} {
		t.Run(bad.p.name+"/"+bad.field, func(t *testing.T) {
			t.Log(bad.members)
			refused(t, g.post(t, bad.p, bad.p.request("{"+bad.members+"}")), bad.code, bad.field)
		})
	}
	must(t, len(upstream.Requests(openaisim.ChatPath)) == 0, "the upstream was called")
}

func TestOddInputIsOrdinary(t *testing.T) {
	upstream := &lenient{}
	g := before(t, upstream, "models = ['"+openaisim.Model+"']")
	for _, p := range protocols {
		for name, odd := range map[string]struct{ body, text string }{
			"lone surrogate":      {strings.Replace(p.request(), "Hello.", `cut \ud83d`, 1), "cut \uFFFD"},
			"invalid UTF-8":       {strings.Replace(p.request(), "Hello.", "cut \xf0", 1), "cut \uFFFD"},
			"brackets in a text":  {strings.Replace(p.request(), "Hello.", nested(300), 1), nested(300)},
			"nested to the limit": {p.request(`{"extra":` + nested(255) + `}`), "Hello."},
		} {
			t.Run(p.name+"/"+name, func(t *testing.T) {
				got := g.post(t, p, odd.body)
				must(t, got.text == "ok", "the reply is %s", got.raw)
				must(t, gjson.Get(upstream.body(), "messages.0.content").Str == odd.text, "the upstream got %s", upstream.body())
			})
		}
	}
}
