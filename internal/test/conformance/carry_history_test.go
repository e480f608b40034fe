package conformance

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// beforeDeltas starts a gateway in front of a Chat Completions upstream that always streams these deltas.
func beforeDeltas(t *testing.T, settings string, deltas ...string) (*rig, *recorder) {
	t.Helper()
	upstream := &recorder{reply: streamOf(deltas...)}
	return before(t, upstream, "models = ['sim-model', 'qwen3:8b']\n"+settings), upstream
}

func streamOf(deltas ...string) http.HandlerFunc {
	var events []string
	for _, delta := range deltas {
		events = append(events, `data: {"choices":[{"delta":`+delta+"}]}\n\n")
	}
	return sim.Stream(append(events, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")...)
}

const saysOK = `{"content":"ok"}`

func callTo(name, arguments string) string {
	return fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"c1","function":{"name":%q,"arguments":%q}}]}`, name, arguments)
}

func TestOnlyTheNewestMediaIsRefused(t *testing.T) {
	const data = "AAAAAAAAAAAAAAAA"
	for _, c := range []struct {
		protocol
		field, image string
	}{
		{chatAPI, "messages", `{"type":"image_url","image_url":{"url":"data:image/png;base64,` + data + `"}}`},
		{responsesAPI, "input", `{"type":"input_image","image_url":"data:image/png;base64,` + data + `"}`},
		{messagesAPI, "messages", `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + data + `"}}`},
	} {
		for code, settings := range map[string]string{"unsupported_multimodal_content": "images = false", "image_too_large": "[limits]\nmax_image_bytes = 4"} {
			t.Run(c.name+"/"+code, func(t *testing.T) {
				g, upstream := beforeDeltas(t, settings, saysOK)
				shown := fmt.Sprintf(`{%q:[{"role":"user","content":[%s]}`, c.field, c.image)
				got := g.post(t, c.protocol, c.request(shown+`]}`))
				must(t, got.failure != nil && got.failure.Code == code, "the reply is %s", got.raw)

				wantDropped(t, g.post(t, c.protocol, c.request(shown+`,{"role":"user","content":"Never mind."}]}`)), "image")
				upstream.want(t, "messages.0.content", `"[image left out: this model cannot read it]"`)
			})
		}
	}
}

func TestATurnOfReasoningAloneIsLeftOut(t *testing.T) {
	const earlier, later = `{"role":"user","content":"Go."},`, `,{"role":"user","content":"Go on."}]}`
	g, upstream := beforeClaude(t, claudeSaysOK())
	for _, c := range []struct {
		protocol
		conversation string
	}{
		{chatAPI, `{"messages":[` + earlier + `{"role":"assistant","content":"","reasoning_content":"Hm."}` + later},
		{responsesAPI, `{"input":[` + earlier + `{"type":"reasoning","encrypted_content":"xa1:mock:c2ln"}` + later},
		{messagesAPI, `{"messages":[` + earlier + `{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"xa1:mock:c2ln"}]}` + later},
	} {
		wantDropped(t, g.post(t, c.protocol, c.request(c.conversation)), "reasoning")
		upstream.want(t, "messages.#.role", `["user"]`)
	}
}

func TestAnthropicsOwnHistoryServesAnotherModel(t *testing.T) {
	g, upstream := beforeDeltas(t, "", saysOK)
	history := `{"messages":[{"role":"user","content":"When?"},{"role":"assistant","content":` + ownBlocks + `},{"role":"user","content":"Go on."}]}`
	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(history)), "content:compaction", "content:server_tool_use", "field:citations")
	upstream.want(t, "messages.1.content", `"So far: limes.They flower in July."`)
}

func TestCodexItemsReachTheModel(t *testing.T) {
	g, upstream := beforeDeltas(t, "", saysOK)
	got := g.post(t, responsesAPI, responsesAPI.request(`{"input":[{"type":"function_call_output","name":"automation","output":"Weekly task."},
		{"type":"agent_message","author":"/root","recipient":"/root/a","content":[{"type":"input_text","text":"Task:"},
		{"type":"encrypted_content","encrypted_content":"Count."},{"type":"encrypted_content","encrypted_content":"gAAAAABx"}]}]}`))
	wantDropped(t, got, "content:encrypted_content")
	upstream.want(t, "messages", `[{"role":"user","content":"Output of automation:\n\nWeekly task."},{"role":"user","content":
		"Message from agent /root to /root/a:\n\nTask:\n\nCount.\n\n[encrypted content left out: this model cannot read it]"}]`)
}

func TestAClientRunsItsOwnToolSearch(t *testing.T) {
	for _, stream := range []bool{false, true} {
		g, upstream := beforeDeltas(t, "", callTo("tool_search", `{"query":"hive"}`))
		send := func(input string) string {
			resp, err := g.open(t.Context(), responsesAPI, responsesAPI.request(fmt.Sprintf(
				`{"stream":%t,"tools":[{"type":"tool_search","execution":"client"}],"input":[{"role":"user","content":"Go."}%s]}`, stream, input)))
			check(t, err)
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			check(t, err)
			must(t, resp.StatusCode == http.StatusOK, "the reply is %s", body)
			return string(body)
		}
		const item = `{"id":"tsc_c1","type":"tool_search_call","status":"completed","call_id":"c1","execution":"client","arguments":{"query":"hive"}}`
		first := send("")
		must(t, strings.Contains(first, item) && !strings.Contains(first, "function_call"), "the reply is %s", first)

		for _, made := range []string{item, `{"type":"item_reference","id":"tsc_c1"}`} {
			send(`,` + made + `,{"type":"tool_search_output","call_id":"c1","execution":"client",
				"tools":[{"type":"namespace","name":"bees","tools":[{"type":"function","name":"weigh","defer_loading":true}]}]}`)
			upstream.want(t, "tools.#.function.name", `["tool_search","bees__weigh"]`)
			upstream.want(t, "messages.1.tool_calls.0.function", `{"name":"tool_search","arguments":"{\"query\":\"hive\"}"}`)
			upstream.want(t, "messages.2.content", `"The tool bees__weigh is now available."`)
		}
	}
}

func TestACustomCallIsStoredUnderTheIDThatTheClientSees(t *testing.T) {
	const tools = `{"tools":[{"type":"custom","name":"patch"}]}`
	g, upstream := beforeDeltas(t, "", callTo("patch", `{"input":"x"}`))
	id := gjson.Get(g.post(t, responsesAPI, responsesAPI.request(tools)).raw, "output.0.id").Raw
	wantDropped(t, g.post(t, responsesAPI, responsesAPI.request(tools,
		`{"input":[{"role":"user","content":"Go."},{"type":"item_reference","id":`+id+`},{"type":"custom_tool_call_output","call_id":"c1","output":"done"}]}`)))
	upstream.want(t, "messages.1.tool_calls.0.function.name", `"patch"`)
}

func TestADocumentInAResultNeverFailsTheTurn(t *testing.T) {
	g, upstream := beforeDeltas(t, "images = false", saysOK)
	got := g.post(t, responsesAPI, responsesAPI.request(`{"input":[{"role":"user","content":"Go."},{"type":"function_call","call_id":"c","name":"f"},
		{"type":"function_call_output","call_id":"c","output":[{"type":"input_file","file_data":"data:text/plain;base64,aGk="},{"type":"input_file","file_data":"AAAA"}]}]}`))
	wantDropped(t, got, "document")
	upstream.want(t, "messages.2.content", `"hi\n\n[document left out: this model cannot read it]"`)
}
