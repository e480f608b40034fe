package main

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const provider = "simulated"

// scenario is a request, and how its response must end.
type scenario struct {
	name, fields, status string
	// upstream replaces the simulator's reply. Such a scenario is only streamed.
	upstream http.HandlerFunc
}

const history = `"input":[{"role":"developer","content":"Be brief."},
	{"role":"user","content":[{"type":"input_text","text":"Look."},{"type":"input_image","image_url":"data:image/png;base64,AA=="}]},
	{"type":"reasoning","summary":[]},{"role":"assistant","content":"I will ask."},
	{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"a","output":"Rain."}]`

var scenarios = []scenario{
	{name: "text", status: "completed", fields: `"input":"Hello."`},
	{name: "history", status: "completed", fields: history},
	{name: "settings", status: "completed", fields: `"input":"Hello.","instructions":"Be brief.","temperature":0.5,"top_p":0.9,"presence_penalty":0.1,
		"max_output_tokens":99,"max_tool_calls":2,"truncation":"auto","metadata":{"a":"b"},"prompt_cache_key":"k","safety_identifier":"s","service_tier":"auto",
		"reasoning":{"effort":"high","summary":"auto"},"include":["reasoning.encrypted_content"],"text":{"verbosity":"low"}`},
	{name: "nulls", status: "completed", fields: `"input":"Hello.","temperature":null,"tools":null,"tool_choice":null,"text":null,"reasoning":null,"top_logprobs":null,"metadata":null`},
	{name: "unlisted effort", status: "completed", fields: `"input":"Hello.","reasoning":{"effort":"minimal"}`},
	{name: "output schema", status: "completed", fields: `"input":"Hello.","text":{"format":{"type":"json_schema","name":"n","schema":{"type":"object"}}}`},
	{name: "call", status: "completed", fields: `"input":"Hello.","tools":[{"type":"function","name":"f"}],"tool_choice":{"type":"function","name":"f"}`},
	{name: "allowed tools", status: "completed", fields: `"input":"Hello.","tool_choice":{"type":"allowed_tools","tools":[{"type":"function","name":"f"}]},
		"tools":[{"type":"function","name":"f","description":"d","parameters":{"type":"object"},"strict":false},{"type":"function","function":{"name":"g"}}]`},
	{name: "trigger", status: "completed", fields: `"input":[{"role":"user","content":"Hello."},{"type":"compaction_trigger"}]`},
	{name: "output limit", status: "incomplete", fields: `"input":"` + goOnForever + `"`},
	{name: "cut connection", status: "failed", fields: `"input":"Hello."`, upstream: sim.Cut(`data: {"choices":[{"index":0,"delta":{"content":"Half"}}]}` + "\n\n")},
}

// expectedKinds are the schemas that the scenarios must reach, so that a gateway cannot pass by sending little.
var expectedKinds = []string{
	"ResponseResource", "CompactResource", "ItemField",
	"ResponseCompletedStreamingEvent", "ResponseIncompleteStreamingEvent", "ResponseFailedStreamingEvent", "ResponseOutputItemDoneStreamingEvent",
	"ResponseOutputTextDeltaStreamingEvent", "ResponseReasoningSummaryDeltaStreamingEvent", "ResponseFunctionCallArgumentsDeltaStreamingEvent",
}

const goOnForever = "Never stop."

func playModel(c sim.Conversation) sim.Reply {
	reply := sim.Reply{Reasoning: "Let me think.", Text: "Here it is (好).", CutShort: c.Turns[0].Text == goOnForever}
	if len(c.Tools) > 0 {
		reply.Calls = []sim.Call{{Name: c.Tools[0].Name, Arguments: `{"city":"Oslo"}`}}
	}
	return reply
}

func (s scenario) body(stream bool) string {
	return fmt.Sprintf(`{"model":"%s-%s","stream":%t,%s}`, provider, openaisim.Model, stream, s.fields)
}

func (s scenario) checkStatus(response string) error {
	if got := gjson.Get(response, "status").Str; got != s.status {
		return fmt.Errorf("the status is %q, want %q", got, s.status)
	}
	return nil
}
