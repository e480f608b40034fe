package chatapi_test

import (
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint/endpointtest"
)

func FuzzStream(f *testing.F) {
	events := func(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }
	delta := func(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }
	const stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	fuzztest.Upstream{
		Read: func(t *testing.T, reply io.Reader) iter.Seq2[providers.Event, error] {
			remote := endpointtest.On(t, func(*http.Request) io.Reader { return reply })
			return chatapi.New(remote, "chat/completions").Stream(t.Context(), &providers.Request{Tools: []providers.Tool{{Name: "get_time"}}})
		},
		Delta: events(delta(`"content":%s`)),
		End:   events(stop, "[DONE]"),
	}.Fuzz(f,
		events(delta(`"reasoning_content":"a"`), delta(`"reasoning":"b"`), "ping", delta(`"content":[{"thinking":[{"text":"c"}]},{"text":"d"}],"refusal":"e"`),
			`{"choices":[{"finish_reason":"stop","stop_reason":"END"}]}`, "[DONE]"),
		events(delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"get_"}}]`), delta(`"tool_calls":[{"index":0,"function":{"name":"time","arguments":"{\"x\":"}}]`),
			delta(`"tool_calls":[{"index":1,"function":{"name":"f","arguments":{}},"extra_content":{"s":1}},{"index":0,"function":{"arguments":"1}"}}]`), stop),
		events(delta(`"function_call":{"name":"f","arguments":"{\"x"}`), stop),
		events(delta(`"content":"a"`), `{"choices":[{"finish_reason":"length"}]}`,
			`{"usage":{"prompt_tokens":20,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":8,"cache_write_tokens":1},"completion_tokens_details":{"reasoning_tokens":4}}}`),
		events(delta(`"content":"a"`), `{"error":{"code":429,"message":"bad key `+fuzztest.Secret+`, retry in 2s"}}`),
		"event: error\n"+events(`{"message":"maximum context length is 4096 tokens, you requested 5000"}`),
		`{"choices":[{"message":{"content":"a","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]},"finish_reason":"tool_calls","usage":{"prompt_tokens":"3","cached_tokens":2}}]}`,
		events(stop, `{"usage":{"prompt_tokens":2,"completion_tokens":1,"cached_tokens":8,"completion_tokens_details":{"reasoning_tokens":4}}}`),
		`[{"error":{"code":400,"message":"reasoning_effort"}}]`,
		"<html>",
	)
}
