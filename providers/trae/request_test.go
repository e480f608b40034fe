package trae

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

// sent returns the body that Trae gets for req, and what was reported as dropped.
func sent(t *testing.T, req *providers.Request) (body string, dropped []string) {
	t.Helper()
	got := collect(t, signedIn(t, func(req *http.Request) (*http.Response, error) {
		data, _ := io.ReadAll(req.Body)
		body = string(data)
		return answer(200, sample(t, "text.sse"))
	}).Stream(t.Context(), req))
	return body, got.dropped
}

func calls(id, name, arguments string) providers.Message {
	return providers.Message{Role: providers.Assistant, Parts: []providers.Part{{Kind: providers.CallPart, CallID: id, Name: name, Text: arguments}}}
}

func result(id string, content ...providers.Part) providers.Message {
	return providers.Message{Role: providers.User, Parts: []providers.Part{{Kind: providers.ResultPart, CallID: id, Content: content}}}
}

func TestTheSampleRequest(t *testing.T) {
	pro, _ := sampleModels(t)
	body, dropped := sent(t, &providers.Request{
		Model: pro, Effort: "low", Session: "00000000-0000-4000-8000-000000000002",
		Messages: []providers.Message{
			says(providers.System, "Answer briefly."),
			says(providers.User, "Weather in Oslo?"),
			calls("call_sample_a", "get_weather", `{"city":"Oslo"}`),
			result("call_sample_a", providers.Part{Kind: providers.TextPart, Text: "4 C, rain"}),
		},
		Tools: []providers.Tool{{
			Name: "get_weather", Description: "Current weather for a city",
			Schema: json.RawMessage(`{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}`),
		}},
	})
	uuids := regexp.MustCompile(`"(request|session)_id":"[0-9a-f-]{36}"`)
	got, want := uuids.ReplaceAllString(body, "$1"), uuids.ReplaceAllString(compact(sample(t, "chat-request.json")), "$1")
	if got != want || dropped != nil {
		t.Errorf("body is\n%s\nwant\n%s\ndropped %q", got, want, dropped)
	}
}

func TestRequestFields(t *testing.T) {
	type request = providers.Request
	pro, lite := sampleModels(t)
	two := []providers.Tool{{Name: "a"}, {Name: "b"}}
	const toolB = `{"type":"function","function":{"name":"b","description":"","parameters":"{\"type\":\"object\",\"properties\":{}}"}}`
	const plainEnd = `"parallel_tool_calls":true}`
	image := providers.Part{Kind: providers.ImagePart, Media: &providers.Media{Type: "image/png", Base64: "AAAA"}}
	marker := json.RawMessage(`{"type":"ephemeral"}`)
	add := func(messages ...providers.Message) func(*request) {
		return func(r *request) { r.Messages = append(r.Messages, messages...) }
	}

	for name, c := range map[string]struct {
		change  func(*request)
		want    string
		dropped []string
	}{
		"the client's limit":   {func(r *request) { r.MaxOutputTokens = 9 }, `"max_tokens":9,`, nil},
		"too high a limit":     {func(r *request) { r.MaxOutputTokens = 64000 }, `"max_tokens":32000,`, []string{"max_tokens_above_model_limit"}},
		"no limit at all":      {func(r *request) { r.Model = lite }, `"max_tokens":32768,`, nil},
		"the model's function": {func(r *request) { r.Model = lite }, `"function":"solo_agent","config_name":"sample-lite","model":"sample-lite","model_name":"sample-lite-v2"`, nil},
		"a listed effort":      {func(r *request) { r.Effort = "high" }, `"reasoning_effort":"high"`, nil},
		"xhigh":                {func(r *request) { r.Effort = "xhigh" }, `"reasoning_effort":"extra_high"`, nil},
		"an unlisted effort":   {func(r *request) { r.Effort = "none" }, plainEnd, []string{"reasoning_effort"}},
		"no tool":              {func(r *request) { r.Tools, r.ToolChoice.Mode = two, providers.ToolNone }, plainEnd, nil},
		"any tool":             {func(r *request) { r.Tools, r.ToolChoice.Mode = two, providers.ToolRequired }, `,` + toolB + `],"tool_choice":"required"}`, nil},
		"a named tool": {
			func(r *request) {
				r.Tools, r.ToolChoice = two, providers.ToolChoice{Mode: providers.ToolRequired, Name: "b"}
			},
			`"tools":[` + toolB + `],"tool_choice":"required"}`, nil,
		},
		"sampling": {
			func(r *request) {
				r.Temperature, r.TopP, r.TopK, r.Stop = new(0.0), new(1.0), new(5), []string{"x"}
				r.Format.JSON, r.ParallelCalls = true, new(false)
			},
			`"max_tokens":32000,` + plainEnd, []string{"temperature", "top_p", "top_k", "stop", "response_format", "parallel_tool_calls"},
		},
		"a marked text": {func(r *request) { r.Messages[0].Parts[0].Cache = marker }, `"text":"hello"}]}]`, []string{"cache_control"}},
		"a marked tool": {func(r *request) { r.Tools = []providers.Tool{{Name: "b", Cache: marker}} }, toolB, []string{"cache_control"}},
		"earlier reasoning": {
			add(providers.Message{Role: providers.Assistant, Parts: []providers.Part{{Kind: providers.ReasoningPart, Text: "hm"}, {Kind: providers.TextPart, Text: "hi"}}}),
			`{"role":"assistant","content":[{"type":"text","text":"hi"}]}]`, []string{"reasoning"},
		},
		"an empty call and result": {
			add(calls("1", "a", ""), result("1")),
			`"arguments":"{}"}}]},{"role":"tool","tool_call_id":"1","name":"a","content":[{"type":"text","text":""}]}]`, nil,
		},
		"an unanswered call": {add(calls("1", "a", "{}")), `{"role":"tool","tool_call_id":"1"`, []string{"missing_tool_result"}},
		"an image": {
			func(r *request) { r.Messages[0].Parts = append(r.Messages[0].Parts, image) },
			`[{"type":"text","text":"hello"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]`, nil,
		},
		"a cut character": {add(says(providers.User, "a\xf0")), `"text":"a` + "\uFFFD" + `"`, nil},
	} {
		req := hello(pro)
		c.change(req)
		if body, dropped := sent(t, req); !strings.Contains(body, c.want) || !slices.Equal(dropped, c.dropped) {
			t.Errorf("%s: body is\n%s\nwant in it\n%s\ndropped %q, want %q", name, body, c.want, dropped, c.dropped)
		}
	}
}

// BenchmarkAgentTurn sends 400 KB of history with 30 tools, and reads 1,000 deltas.
func BenchmarkAgentTurn(b *testing.B) {
	pro, _ := sampleModels(b)
	req := hello(pro)
	for i := range 100 {
		id := fmt.Sprint("call_", i)
		output := providers.Part{Kind: providers.TextPart, Text: strings.Repeat("\tif err != nil { return \"no\" }\n", 115)}
		req.Messages = append(req.Messages, calls(id, "read", `{"path":"main.go"}`), result(id, output))
	}
	for i := range 30 {
		schema := fmt.Sprintf(`{"type":"object","properties":{"p%d":{"type":"string","description":%q}}}`, i, strings.Repeat("word ", 200))
		req.Tools = append(req.Tools, providers.Tool{Name: fmt.Sprint("tool", i), Schema: json.RawMessage(schema)})
	}
	delta := event("output", `{"response":"word ","reasoning_content":"","tool_calls":null}`)
	p := signedIn(b, always(200, strings.Repeat(delta, 1000)+done))
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range p.Stream(b.Context(), req) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
