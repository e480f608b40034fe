package conformance

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/responsessim"
	"github.com/xadapter/x-adapter/providers/responses"
)

func beforeResponses(t *testing.T, upstream http.Handler) *rig {
	t.Helper()
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	const table = "[providers.mock]\ntype = 'responses'\nbase_url = '%s/v1/responses'\napi_key = %q\nmodels = [%q]"
	return (&rig{}).start(t, fmt.Sprintf(table, server.URL, upstreamKey, responsessim.Model), responses.Factory())
}

// outputs is a stream of whole items.
func outputs(items ...string) http.HandlerFunc {
	var events []string
	for _, item := range items {
		events = append(events, `data: {"type":"response.output_item.done","item":`+item+"}\n\n")
	}
	return sim.Stream(append(events, `data: {"type":"response.completed","response":{"status":"completed"}}`+"\n\n")...)
}

const okItem = `{"type":"message","id":"msg_1","content":[{"type":"output_text","text":"ok"}]}`

var offersF = map[string]string{
	chatAPI.name:      `{"reasoning_effort":"low","tools":[{"type":"function","function":{"name":"f"}}]}`,
	responsesAPI.name: `{"reasoning":{"effort":"low","summary":"auto"},"tools":[{"type":"function","name":"f"}]}`,
	messagesAPI.name:  `{"output_config":{"effort":"low"},"tools":[{"name":"f","input_schema":{"type":"object"}}]}`,
}

func TestEncryptedReasoningGoesBackFromEveryClient(t *testing.T) {
	for _, p := range protocols {
		for _, options := range []string{`{"stream":false}`, `{"stream":true}`} {
			t.Run(p.name+options, func(t *testing.T) {
				upstream := responsessim.New(sim.RoundTrip("f", `{"a":"北"}`), upstreamKey)
				g := beforeResponses(t, upstream)
				first := g.post(t, p, p.request(offersF[p.name], options))
				must(t, first.reasoning == "This needs f." && len(first.calls) == 1, "the reply is %s", first.raw)
				second := g.post(t, p, p.request(offersF[p.name], options, followUp(p, first)))
				must(t, second.text == "The tool said: done", "the reply is %s; refusals: %q", second.raw, upstream.Refusals())
				turn := upstream.Conversations()[1].Turns[1]
				must(t, turn.Reasoning == "This needs f." && turn.Calls[0].Arguments == `{"a":"北"}`, "the model saw %+v", turn)
			})
		}
	}
}

func TestUnknownItemsReachAResponsesClientAndGoBack(t *testing.T) {
	const (
		search   = `{"type":"web_search_call","id":"ws_1","status":"completed","action":{"type":"search","query":"北"}}`
		citation = `{"type":"url_citation","url":"https://example.com","title":"t","start_index":0,"end_index":2}`
		cited    = `{"type":"message","id":"msg_1","phase":"final_answer","content":[{"type":"output_text","text":"ok","annotations":[` + citation + `]}]}`
	)
	upstream := &recorder{reply: outputs(`{"type":"reasoning","id":"rs:1","summary":[],"encrypted_content":"E"}`, search, cited)}
	g := beforeResponses(t, upstream)
	for _, stream := range []bool{false, true} {
		first := g.post(t, responsesAPI, responsesAPI.request(fmt.Sprintf(`{"stream":%t,"include":["reasoning.encrypted_content"]}`, stream)))
		output := gjson.Parse("[" + first.replay + "]")
		must(t, sameJSON([]byte(output.Get("1").Raw), []byte(search)), "the reply is %s", first.raw)
		must(t, sameJSON([]byte(output.Get("2.content.0.annotations.0").Raw), []byte(citation)), "the reply is %s", first.raw)

		for _, next := range []string{
			followUp(responsesAPI, first),
			fmt.Sprintf(`{"previous_response_id":%q}`, first.id),
			fmt.Sprintf(`{"input":[{"role":"user","content":"a"},{"id":%s},{"id":"ws_1"},{"id":%s}]}`, output.Get("0.id").Raw, output.Get("2.id").Raw),
		} {
			got := g.post(t, responsesAPI, responsesAPI.request(next))
			must(t, got.failure == nil && got.header.Get("X-Adapter-Dropped") == "", "%v %s", got.header, got.raw)
			upstream.want(t, "input.1", `{"type":"reasoning","id":"rs:1","summary":[],"encrypted_content":"E"}`)
			upstream.want(t, "input.2", search)
			upstream.want(t, "input.3.phase", `"final_answer"`)
			upstream.want(t, "{store,previous_response_id}", `{"store":false}`)
		}
	}
	wantDropped(t, g.post(t, chatAPI, chatAPI.request()), "reply:web_search_call", "reply:annotations")
}

const (
	ownTools = `[{"type":"custom","name":"patch","description":"d","format":{"type":"grammar","syntax":"lark","definition":"start: /.+/"}},
		{"type":"function","name":"f","parameters":{"type":"object"},"async":true},{"type":"web_search","external_web_access":false},
		{"type":"mcp","server_label":"a"},{"type":"mcp","server_label":"b"}]`
	ownInput = `[{"type":"message","role":"user","content":[{"type":"input_text","text":"a"},{"type":"input_video","detail":"x","frames":[1]}]},
		{"type":"custom_tool_call","call_id":"c","name":"patch","input":"*** \"x\"\n"},{"type":"custom_tool_call_output","call_id":"c","output":"done"},
		{"type":"shell_call_output","call_id":"s","output":[{"stdout":"1","outcome":{"type":"exit"}}]},
		{"type":"message","role":"user","content":[{"type":"input_text","text":"b"}]}]`
	ownOptions = `{"prompt_cache_key":"k","service_tier":"flex","text":{"verbosity":"low"},"reasoning":{"effort":"low","summary":"detailed","context":"all"},
		"include":["reasoning.encrypted_content","web_search_call.action.sources"],"tool_choice":{"type":"custom","name":"patch"}}`
)

func TestAResponsesClientsOwnRequestTravelsOn(t *testing.T) {
	upstream := &recorder{reply: outputs(`{"type":"custom_tool_call","call_id":"d","name":"patch","input":"{\"input\":1}\n"}`)}
	got := beforeResponses(t, upstream).post(t, responsesAPI, responsesAPI.request(`{"tools":`+ownTools+`,"input":`+ownInput+`}`, ownOptions))
	must(t, len(got.calls) == 1 && *got.calls[0].Input == "{\"input\":1}\n" && got.header.Get("X-Adapter-Dropped") == "", "%v %s", got.header, got.raw)
	upstream.want(t, "tools", ownTools)
	upstream.want(t, "input", ownInput)
	upstream.want(t, "{prompt_cache_key,service_tier,text,reasoning,include,tool_choice}", ownOptions)

	g, _ := beforeDeltas(t, "", saysOK)
	got = g.post(t, responsesAPI, responsesAPI.request(`{"tools":`+ownTools+`,"input":`+ownInput+`}`, ownOptions))
	wantDropped(t, got, "item:shell_call_output", "content:input_video", "hosted_tool:mcp", "field:verbosity")
}

func TestOtherClientsSettingsInResponses(t *testing.T) {
	upstream := &recorder{reply: outputs(okItem)}
	got := beforeResponses(t, upstream).post(t, messagesAPI, messagesAPI.request(offersF[messagesAPI.name], `{"max_tokens":1,"stop_sequences":["x"],"system":"Be brief.",
		"messages":[{"role":"user","content":"a"},
		{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"other"},
			{"type":"tool_use","id":"c","name":"f","input":{}},{"type":"tool_use","id":"d","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AA=="}}]}]}]}`))
	wantDropped(t, got, "stop", "max_tokens_below_minimum", "reasoning", "missing_tool_result")
	upstream.want(t, "[instructions,max_output_tokens,tools.0.strict,reasoning]", `["Be brief.",16,false,{"effort":"low","summary":"auto"}]`)
	upstream.want(t, "input.#.type", `["message","function_call","function_call","function_call_output","function_call_output"]`)
	upstream.want(t, "input.3.output", `[{"type":"input_text","text":"[the tool failed]"},{"type":"input_image","image_url":"data:image/png;base64,AA==","detail":"auto"}]`)
}

// refusing is an upstream that refuses a request which holds these words.
func refusing(words, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), words) {
			openaisim.ErrorStatus(http.StatusBadRequest, "invalid_request", message)(w, r)
		} else {
			outputs(okItem)(w, r)
		}
	}
}

func TestAResponsesUpstreamsRefusalsAreAdjustedTo(t *testing.T) {
	const request = `{"tools":` + ownTools + `,"temperature":0.5,"prompt_cache_key":"k","text":{"verbosity":"low"},"reasoning":{"effort":"xhigh","summary":"auto"},
		"input":[{"role":"user","content":"a"},{"type":"reasoning","summary":[],"encrypted_content":"xa1:mock:responses:rs_1:OLD"},
		{"role":"assistant","content":"b"},{"role":"user","content":"c"}]}`
	for _, c := range []struct{ refused, wording, dropped string }{
		{`"include"`, "Encrypted content is not supported with this model.", "field:include"},
		{`"summary":"auto"`, "Your organization must be verified to generate reasoning summaries.", "field:summary"},
		{`"summary":"auto"`, "Unsupported parameter: 'reasoning.summary' is not supported with this model.", "field:summary"},
		{`"effort"`, "Unsupported parameter: 'reasoning.effort' is not supported with this model.", "reasoning_effort"},
		{`"xhigh"`, "Unsupported value: 'xhigh' is not supported with this model. Supported values are: 'low', 'medium', and 'high'.", "effort_level"},
		{`"temperature"`, "Unsupported parameter: 'temperature' is not supported with this model.", "field:temperature"},
		{`"verbosity"`, "Unknown parameter: 'text.verbosity'.", "field:verbosity"},
		{`"prompt_cache_key"`, "Unknown parameter: 'prompt_cache_key'.", "field:prompt_cache_key"},
		{"OLD", "The encrypted content for item rs_1 could not be verified.", "thinking_signature"},
		{`"web_search"`, "Hosted tool 'web_search' is not supported with this model.", "hosted_tool:web_search"},
		{`"custom"`, "'type' of tool must be 'function'", "tool_type:custom"},
	} {
		t.Run(c.dropped, func(t *testing.T) {
			upstream := refusing(c.refused, c.wording)
			wantDropped(t, beforeResponses(t, upstream).post(t, responsesAPI, responsesAPI.request(request)), c.dropped)
		})
	}

	got := beforeResponses(t, refusing("web_search", "'type' of tool must be 'function'")).post(t, responsesAPI, responsesAPI.request(`{"tools":[{"type":"web_search"}]}`))
	must(t, got.status == http.StatusBadRequest, "the only tool was refused, and the client got %s", got.raw)
}
