package conformance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
)

func TestAnthropicUpstreamGetsAMessagesRequestIntact(t *testing.T) {
	const (
		cached = `"cache_control":{"type":"ephemeral","ttl":"1h"}`
		image  = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}`
		beta   = "context-management-2025-06-27"
	)
	body := `{"model":"` + model + `","max_tokens":9000,"stream":true,"service_tier":"auto","context_management":{"edits":[]},
		"thinking":{"type":"adaptive","display":"omitted"},"output_config":{"effort":"max","format":{"type":"json_schema","schema":{"type":"object"}}},
		"system":[{"type":"text","text":"Be brief.",` + cached + `}],"tool_choice":{"type":"auto","disable_parallel_tool_use":true},
		"tools":[{"type":"web_search_20250305","name":"web_search","max_uses":3},
			{"name":"f","input_schema":{"type":"object","maximum":9007199254740993},"strict":true,"eager_input_streaming":true,` + cached + `}],
		"messages":[{"role":"user","content":[` + image + `,
			{"type":"document","title":"A","source":{"type":"base64","media_type":"application/pdf","data":"AAAA"},"citations":{"enabled":true}},
			{"type":"document","title":"B","source":{"type":"text","media_type":"text/plain","data":"Words."},` + cached + `}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{"n":1}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[` + image + `],` + cached + `}]}]}`

	g, upstream := beforeAnthropic(t, sim.Say("ok"))
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+messagesAPI.path, strings.NewReader(body))
	check(t, err)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Beta": {beta}}
	resp, err := g.Client().Do(req)
	check(t, err)
	defer resp.Body.Close()

	sent := last(upstream.Requests(anthropicsim.MessagesPath))
	must(t, sameJSON(sent.Body, []byte(strings.Replace(body, model, anthropicsim.Model, 1))), "the upstream got %s", sent.Body)
	must(t, sent.Header.Get("Anthropic-Beta") == beta && sent.Header.Get("X-Api-Key") == upstreamKey, "the upstream got %v", sent.Header)
	must(t, resp.Header.Get("X-Adapter-Dropped") == "", "the reply has %v", resp.Header)
}

func TestAnthropicUpstreamGetsWhatItTakes(t *testing.T) {
	const (
		older = `"model":"mock-` + anthropicsim.OlderModel + `",`
		tools = `"tools":[{"type":"function","function":{"name":"f"}}],`
		hello = `{"role":"user","content":"Hello."}`
		calls = `{"role":"assistant","content":"","tool_calls":[{"id":"f:0","type":"function","function":{"name":"f","arguments":"{}"}}]}`
		done  = `{"role":"tool","tool_call_id":"f:0","content":"done"}`
	)
	for name, c := range map[string]struct {
		protocol
		members string
		// want is the JSON at path in the upstream's request, where a missing member is left out.
		path, want, dropped string
	}{
		"no limit":   {chatAPI, ``, "[max_tokens,thinking]", `[20000]`, ""},
		"high limit": {chatAPI, `"max_tokens":32000`, "max_tokens", `20000`, "max_tokens_above_model_limit"},
		"system anywhere": {
			chatAPI, `"messages":[{"role":"system","content":"A"},{"role":"developer","content":"B"},` + hello + `,{"role":"system","content":"C"}]`,
			"[system.#.text,messages.#.content.#.text]", `[["A","B"],[["Hello.","C"]]]`, "system_role",
		},
		"system alone": {chatAPI, `"messages":[{"role":"system","content":"A"}]`, "messages.#.role", `["user"]`, "missing_user_message"},
		"blank turn":   {chatAPI, `"messages":[` + hello + `,{"role":"assistant","content":" "},` + hello + `]`, "messages.#.role", `["user"]`, ""},
		"prefill":      {chatAPI, `"messages":[` + hello + `,{"role":"assistant","content":"It is "}]`, "messages.1.content.0.text", `"It is"`, ""},
		"late result": {
			chatAPI, `"messages":[` + hello + `,` + calls + `,` + hello + `,` + done + `]`,
			"messages.2.content.#.type", `["tool_result","text"]`, "",
		},
		"no result": {chatAPI, `"messages":[` + hello + `,` + calls + `]`, "messages.2.content.0.is_error", `true`, "missing_tool_result"},
		"one ID twice": {
			chatAPI, `"messages":[` + hello + `,` + calls + `,` + done + `,` + calls + `,` + done + `]`,
			"messages.#.content.0.tool_use_id", `["f_0","f_0_1"]`, "",
		},
		"cut arguments": {
			chatAPI, `"messages":[` + hello + `,` + strings.Replace(calls, `"{}"`, `"{"`, 1) + `,` + done + `]`,
			"messages.1.content.0.input", `{"malformed_arguments":"{"}`, "malformed_arguments",
		},
		"text file": {
			responsesAPI, `"input":[{"role":"user","content":[{"type":"input_file","filename":"a.txt","file_data":"data:text/plain;base64,SGk="}]}]`,
			"messages.0.content.0.source.data", `"Hi"`, "",
		},
		"sampling": {chatAPI, `"temperature":1.5,"top_p":0.9,"stop":["\n","END"]`, "[temperature,top_p,stop_sequences]", `[1,["END"]]`, "blank_stop_sequence temperature_above_1 top_p"},
		"adaptive": {chatAPI, `"reasoning_effort":"xhigh"`, "[thinking.type,output_config.effort]", `["adaptive","high"]`, "effort_above_model_limit"},
		"budget":   {chatAPI, older + `"reasoning_effort":"high","max_tokens":4000`, "thinking.budget_tokens", `3000`, ""},
		"no room":  {chatAPI, older + `"reasoning_effort":"high","max_tokens":1000`, "[thinking]", `[]`, "reasoning_effort"},
		"sampled":  {chatAPI, `"reasoning_effort":"high","temperature":0`, "[thinking,temperature]", `[0]`, "reasoning_effort"},
		"forced":   {chatAPI, tools + `"reasoning_effort":"high","tool_choice":"required"`, "[thinking,tool_choice.type]", `["any"]`, "reasoning_effort"},
		"schema": {
			responsesAPI, `"text":{"format":{"type":"json_schema","name":"n","schema":{"type":"object"}}}`,
			"output_config.format", `{"type":"json_schema","schema":{"type":"object"}}`, "",
		},
		"any JSON":       {chatAPI, `"response_format":{"type":"json_object"}`, "system.#", `1`, "response_format"},
		"derived effort": {messagesAPI, `"thinking":{"type":"adaptive"}`, "[thinking.type,output_config]", `["adaptive"]`, ""},
		"an effort beside a budget": {
			messagesAPI, `"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":2000},"output_config":{"effort":"low"}`,
			"[thinking.type,output_config.effort]", `["enabled","low"]`, "",
		},
		"adaptive for an older model": {
			messagesAPI, older + `"max_tokens":4000,"thinking":{"type":"adaptive"},"output_config":{"effort":"low"}`,
			"[thinking,output_config]", `[{"type":"enabled","budget_tokens":2048}]`, "adaptive_thinking",
		},
		"lowered budget": {
			messagesAPI, `"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999}`,
			"thinking.budget_tokens", `15000`, "max_tokens_above_model_limit thinking_budget",
		},
		"another provider's thinking": {
			messagesAPI, `"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":2000},"messages":[` + hello + `,{"role":"assistant","content":[
				{"type":"thinking","thinking":"Hm.","signature":"xa1:other:c2ln"},{"type":"tool_use","id":"a","name":"f","input":{}}]},
				{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}]`,
			"[thinking,messages.1.content.#.type]", `[["tool_use"]]`, "reasoning signature thinking",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, upstream := beforeAnthropic(t, sim.Say("ok"))
			got := g.post(t, c.protocol, c.request("{"+c.members+"}"))
			must(t, got.text == "ok", "the reply is %s", got.raw)
			sent := last(upstream.Requests(anthropicsim.MessagesPath)).Body
			must(t, sameJSON([]byte(gjson.GetBytes(sent, c.path).Raw), []byte(c.want)), "%s is not %s in %s", c.path, c.want, sent)
			dropped := slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(got.header.Get("X-Adapter-Dropped"), ",", " ")))
			must(t, strings.Join(dropped, " ") == c.dropped, "dropped %q, want %q", dropped, c.dropped)
		})
	}
}
