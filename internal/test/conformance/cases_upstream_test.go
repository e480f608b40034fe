package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// script is the upstream's reply in a case: chunks, or else a literal status, headers and body.
type script struct {
	Chunks []chunk
	// End is done (the default, with [DONE]), close (without it), reset or hang.
	End string
	SSE framing
	// Always is json for one whole completion. The gateway always asks for sse.
	Always string

	Status  int
	Headers map[string]string
	Body    json.RawMessage
}

// chunk is one of: a choice, usage alone, a call, a literal event, literal bytes, or a pause.
type chunk struct {
	Delta, Usage  json.RawMessage
	Finish        string
	Call          *describedCall
	Data          json.RawMessage
	Raw           string
	WaitForClient string
}

// describedCall finds its tool by description, since the gateway may have changed the name.
type describedCall struct {
	DescribedAs, ID string
	Arguments       json.RawMessage
	Input           *string
}

type framing struct {
	EOL                                          string
	BOM, NoSpace, Comments, Multiline, SplitUTF8 bool
}

func (s *script) play(t *testing.T, w http.ResponseWriter, r *http.Request, asked sim.Conversation, received *transcript) {
	if s.Status != 0 {
		var headers []string
		for name, value := range s.Headers {
			headers = append(headers, name, value)
		}
		sim.Status(s.Status, gjson.ParseBytes(s.Body).String(), headers...)(w, r)
		return
	}
	var chunks []chunk
	calls := 0
	for _, next := range s.Chunks {
		if next.Call == nil {
			chunks = append(chunks, next)
		} else {
			chunks, calls = append(chunks, next.Call.chunks(t, calls, asked.Tools)...), calls+1
		}
	}
	switch s.Always {
	case "json":
		sim.Status(http.StatusOK, fold(chunks))(w, r)
	case "", "sse":
		s.stream(w, r, chunks, received)
	default:
		t.Errorf("unknown always: %q", s.Always)
	}
	switch s.End {
	case "reset":
		sim.Cut()(w, r)
	case "hang":
		<-r.Context().Done()
	case "", "done", "close":
	default:
		t.Errorf("unknown end: %q", s.End)
	}
}

func (s *script) stream(w http.ResponseWriter, r *http.Request, chunks []chunk, received *transcript) {
	send := func(text string) { sim.Stream(text)(w, r) }
	if s.SSE.BOM {
		send("\uFEFF")
	}
	for _, next := range chunks {
		switch {
		case next.WaitForClient != "":
			received.await(r.Context(), next.WaitForClient)
		case next.Raw != "":
			send(next.Raw)
		default:
			send(s.SSE.frame(next.event()))
		}
	}
	if s.End == "" || s.End == "done" {
		send(s.SSE.frame("[DONE]"))
	}
}

func (c chunk) event() string {
	if c.Data != nil {
		return gjson.ParseBytes(c.Data).String()
	}
	event := `{"id":"chatcmpl-mock","object":"chat.completion.chunk","created":1,"model":"m","choices":[]}`
	if c.Delta != nil || c.Finish != "" {
		event, _ = sjson.SetRaw(event, "choices.0", `{"index":0,"delta":`+cmp.Or(string(c.Delta), "{}")+`,"finish_reason":null}`)
	}
	if c.Finish != "" {
		event, _ = sjson.Set(event, "choices.0.finish_reason", c.Finish)
	}
	if c.Usage != nil {
		event, _ = sjson.SetRaw(event, "usage", string(c.Usage))
	}
	return event
}

func (f framing) frame(data string) string {
	var shaped bytes.Buffer
	if f.Multiline && json.Indent(&shaped, []byte(data), "", " ") == nil || json.Compact(&shaped, []byte(data)) == nil {
		data = shaped.String()
	}
	prefix := "data: "
	if f.NoSpace {
		prefix = "data:"
	}
	event := prefix + strings.ReplaceAll(data, "\n", "\n"+prefix) + "\n\n"
	if f.Comments {
		event = ": still working\n\nid: 7\nretry: 3000\n" + event
	}
	return strings.ReplaceAll(event, "\n", cmp.Or(f.EOL, "\n"))
}

func (c *describedCall) chunks(t *testing.T, index int, tools []sim.Function) []chunk {
	at := slices.IndexFunc(tools, func(tool sim.Function) bool { return strings.Contains(tool.Description, c.DescribedAs) })
	if at < 0 {
		t.Errorf("no tool is described as %q", c.DescribedAs)
		return nil
	}
	arguments := string(c.Arguments)
	if c.Input != nil {
		names := gjson.GetBytes(tools[at].Schema, "properties.@keys").Array()
		if len(names) != 1 || gjson.GetBytes(tools[at].Schema, "properties."+names[0].Str+".type").Str != "string" {
			t.Errorf("a freeform tool needs one string parameter: %s", tools[at].Schema)
			return nil
		}
		arguments = sim.JSON(map[string]string{names[0].Str: *c.Input})
	}
	chunks := []chunk{callHead(index, c.ID, tools[at].Name)}
	for _, piece := range sim.Deltas(arguments) {
		chunks = append(chunks, callPiece(index, piece))
	}
	return chunks
}

func callHead(index int, id, name string) chunk {
	return callChunk(index, `"id":`+sim.JSON(id)+`,"type":"function","function":{"name":`+sim.JSON(name)+`,"arguments":""}`)
}

func callPiece(index int, arguments string) chunk {
	return callChunk(index, `"function":{"arguments":`+sim.JSON(arguments)+`}`)
}

func callChunk(index int, members string) chunk {
	return chunk{Delta: []byte(`{"tool_calls":[{"index":` + strconv.Itoa(index) + `,` + members + `}]}`)}
}

// fold returns the chunks as one completion.
func fold(chunks []chunk) string {
	whole := `{"id":"chatcmpl-mock","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":null}}]}`
	extend := func(path string, piece gjson.Result) {
		if path = "choices.0.message." + path; piece.Str != "" {
			whole, _ = sjson.Set(whole, path, gjson.Get(whole, path).Str+piece.Str)
		}
	}
	for _, next := range chunks {
		if gjson.GetBytes(next.Data, "error").Exists() {
			return string(next.Data)
		}
		delta := gjson.ParseBytes(next.Delta)
		for _, path := range []string{"content", "refusal", "reasoning", "reasoning_content"} {
			extend(path, delta.Get(path))
		}
		for _, piece := range delta.Get("tool_calls").Array() {
			for _, path := range []string{"id", "type", "function.name", "function.arguments"} {
				extend("tool_calls."+piece.Get("index").Raw+"."+path, piece.Get(path))
			}
		}
		if next.Finish != "" {
			whole, _ = sjson.Set(whole, "choices.0.finish_reason", next.Finish)
		}
		if next.Usage != nil {
			whole, _ = sjson.SetRaw(whole, "usage", string(next.Usage))
		}
	}
	return whole
}

// transcript is what the client has received, which the upstream can wait on.
type transcript struct {
	mu      sync.Mutex
	text    strings.Builder
	changed chan struct{}
	onWrite func(all string)
}

func (r *transcript) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text.Write(p)
	r.onWrite(r.text.String())
	select {
	case r.changed <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (r *transcript) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

// await leaves it to the client's timeout to fail a gateway that holds the text back.
func (r *transcript) await(ctx context.Context, text string) {
	for !strings.Contains(r.String(), text) && ctx.Err() == nil {
		select {
		case <-r.changed:
		case <-ctx.Done():
		}
	}
}
