package conformance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/providers"
)

// lenient is an upstream that takes any body, and says "ok".
type lenient struct{ sim.Recorder }

func (l *lenient) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, err := l.Receive(r); err == nil {
		sim.Stream(framing{}.frame(chunk{Delta: []byte(`{"content":"ok"}`), Finish: "stop"}.event()))(w, r)
	}
}

func (l *lenient) body() string { return string(last(l.Requests("")).Body) }

// No part of a request that holds the word PRIVATE may reach the upstream.
func TestRequestsAreAdaptedAndTheChangesNamed(t *testing.T) {
	upstream := &lenient{}
	g := before(t, upstream, "models = ['"+openaisim.Model+"']\nimages = false")
	const (
		schema     = `{"type":"object","properties":{"z":{},"a":{}}}`
		format     = `{"response_format":{"type":"json_schema","json_schema":{"schema":` + schema
		onlyRead   = `{"tools":[{"function":{"name":"read"}}]}`
		imageNote  = `{"messages":[{},{"role":"tool","content":"[image left out: this model cannot read it]"}]}`
		billing    = `x-anthropic-billing-header: cc_version=PRIVATE;`
		beBrief    = `{"messages":[{"role":"system","content":"Be brief."},{"role":"user"}]}`
		privateURL = `"data:image/png;base64,PRIVATE"`
	)
	for _, c := range []struct {
		name                   string
		p                      protocol
		members, sent, dropped string
	}{
		{"hosted tool on offer", chatAPI, `"tools":[{"type":"web_search"},{"type":"function","function":{"name":"read"}}]`, onlyRead, "hosted_tool:web_search"},
		{"hosted tool on offer", responsesAPI, `"tools":[{"type":"web_search"},{"type":"function","name":"read"}]`, onlyRead, "hosted_tool:web_search"},
		{"hosted tool on offer", messagesAPI, `"tools":[{"type":"web_search_20250305","name":"web_search"},{"name":"read"}]`, onlyRead, "hosted_tool:web_search_20250305"},
		{
			"function named like a hosted tool", responsesAPI,
			`"tools":[{"type":"web_search"},{"type":"function","name":"web_search"}],"tool_choice":{"type":"function","name":"web_search"}`,
			`{"tools":[{"function":{"name":"web_search"}}],"tool_choice":{"function":{"name":"web_search"}}}`, "hosted_tool:web_search",
		},
		{
			"image in a result", chatAPI, `"messages":[{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"read"}}]},` +
				`{"role":"tool","tool_call_id":"a","content":[{"type":"image_url","image_url":{"url":` + privateURL + `}}]}]`, imageNote, "image",
		},
		{
			"image in a result", responsesAPI, `"input":[{"type":"function_call","call_id":"a","name":"read"},` +
				`{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","image_url":` + privateURL + `}]}]`, imageNote, "image",
		},
		{
			"image in a result", messagesAPI, `"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"read"}]},{"role":"user","content":` +
				`[{"type":"tool_result","tool_use_id":"a","content":[{"type":"image","source":{"type":"url","url":` + privateURL + `}}]}]}]`, imageNote, "image",
		},
		{"any JSON", chatAPI, `"response_format":{"type":"json_object"}`, `{"response_format":{"type":"json_object"}}`, ""},
		{"schema", chatAPI, `"response_format":{"type":"json_schema","json_schema":{"name":"n","strict":true,"schema":` + schema + `}}`, format + `,"name":"n","strict":true}}}`, ""},
		{"schema", responsesAPI, `"text":{"format":{"type":"json_schema","name":"n","strict":true,"schema":` + schema + `}}`, format + `,"name":"n","strict":true}}}`, ""},
		{"schema", messagesAPI, `"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}`, format + `,"name":"response"}}}`, ""},
		{
			"unknown fields", chatAPI, `"min_p":0.05,"messages":[{"role":"user","name":"ann","content":[{"type":"text","text":"Hello.","lang":"en"}]}]`,
			`{"min_p":0.05,"messages":[{"name":"ann","content":[{"lang":"en"}]}]}`, "",
		},
		{"unknown fields", responsesAPI, `"prompt_cache_key":"PRIVATE"`, `{}`, "field:prompt_cache_key"},
		{"unknown fields", messagesAPI, `"context_management":{"edits":"PRIVATE"},"top_k":5`, `{}`, "field:context_management, top_k"},
		{"identity", chatAPI, `"user":"PRIVATE","safety_identifier":"PRIVATE","metadata":{"host":"PRIVATE"}`, `{}`, "field:user, field:safety_identifier"},
		{"identity", responsesAPI, `"user":"PRIVATE","client_metadata":{"a":"PRIVATE"},"metadata":{"host":"PRIVATE"}`, `{}`, "field:user, field:client_metadata"},
		{"identity", messagesAPI, `"metadata":{"user_id":"PRIVATE"},"safeguards":{"cwd":"PRIVATE"}`, `{}`, "field:safeguards"},
		{"billing block", messagesAPI, `"system":[{"type":"text","text":"` + billing + `"},{"type":"text","text":"Be brief."}]`, beBrief, "billing_block"},
		{"billing line", messagesAPI, `"system":"` + billing + `\n\nBe brief."`, beBrief, "billing_block"},
	} {
		t.Run(c.p.name+"/"+c.name, func(t *testing.T) {
			got := g.post(t, c.p, c.p.request("{"+c.members+"}"))
			must(t, got.text == "ok", "the reply is %s", got.raw)
			body := upstream.body()
			must(t, covers(gjson.Parse(body), gjson.Parse(c.sent)) && !strings.Contains(body, "PRIVATE"), "the upstream got %s", body)
			must(t, got.header.Get("X-Adapter-Dropped") == c.dropped, "x-adapter-dropped is %q", got.header.Get("X-Adapter-Dropped"))
		})
	}
}

func TestAUsersImageNeedsAModelThatSees(t *testing.T) {
	const url = "data:image/png;base64,AAAA"
	for i, members := range []string{
		`{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"` + url + `"}}]}]}`,
		`{"input":[{"role":"user","content":[{"type":"input_image","image_url":"` + url + `"}]}]}`,
		`{"messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]}]}`,
	} {
		p := protocols[i]
		t.Run(p.name, func(t *testing.T) {
			upstream := openaisim.New(sim.Say("ok"), upstreamKey)
			refused(t, before(t, upstream, "images = false").post(t, p, p.request(members)), "unsupported_multimodal_content", "")
			got := before(t, upstream, "").post(t, p, p.request(members))
			seen := upstream.Conversations()
			must(t, got.text == "ok" && len(seen) == 1 && slices.Equal(seen[0].Turns[0].Images, []string{url}), "the upstream saw %+v", seen)
		})
	}
}

func TestASignatureReturnsOnlyToItsProvider(t *testing.T) {
	provider := &scripted{}
	provider.events.Store(&[]providers.Event{
		{Kind: providers.Reasoning, Text: "Hm."}, {Kind: providers.Signature, Text: "seal"}, {Kind: providers.Text, Text: "Yes."}, {Kind: providers.Finish},
	})
	g := new(rig).start(t, "", provider.factory("issuer"), provider.factory("other"))
	for field, p := range map[string]protocol{"input": responsesAPI, "messages": messagesAPI} {
		for _, stream := range []string{`{"stream":false}`, `{"stream":true}`} {
			first := g.post(t, p, p.request(stream, `{"model":"issuer-model","include":["reasoning.encrypted_content"]}`))
			history := `{"` + field + `":[` + first.replay + `,{"role":"user","content":"Sure?"}]}`
			for id, want := range map[string]string{"issuer": "seal", "other": ""} {
				got := g.post(t, p, p.request(history, `{"model":"`+id+`-model"}`))
				part := provider.asked.Load().Messages[0].Parts[0]
				must(t, got.failure == nil && part.Text == "Hm." && part.Signature == want, "%s, %s: %s got %+v", p.name, stream, id, part)
			}
		}
	}
}

// Claude Code drops a call, and its result, if the history already holds its ID.
func TestACallIDFromTheHistoryIsReplaced(t *testing.T) {
	provider := &scripted{}
	provider.events.Store(&[]providers.Event{{Kind: providers.Call, CallID: "call_0", Name: "read"}, {Kind: providers.Finish}})
	g := new(rig).start(t, "", provider.factory("scripted"))
	const route = `{"model":"scripted-model"}`
	first := g.post(t, messagesAPI, messagesAPI.request(route))
	second := g.post(t, messagesAPI, messagesAPI.request(route,
		`{"messages":[`+first.replay+`,{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_0"}]}]}`))
	must(t, first.calls[0].id == "call_0" && second.calls[0].id != "call_0", "the IDs are %s and %s", first.calls[0].id, second.calls[0].id)
}
