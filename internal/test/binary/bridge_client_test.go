package binary

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	viaChat      = "chat/completions"
	viaResponses = "responses"
	viaMessages  = "messages"
)

// bridgeClient keeps a history and sends all of it each time, as coding agents
// do. A copy of it goes its own way.
type bridgeClient struct {
	w                        *bridgeFixture
	protocol, model, session string
	stream                   bool
	system                   string
	tools                    []string
	extra                    string   // more members of the request
	history                  []string // JSON
}

type bridgeReply struct {
	status              int
	id, text, reasoning string
	calls               []sim.Call
	code, raw           string
}

// chatter has no tools.
func (w *bridgeFixture) chatter(session string) bridgeClient {
	return bridgeClient{w: w, protocol: viaChat, model: "doubao-work-auto", session: session, system: "A secret instruction."}
}

// agent has the weather tool, and any others.
func (w *bridgeFixture) agent(session string, tools ...string) bridgeClient {
	c := w.chatter(session)
	c.tools = append([]string{weatherCall.Name}, tools...)
	return c
}

func (c *bridgeClient) add(format string, values ...any) {
	for i, value := range values {
		values[i] = sim.JSON(value)
	}
	c.history = append(slices.Clip(c.history), fmt.Sprintf(format, values...))
}

func (c *bridgeClient) addText(role, text string) { c.add(`{"role":%s,"content":%s}`, role, text) }

func (c *bridgeClient) addResult(id, text string) {
	c.add(map[string]string{
		viaChat:      `{"role":"tool","tool_call_id":%s,"content":%s}`,
		viaResponses: `{"type":"function_call_output","call_id":%s,"output":%s}`,
		viaMessages:  `{"role":"user","content":[{"type":"tool_result","tool_use_id":%s,"content":%s}]}`,
	}[c.protocol], id, text)
}

func (c *bridgeClient) addReply(r bridgeReply) {
	if len(r.calls) == 0 {
		c.addText("assistant", r.text)
		return
	}
	var calls []string
	switch c.protocol {
	case viaChat:
		for _, call := range r.calls {
			calls = append(calls, fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}`, call.ID, call.Name, sim.JSON(call.Arguments)))
		}
		c.add(`{"role":"assistant","content":%s,"tool_calls":%s}`, r.text, json.RawMessage("["+strings.Join(calls, ",")+"]"))
	case viaResponses:
		if r.text != "" {
			c.addText("assistant", r.text)
		}
		for _, call := range r.calls {
			c.add(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, call.ID, call.Name, call.Arguments)
		}
	case viaMessages:
		for _, call := range r.calls {
			calls = append(calls, fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`, call.ID, call.Name, call.Arguments))
		}
		blocks := strings.Join(calls, ",")
		if r.text != "" {
			blocks = `{"type":"text","text":` + sim.JSON(r.text) + "}," + blocks
		}
		c.history = append(slices.Clip(c.history), `{"role":"assistant","content":[`+blocks+"]}")
	}
}

func (c *bridgeClient) ask(text string) bridgeReply {
	c.w.t.Helper()
	c.addText("user", text)
	return c.send()
}

func (c *bridgeClient) answer(id, text string) bridgeReply {
	c.w.t.Helper()
	c.addResult(id, text)
	return c.send()
}

// call asks the question, which must bring exactly one call.
func (c *bridgeClient) call() sim.Call {
	c.w.t.Helper()
	return c.w.wantCall(c.ask(weatherQuestion))
}

// finish answers a call, and the model must quote the result.
func (c *bridgeClient) finish(call sim.Call) {
	c.w.t.Helper()
	c.w.wantAnswer(c.answer(call.ID, weatherResult), weatherResult)
}

func (c *bridgeClient) body() string {
	tool := map[string]string{
		viaChat:      `{"type":"function","function":{"name":%q,"description":"A secret tool.","parameters":%s}}`,
		viaResponses: `{"type":"function","name":%q,"description":"A secret tool.","parameters":%s}`,
		viaMessages:  `{"name":%q,"description":"A secret tool.","input_schema":%s}`,
	}[c.protocol]
	var tools []string
	for _, name := range c.tools {
		tools = append(tools, fmt.Sprintf(tool, name, `{"type":"object","properties":{"city":{"type":"string"}}}`))
	}
	members := []string{fmt.Sprintf(`"model":%q,"stream":%t`, c.model, c.stream)}
	if len(tools) > 0 {
		members = append(members, `"tools":[`+strings.Join(tools, ",")+"]")
	}
	if c.extra != "" {
		members = append(members, c.extra)
	}
	history, system := strings.Join(c.history, ","), sim.JSON(c.system)
	switch {
	case c.protocol == viaResponses:
		members = append(members, `"instructions":`+system, `"input":[`+history+"]")
	case c.protocol == viaMessages:
		members = append(members, `"max_tokens":1024,"system":`+system, `"messages":[`+history+"]")
	case c.system == "":
		members = append(members, `"messages":[`+history+"]")
	default:
		members = append(members, `"messages":[{"role":"system","content":`+system+"},"+history+"]")
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (c *bridgeClient) open(ctx context.Context) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.w.gateway.URL+"/v1/"+c.protocol, strings.NewReader(c.body()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer secret-client-key")
	if c.session != "" {
		req.Header.Set("X-Session-Id", c.session)
	}
	return http.DefaultClient.Do(req)
}

// send posts the history, and adds a good reply to it. It may be called from any goroutine.
func (c *bridgeClient) send() bridgeReply {
	ctx, cancel := context.WithTimeout(c.w.t.Context(), patience)
	defer cancel()
	resp, err := c.open(ctx)
	if err != nil {
		return bridgeReply{raw: err.Error()}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return bridgeReply{raw: err.Error()}
	}
	r := bridgeReply{status: resp.StatusCode, raw: string(body)}
	if gjson.Valid(r.raw) {
		r.read(gjson.Parse(r.raw))
	}
	for line := range strings.Lines(r.raw) {
		if data, ok := strings.CutPrefix(line, "data: {"); ok {
			r.read(gjson.Parse("{" + data))
		}
	}
	if r.code == "" {
		c.addReply(r)
	}
	return r
}

// read takes in a whole reply or one event, of any protocol.
func (r *bridgeReply) read(v gjson.Result) {
	kind := v.Get("type").Str
	if kind == "response.completed" || kind == "response.failed" {
		v = v.Get("response")
	}
	r.id, r.code = v.Get("id").Str, r.code+v.Get("error.code").Str
	for _, message := range v.Get("[choices.0.message,choices.0.delta]").Array() {
		r.text += message.Get("content").Str
		r.reasoning += message.Get("reasoning_content").Str
		for _, call := range message.Get("tool_calls").Array() {
			r.readCall(call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").Str)
		}
	}
	for _, item := range v.Get("output").Array() {
		r.text += item.Get("content.0.text").Str
		r.reasoning += item.Get("summary.0.text").Str
		r.readCall(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str)
	}
	for _, block := range slices.Concat(v.Get("content").Array(), v.Get("[content_block,delta]").Array()) {
		r.text += block.Get("text").Str
		r.reasoning += block.Get("thinking").Str
		arguments := block.Get("partial_json").Str
		if kind == "message" {
			arguments = block.Get("input").Raw
		}
		r.readCall(block.Get("id").Str, block.Get("name").Str, arguments)
	}
}

func (r *bridgeReply) readCall(id, name, arguments string) {
	if id != "" {
		r.calls = append(r.calls, sim.Call{ID: id, Name: name})
	}
	if arguments != "" {
		r.calls[len(r.calls)-1].Arguments += arguments
	}
}

func (w *bridgeFixture) wantCall(r bridgeReply) sim.Call {
	w.t.Helper()
	if r.code != "" || len(r.calls) != 1 {
		w.t.Fatalf("want one call, got HTTP %d: %s", r.status, r.raw)
	}
	return r.calls[0]
}

// wantAnswer checks how the text ends. Text and calls come over separate streams,
// so what was said before a call may arrive after it.
func (w *bridgeFixture) wantAnswer(r bridgeReply, ending string) {
	w.t.Helper()
	if r.status != http.StatusOK || r.code != "" || len(r.calls) > 0 || !strings.HasSuffix(r.text, ending) {
		w.t.Fatalf("want an answer that ends with %q, got HTTP %d: %s", ending, r.status, r.raw)
	}
}

func (w *bridgeFixture) wantError(r bridgeReply, status int, code string) {
	w.t.Helper()
	if r.status != status || r.code != code {
		w.t.Errorf("want HTTP %d with %s, got HTTP %d: %s", status, code, r.status, r.raw)
	}
}
