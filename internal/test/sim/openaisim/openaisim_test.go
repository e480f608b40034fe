package openaisim

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func TestOfficialSDKCompletesARoundTrip(t *testing.T) {
	const arguments = `{"city":"Tromsø"}`
	endpoint := New(sim.RoundTrip("weather", arguments), "key")
	server := httptest.NewServer(endpoint)
	defer server.Close()
	client := openai.NewClient(option.WithBaseURL(server.URL+"/v1"), option.WithAPIKey("key"))
	params := openai.ChatCompletionNewParams{
		Model:    Model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Weather?")},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "weather"})},
	}

	var first openai.ChatCompletionAccumulator
	stream := client.Chat.Completions.NewStreaming(t.Context(), params)
	for stream.Next() {
		first.AddChunk(stream.Current())
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	asked := first.Choices[0].Message
	if len(asked.ToolCalls) != 1 || asked.ToolCalls[0].Function.Arguments != arguments {
		t.Fatalf("calls = %+v, want one with %s", asked.ToolCalls, arguments)
	}
	if got := first.Usage.TotalTokens; got != 0 {
		t.Errorf("a stream that did not ask for usage got %d tokens", got)
	}

	params.Messages = append(params.Messages, asked.ToParam(), openai.ToolMessage("snow", asked.ToolCalls[0].ID))
	second, err := client.Chat.Completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := second.Choices[0].Message.Content, "The tool said: snow"; got != want || second.Usage.PromptTokens == 0 {
		t.Errorf("answer = %q after %d tokens, want %q after some", got, second.Usage.PromptTokens, want)
	}
}

func TestRefusals(t *testing.T) {
	const tools = `"tools":[{"type":"function","function":{"name":"weather","parameters":{"type":"object"}}}],`
	const result = `,{"role":"tool","tool_call_id":"a","content":"snow"}`
	const valid = `{"model":"sim-model",` + tools + `"tool_choice":"auto","stream":true,"stream_options":{},"messages":[
		{"role":"user","content":[{"type":"text","text":"Weather?"}]},
		{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"weather","arguments":"{}"}}]}` + result + `]}`

	for _, tt := range []struct {
		name, key, old, new string
		status              int
		reason              string
	}{
		{"nothing wrong", "key", "", "", 200, ""},
		{"wrong key", "other", "", "", 401, "API key"},
		{"unknown model", "key", "sim-model", "other", 404, "does not exist"},
		{"foreign field", "key", `"stream":true`, `"stream":true,"thinking":{}`, 400, "thinking"},
		{"cache marker", "key", `"text":"Weather?"`, `"text":"Weather?","cache_control":{}`, 400, "cache_control"},
		{"developer", "key", `"user"`, `"developer"`, 400, "role"},
		{"stream options alone", "key", `"stream":true,`, "", 400, "stream_options"},
		{"choice without tools", "key", tools, "", 400, "without tools"},
		{"choice of no tool", "key", `"auto"`, `{"type":"function","function":{"name":"other"}}`, 400, "tool_choice"},
		{"bad tool name", "key", `"weather"`, `"a.b"`, 400, "valid name"},
		{"schema as text", "key", `{"type":"object"}`, `"{}"`, 400, "parameters"},
		{"empty arguments", "key", `"{}"`, `""`, 400, "JSON arguments"},
		{"image in a result", "key", `"snow"`, `[{"type":"image_url","image_url":{"url":"data:,"}}]`, 400, "user's image"},
		{"call without result", "key", result, "", 400, "no result"},
		{"result twice", "key", result, result + result, 400, "not an open call"},
		{"text before the result", "key", result, `,{"role":"user","content":"x"}` + result, 400, "comes before"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			endpoint := New(sim.Say("hi"), "key")
			req := httptest.NewRequest(http.MethodPost, ChatPath, strings.NewReader(strings.Replace(valid, tt.old, tt.new, 1)))
			req.Header.Set("Authorization", "Bearer "+tt.key)
			req.Header.Set("Content-Type", "application/json")
			w := httptest.NewRecorder()
			endpoint.ServeHTTP(w, req)
			if got := strings.Join(endpoint.Refusals(), "\n"); w.Code != tt.status || !strings.Contains(got, tt.reason) {
				t.Errorf("got %d, refusals %q; want %d, %q", w.Code, got, tt.status, tt.reason)
			}
		})
	}
}
