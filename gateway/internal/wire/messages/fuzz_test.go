package messages_test

import (
	"testing"

	"github.com/xadapter/x-adapter/gateway/internal/wire/messages"
	"github.com/xadapter/x-adapter/gateway/internal/wire/wiretest"
)

func FuzzDecode(f *testing.F) {
	wiretest.Decoder(f, messages.Decode,
		`{"model":"m","max_tokens":64,"system":"PRIVATE","messages":[{"role":"user","content":"PRIVATE 长 \ud83d\ude00 \ud83d"}]}`,
		`{"stream":true,"max_tokens":32000,"temperature":1,"top_p":0.9,"top_k":4,"stop_sequences":["PRIVATE"],"metadata":{"user_id":"PRIVATE"},`+
			`"thinking":{"type":"enabled","budget_tokens":4096},"context_management":{"edits":[]},"messages":[{"role":"user","content":"PRIVATE"}],`+
			`"system":[{"type":"text","text":"x-anthropic-billing-header: v\nPRIVATE","cache_control":{"type":"ephemeral"}}]}`,
		`{"messages":[{"role":"assistant","content":[{"type":"thinking","thinking":"PRIVATE","signature":"c2ln"},{"type":"redacted_thinking","data":"AA=="}]},`+
			`{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{"x":"PRIVATE"}},{"type":"tool_use","id":"b","name":"f"}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"type":"text","text":"PRIVATE"},{"type":"tool_reference","tool_name":"f"}]}]}]}`,
		`{"messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AA=="}},`+
			`{"type":"image","source":{"type":"url","url":"https://example.invalid/PRIVATE"}},{"type":"document","source":{"type":"file","file_id":"i"}},`+
			`{"type":"document","title":"PRIVATE","source":{"type":"content","content":[{"type":"text","text":"PRIVATE"}]},"citations":{"enabled":true}},`+
			`{"type":"search_result","source":"s","content":[{"type":"text","text":"PRIVATE"}]},{"type":"web_search_tool_result","content":{"error_code":"e"}}]}]}`,
		`{"messages":[{"role":"user","content":""}],"tool_choice":{"type":"tool","name":"f","disable_parallel_tool_use":true},`+
			`"tools":[{"name":"f","description":"PRIVATE","input_schema":{"properties":{}},"strict":true,"defer_loading":true},{"type":"web_search_20250305","max_uses":1}]}`,
		"{\n \"messages\": [{\"role\": \"user\", \"content\": [{\"type\": \"tool_result\", \"tool_use_id\": \"lost\"}]}],\r\n"+
			`"thinking":{"type":"adaptive"},"output_config":{"effort":"max","format":{"type":"json_schema","schema":{"type":"object"}}}}`,
	)
}
