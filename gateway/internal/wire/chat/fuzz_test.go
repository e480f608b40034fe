package chat_test

import (
	"testing"

	"github.com/xadapter/x-adapter/gateway/internal/wire/chat"
	"github.com/xadapter/x-adapter/gateway/internal/wire/wiretest"
)

func FuzzDecode(f *testing.F) {
	wiretest.Decoder(f, chat.Decode,
		`{"model":"m","messages":[{"role":"user","content":"PRIVATE 长 \ud83d\ude00 \ud83d"}]}`,
		`{"model":"m","stream":true,"stream_options":{"include_usage":true},"max_tokens":64,"max_completion_tokens":1e3,"temperature":0.5,"top_p":1,"top_k":4,`+
			`"n":1,"stop":["PRIVATE"],"reasoning_effort":"high","user":"PRIVATE","seed":9007199254740993,"logprobs":true,"metadata":{"session_id":"s"},`+
			`"messages":[{"role":"developer","content":"PRIVATE","name":"n"},{"role":"user","content":"PRIVATE"}]}`,
		`{"messages":[{"role":"assistant","content":null,"reasoning_content":"PRIVATE","tool_calls":[`+
			`{"id":"a","type":"function","function":{"name":"f","arguments":"{\"x\":\"PRIVATE\"}"},"extra_content":{}},{"id":"b","function":{"name":"f","arguments":"{"}}]},`+
			`{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"PRIVATE"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}}]}]}`,
		`{"messages":[{"role":"user","content":[{"type":"text","text":"PRIVATE","cache_control":{"type":"ephemeral"}},`+
			`{"type":"image_url","image_url":{"url":"https://example.invalid/PRIVATE","detail":"low"}},`+
			`{"type":"file","file":{"filename":"PRIVATE","file_data":"AA=="}},{"type":"input_audio","input_audio":{"data":"AA=="}}]}]}`,
		`{"messages":[{"role":"user","content":""}],"parallel_tool_calls":false,"tool_choice":{"type":"function","function":{"name":"f"}},`+
			`"tools":[{"type":"function","function":{"name":"f","description":"PRIVATE","parameters":{"type":"object"},"strict":true}},{"name":"g"},{"type":"web_search"}]}`,
		`{"messages":[{"role":"tool","tool_call_id":"lost","content":""}],"tools":[{"name":"f"}],"stop":"x",`+
			`"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[{"name":"f"}]}}}`,
		"{\n \"messages\": [{\"role\": \"assistant\", \"refusal\": \"PRIVATE\"}],\r\n \"tool_choice\": \"none\","+
			`"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{"type":"object"},"strict":true}}}`,
	)
}
