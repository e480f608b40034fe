package responses_test

import (
	"testing"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/gateway/internal/wire/wiretest"
	"github.com/xadapter/x-adapter/providers"
)

func FuzzDecode(f *testing.F) {
	stored := map[string]providers.Part{"msg_1": wire.Text("earlier"), "fc_1": wire.Call("1", "f", "")}
	find := func(id string) (providers.Part, bool) {
		part, found := stored[id]
		return part, found
	}
	wiretest.Decoder(f, func(body []byte) (*wire.Request, error) { return responses.Decode(body, find) },
		`{"model":"m","instructions":"PRIVATE","input":"PRIVATE 长 \ud83d\ude00 \ud83d"}`,
		`{"stream":true,"store":false,"max_output_tokens":64,"temperature":1.5,"top_p":1,"reasoning":{"effort":"high"},"include":["reasoning.encrypted_content"],`+
			`"prompt_cache_key":"k","client_metadata":{"id":"PRIVATE"},"metadata":{"session_id":"s"},"input":[{"role":"developer","content":"PRIVATE"}],`+
			`"text":{"verbosity":"low","format":{"type":"json_schema","name":"n","schema":{"type":"object"}}}}`,
		`{"input":[{"type":"reasoning","summary":[{"type":"summary_text","text":"PRIVATE"}],"encrypted_content":"c2ln"},`+
			`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"PRIVATE"},{"type":"refusal","refusal":"no"}]},`+
			`{"type":"function_call","call_id":"a","namespace":"n","name":"f","arguments":"{\"x\":1}"},{"type":"custom_tool_call","call_id":"b","name":"g","input":"PRIVATE"},`+
			`{"type":"function_call_output","call_id":"a","output":"PRIVATE"},{"type":"web_search_call","arguments":{}}]}`,
		`{"input":[{"role":"user","content":[{"type":"input_text","text":"PRIVATE"},{"type":"input_image","image_url":"data:image/png;base64,AA==","detail":"original"},`+
			`{"type":"input_file","filename":"PRIVATE","file_url":"https://example.invalid/PRIVATE"},{"type":"input_audio"}]}]}`,
		`{"input":"","parallel_tool_calls":false,"tool_choice":{"type":"function","namespace":"n","name":"f"},"tools":[{"type":"web_search","filters":{}},`+
			`{"type":"namespace","name":"n","description":"PRIVATE","tools":[{"type":"function","name":"f","parameters":{"type":"object"},"strict":true}]},`+
			`{"type":"function","function":{"name":"n__f"}},{"type":"custom","name":"g","format":{"type":"grammar","syntax":"lark","definition":"PRIVATE"}}]}`,
		`{"input":[{"id":"msg_1"},{"type":"item_reference","id":"fc_1"},{"type":"custom_tool_call_output","call_id":"1","output":[{"type":"input_text","text":""}]},`+
			`{"type":"additional_tools","tools":[{"type":"function","name":"f"}]}],"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"f"}]}}`,
		`{"input":[{"type":"compaction","encrypted_content":"xa-compaction.1.79dcdd47.b2s"},{"type":"compaction_trigger"}],"truncation":"auto","top_logprobs":2}`,
		"{\n \"previous_response_id\": \"resp_1\",\r\n \"metadata\": {\n\"a\": \"PRIVATE\"\n}, \"tool_choice\": \"none\","+
			`"input":[{"type":"function_call_output","call_id":"earlier","output":""}]}`,
	)
}
