package responsesapi_test

import (
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint/endpointtest"
	"github.com/xadapter/x-adapter/providers/internal/responsesapi"
)

func event(typ, fields string) string {
	return `data: {"type":"response.` + typ + `",` + fields + "}\n\n"
}
func added(item string) string        { return event("output_item.added", `"item":`+item) }
func done(item string) string         { return event("output_item.done", `"item":`+item) }
func ended(typ, fields string) string { return event(typ, `"response":{`+fields+`}`) }

const (
	call    = `{"type":"function_call","id":"fc","call_id":"c","name":"f","arguments":"{\"x\":1}"}`
	custom  = `{"type":"custom_tool_call","id":"ctc","call_id":"c","name":"f","input":"a\"b"}`
	message = `{"type":"message","id":"m","content":[{"type":"output_text","text":"hi"}]}`
)

var (
	hi        = event("output_text.delta", `"item_id":"m","delta":"hi"`)
	completed = ended("completed", `"status":"completed"`)
	halfCall  = added(call) + event("function_call_arguments.delta", `"item_id":"fc","delta":"{\"x\":"`)
)

// replies are streams, each with the events that it amounts to.
var replies = map[string]struct{ stream, want string }{
	"text is not repeated":      {hi + done(message) + ended("completed", `"output":[`+message+`]`), "text hi|stop"},
	"only whole items":          {done(message) + done(call) + completed, `text hi|call f|arguments {"x":1}|stop`},
	"only the final response":   {ended("completed", `"output":[`+message+`,`+call+`]`), `text hi|call f|arguments {"x":1}|stop`},
	"a document":                {`{"object":"response","status":"completed","error":null,"output":[` + message + `]}`, "text hi|stop"},
	"the rest of the arguments": {halfCall + done(call) + completed, `call f|arguments {"x":|arguments 1}|stop`},
	"a custom call":             {added(custom) + done(custom) + completed, `call f|arguments {"input":"a\"b"}|stop`},
	"a refusal":                 {event("refusal.delta", `"delta":"no"`) + completed, "text no|stop"},
	"an unknown item":           {done(`{"type":"x_call","input":[1]}`) + completed, `opaque x_call{"input":[1]}|stop`},
	"two messages":              {hi + done(message) + done(strings.Replace(message, `"m"`, `"n"`, 1)) + completed, "text hi|text \n\nhi|stop"},
	"a new ID in every event": {
		event("output_text.delta", `"item_id":"a","output_index":0,"delta":"hi"`) + event("output_item.done", `"output_index":0,"item":`+message) +
			ended("completed", `"output":[`+strings.Replace(message, `"m"`, `"n"`, 1)+`]`), "text hi|stop",
	},
	"summaries": {
		event("reasoning_summary_text.delta", `"item_id":"r","delta":"a"`) + event("reasoning_summary_text.delta", `"item_id":"r","summary_index":1,"delta":"b"`) +
			done(`{"type":"reasoning","id":"r","encrypted_content":"E"}`) + hi + completed, "reasoning a|reasoning \n\nb|signature responses:r:E|text hi|stop",
	},
	"items that all close at the end": {
		event("reasoning_text.delta", `"item_id":"r","delta":"a"`) + hi + done(`{"type":"reasoning","id":"r","encrypted_content":""}`) + done(message) + completed,
		"reasoning a|signature responses:r:plain|text hi|stop",
	},

	"the output limit":               {hi + ended("incomplete", `"incomplete_details":{"reason":"max_output_tokens"}`), "text hi|length"},
	"incomplete for a new reason":    {hi + ended("incomplete", `"incomplete_details":{"reason":"stop"}`), "text hi|length"},
	"a filter":                       {hi + ended("incomplete", `"incomplete_details":{"reason":"content_filter"}`), "text hi|content_filter"},
	"completed, but incomplete":      {hi + ended("completed", `"status":"incomplete"`), "text hi|length"},
	"completed at the limit":         {hi + ended("completed", `"usage":{"input_tokens":3,"output_tokens":100}`), "text hi|length"},
	"completed with half a call":     {halfCall + completed, `call f|arguments {"x":|length`},
	"completed with a cut custom":    {done(strings.Replace(custom, `"id"`, `"status":"incomplete","id"`, 1)) + completed, "length"},
	"completed with an open custom":  {added(custom) + completed, "upstream_stream_truncated"},
	"completed with an open call":    {added(call) + completed, "call f|upstream_stream_truncated"},
	"completed with a nameless call": {done(`{"type":"function_call","arguments":"{}"}`) + completed, "upstream_stream_truncated"},
	"completed, but failed":          {hi + ended("completed", `"status":"failed"`), "text hi|upstream_stream_truncated"},
	"failed without a reason":        {hi + ended("failed", `"error":null`), "text hi|upstream_stream_truncated"},
	"cancelled":                      {hi + ended("cancelled", ``), "text hi|upstream_stream_truncated"},
	"no last event":                  {hi + done(message), "text hi|upstream_stream_truncated"},
	"[DONE] too early":               {hi + "data: [DONE]\n\n", "text hi|upstream_stream_truncated"},
	"a document that is queued":      {`{"status":"queued","output":[]}`, "upstream_stream_truncated"},
	"a chat completion":              {`{"choices":[{"message":{"content":"hi"}}]}`, "upstream_invalid_response"},
	"an overflow":                    {ended("failed", `"error":{"code":"context_length_exceeded","message":"`+fuzztest.Secret+`"}`), "context_length_exceeded"},
}

func read(t *testing.T, reply io.Reader) iter.Seq2[providers.Event, error] {
	remote := endpointtest.On(t, func(*http.Request) io.Reader { return reply })
	return responsesapi.New(remote, "responses").Stream(t.Context(), &providers.Request{MaxOutputTokens: 100})
}

func TestReplies(t *testing.T) {
	labels := map[providers.EventKind]string{
		providers.Text: "text ", providers.Reasoning: "reasoning ", providers.Signature: "signature ",
		providers.Call: "call ", providers.Arguments: "arguments ", providers.Opaque: "opaque ",
	}
	for name, c := range replies {
		transcript := fuzztest.Record(t, read(t, strings.NewReader(c.stream)))
		var got []string
		for _, e := range transcript.Events {
			got = append(got, labels[e.Kind]+e.Text+e.Name+e.Extra+string(e.Reason))
		}
		if code, _, failed := strings.Cut(transcript.Failure, ":"); failed {
			got = append(got, code)
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func FuzzStream(f *testing.F) {
	seeds := []string{
		"<html>",
		"data: error \x87\n\n",
		hi + done(`{"type":"message","id":"m","phase":"commentary","content":[{"text":"hi","annotations":[{"type":"url_citation"}]}]}`) +
			ended("completed", `"usage":{"input_tokens":2,"output_tokens":1,"input_tokens_details":{"cached_tokens":8},"output_tokens_details":{"reasoning_tokens":4}}`),
	}
	for _, name := range slices.Sorted(maps.Keys(replies)) {
		seeds = append(seeds, replies[name].stream)
	}
	fuzztest.Upstream{Read: read, Delta: event("output_text.delta", `"delta":%s`), End: completed}.Fuzz(f, seeds...)
}
