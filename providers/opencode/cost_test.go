package opencode_test

import (
	"slices"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

func TestEachProtocolCarriesTheUpstreamsCost(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":1,"input_tokens":1,"output_tokens":1,"cost":0.25}`
	begun := event("message_start", `,"message":{"usage":{"input_tokens":1,"cost":0.01}}`)
	p, s := start(t, "")
	listed := models(t, p, false)
	for _, c := range []struct{ model, route, reply, want string }{
		{"glm-5", chatRoute, `data: {"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}` + "\n\ndata: {" + usage + "}\n\ndata: [DONE]\n\n", "0.25"},
		{"glm-5", chatRoute, `{"choices":[{"message":{"content":"a"}}],` + usage + `}`, "0.25"},
		{"gpt-5", responsesRoute, event("response.output_text.delta", `,"delta":"a"`) + event("response.completed", `,"response":{`+usage+`}`), "0.25"},
		{"claude-x", messagesRoute, begun + event("message_delta", `,"delta":{"stop_reason":"end_turn"},`+usage) + event("message_stop", ""), "0.25"},
		{"claude-x", messagesRoute, begun + event("message_delta", `,"delta":{"stop_reason":"end_turn"}`) + event("message_stop", ""), "null"},
		{"claude-x", messagesRoute, `{"type":"message","content":[{"type":"text","text":"a"}],` + usage + `}`, "0.25"},
	} {
		s.inject(c.route, 200, c.reply)
		request := &providers.Request{Messages: []providers.Message{message(providers.User, "hello")}}
		request.Model = listed[slices.IndexFunc(listed, func(m providers.Model) bool { return m.ID == c.model })]
		got := "no usage"
		for event, err := range p.Stream(t.Context(), request) {
			if err != nil {
				t.Fatalf("%s: %v", c.reply, err)
			}
			if event.Usage != nil {
				got = string(jsonx.Marshal(event.Usage.CostUSD))
			}
		}
		if got != c.want {
			t.Errorf("%s: cost %s, want %s", c.reply, got, c.want)
		}
	}
}
