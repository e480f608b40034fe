package messagesapi_test

import (
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint/endpointtest"
	"github.com/xadapter/x-adapter/providers/internal/messagesapi"
)

func FuzzStream(f *testing.F) {
	event := func(name, fields string) string { return "event: " + name + "\ndata: {" + fields + "}\n\n" }
	start := func(block string) string {
		return event("content_block_start", `"index":0,"content_block":{`+block+`}`)
	}
	delta := func(fields string) string { return event("content_block_delta", `"index":0,"delta":{`+fields+`}`) }
	end := func(reason string, usage ...string) string {
		return event("content_block_stop", `"index":0`) +
			event("message_delta", `"delta":{"stop_reason":"`+reason+`","stop_sequence":"END"},"usage":{`+strings.Join(usage, ",")+`}`) + event("message_stop", "")
	}
	fuzztest.Upstream{
		Read: func(t *testing.T, reply io.Reader) iter.Seq2[providers.Event, error] {
			remote := endpointtest.On(t, func(*http.Request) io.Reader { return reply })
			return messagesapi.New(remote, "messages").Stream(t.Context(), &providers.Request{})
		},
		Start: start(`"type":"text","text":""`),
		Delta: delta(`"type":"text_delta","text":%s`),
		End:   end("end_turn"),
	}.Fuzz(f,
		event("message_start", `"type":"message_start","message":{"usage":{"input_tokens":9,"cache_read_input_tokens":8,"cache_creation_input_tokens":0}}`)+
			start(`"type":"thinking"`)+delta(`"thinking":"a"`)+delta(`"signature":"c2ln"`)+event("ping", "")+start(`"type":"redacted_thinking","data":"AA=="`)+
			end("stop_sequence", `"output_tokens":9`, `"output_tokens_details":{"thinking_tokens":4}`),
		start(`"type":"tool_use","id":"a","name":"f","input":{}`)+delta(`"partial_json":"{\"x\":"`)+delta(`"partial_json":"1}"`)+
			start(`"type":"tool_use","id":"b","name":"f","input":{"x":2}`)+end("tool_use"),
		start(`"type":"tool_use","id":"a","name":"f"`)+delta(`"partial_json":"{\"x"`)+end("tool_use"),
		start(`"type":"server_tool_use"`)+delta(`"partial_json":"{"`)+end("refusal"),
		start(`"type":"text","text":"a"`)+event("error", `"type":"error","error":{"type":"overloaded_error","message":"bad key `+fuzztest.Secret+`"}`),
		end("end_turn", `"output_tokens":1`, `"output_tokens_details":{"thinking_tokens":4}`),
		`{"content":[{"type":"text","text":"a"},{"type":"tool_use","id":"a","name":"f","input":{}}],"stop_reason":"max_tokens","usage":{"input_tokens":1,"output_tokens":2}}`,
		`{"error":{"type":"billing_error","message":"API usage limits"}}`,
		"<html>",
	)
}
