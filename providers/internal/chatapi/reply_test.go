package chatapi_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint/endpointtest"
)

type summary struct {
	arguments string
	// end is the finish reason, or the error's code.
	end      string
	progress int
}

func summarize(t *testing.T, stream string) (got summary) {
	remote := endpointtest.On(t, func(*http.Request) io.Reader { return strings.NewReader(stream) })
	req := &providers.Request{Tools: []providers.Tool{
		{Name: "set", Schema: []byte(`{"type":"object","required":["a"]}`)},
		{Name: "now", Schema: []byte(`{"type":"object"}`)},
	}}
	for event, err := range chatapi.New(remote, "chat/completions").Stream(t.Context(), req) {
		switch {
		case err != nil:
			got.end = providers.AsError(err).Code
		case event.Kind == providers.Arguments:
			got.arguments += event.Text
		case event.Kind == providers.Finish:
			got.end = string(event.Reason)
		case event.Kind == providers.Progress:
			got.progress++
		}
	}
	return got
}

func call(name string, pieces ...string) string {
	const start = `data: {"choices":[{"delta":{"tool_calls":[{"index":0,`
	events := []string{start + `"id":"a","function":{"name":"` + name + `","arguments":""}}]}}]}`}
	for _, piece := range pieces {
		events = append(events, start+`"function":{"arguments":`+string(jsonx.AppendString(nil, piece))+`}}]}}]}`)
	}
	return strings.Join(events, "\n\n") + "\n\n"
}

func finish(reason string) string {
	return `data: {"choices":[{"finish_reason":"` + reason + `"}]}` + "\n\n"
}

func TestHowACallEnds(t *testing.T) {
	const done, truncated = "data: [DONE]\n\n", "upstream_stream_truncated"
	long := `{"a":"` + strings.Repeat("x", 40) + `"}`
	var growing []string
	for i := range long {
		growing = append(growing, long[:i+1])
	}
	for name, c := range map[string]struct{ stream, arguments, end string }{
		"cumulative":            {call("set", `{"a":`, `{"a":1`, `{"a":12}`) + finish("tool_calls"), `{"a":12}`, "stop"},
		"cumulative and long":   {call("set", growing...) + finish("tool_calls"), long, "stop"},
		"looks cumulative":      {call("set", `{"a":`, `{"a":1`, `0`, `}}`) + finish("tool_calls"), `{"a":{"a":10}}`, "stop"},
		"looks whole":           {call("set", `{"a":`, `{"a":1}`, `}`) + finish("tool_calls"), `{"a":{"a":1}}`, "stop"},
		"closes both":           {call("set", `{"a":`, `{"a":1}}`) + done, `{"a":{"a":1}}`, "stop"},
		"looks whole, but cut":  {call("set", `{"a":`, `{"a":1}`) + finish("length"), `{"a":{"a":1}`, "length"},
		"cut after its name":    {call("set") + done, "", truncated},
		"needs no arguments":    {call("now") + done, "", "stop"},
		"stop after a failure":  {call("now") + finish("timeout") + finish("stop"), "", truncated},
		"failure behind a stop": {call("now") + `data: {"choices":[{"finish_reason":"stop","native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`, "", "upstream_invalid_response"},
	} {
		if got := summarize(t, c.stream); got.arguments != c.arguments || got.end != c.end {
			t.Errorf("%s: got %+v, want %s and %s", name, got, c.arguments, c.end)
		}
	}
}

func TestCommentsAreProgress(t *testing.T) {
	if got := summarize(t, ": waiting\n\n: still\n\n: without a blank line\n"); got.progress != 3 {
		t.Errorf("got %+v", got)
	}
}
