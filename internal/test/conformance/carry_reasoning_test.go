package conformance

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"
)

// followUp returns the request that continues the protocol's hello after a reply.
func followUp(p protocol, got answer) string {
	field := "messages"
	if p.name == responsesAPI.name {
		field = "input"
	}
	next := `{"role":"user","content":"Go on."}`
	if len(got.calls) > 0 {
		next = fmt.Sprintf(map[string]string{
			chatAPI.name:      `{"role":"tool","tool_call_id":%q,"content":"done"}`,
			responsesAPI.name: `{"type":"function_call_output","call_id":%q,"output":"done"}`,
			messagesAPI.name:  `{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":"done"}]}`,
		}[p.name], got.calls[0].id)
	}
	return fmt.Sprintf(`{%q:[{"role":"user","content":"Hello."},%s,%s]}`, field, got.replay, next)
}

func TestReasoningDetailsGoBackWhole(t *testing.T) {
	const (
		encrypted = `{"type":"reasoning.encrypted","data":"ZQ==","index":0}`
		want      = `[{"type":"reasoning.text","text":"Let me \"see\".","signature":"c2ln","format":"f","index":0},` + encrypted + `]`
	)
	piece := func(fields string) string {
		return `{"reasoning_details":[{"type":"reasoning.text",` + fields + `,"format":"f","index":0}]}`
	}
	for name, content := range map[string]string{"call": callTo("f", "{}"), "text": saysOK} {
		for _, p := range protocols {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/stream=%t", name, p.name, stream), func(t *testing.T) {
					g, upstream := beforeDeltas(t, "", piece(`"text":"Let me ","signature":""`), piece(`"text":"\"see\"."`), piece(`"signature":"c2ln"`),
						content, `{"reasoning_details":[`+encrypted+`]}`)
					first := g.post(t, p, p.request(fmt.Sprintf(`{"stream":%t}`, stream)))
					must(t, first.reasoning == `Let me "see".`, "the reply is %s", first.raw)
					if p.name == chatAPI.name && !stream {
						must(t, sameJSON([]byte(gjson.Get(first.raw, "choices.0.message.reasoning_details").Raw), []byte(want)), "the reply is %s", first.raw)
					}

					wantDropped(t, g.post(t, p, p.request(followUp(p, first))))
					upstream.want(t, "messages.1.reasoning_details", want)
					if p.name != chatAPI.name {
						wantDropped(t, g.post(t, p, p.request(followUp(p, first), `{"model":"mock-qwen3:8b"}`)))
						upstream.want(t, "messages.1.reasoning_details", "")
					}
				})
			}
		}
	}
}

func TestReasoningGoesBackInTheFieldThatItCameIn(t *testing.T) {
	const fields = "{messages.1.reasoning,messages.1.reasoning_content}"
	for _, field := range []string{"reasoning", "reasoning_content"} {
		for _, p := range protocols {
			g, upstream := beforeDeltas(t, "", `{"`+field+`":"Hm."}`, saysOK)
			first := g.post(t, p, p.request())
			if p.name == chatAPI.name {
				first.replay = `{"role":"assistant","content":"ok","reasoning_content":"Hm."}`
			}
			wantDropped(t, g.post(t, p, p.request(followUp(p, first))))
			upstream.want(t, fields, `{"`+field+`":"Hm."}`)

			wantDropped(t, g.post(t, p, p.request(followUp(p, first), `{"model":"mock-qwen3:8b"}`)))
			upstream.want(t, "messages.1.reasoning", `"Hm."`)
		}
	}
}

func TestDisabledThinkingWinsOverTheEffort(t *testing.T) {
	g, upstream := beforeDeltas(t, "", saysOK)
	for _, effort := range []string{`{}`, `{"output_config":{"effort":"high"}}`} {
		wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(`{"thinking":{"type":"disabled"}}`, effort)))
		upstream.want(t, "reasoning_effort", `"none"`)
	}
}

func TestASignatureMayComeAfterTheNameOfItsCall(t *testing.T) {
	const signature = `{"google":{"thought_signature":"c2ln"}}`
	for _, p := range protocols {
		g, upstream := beforeDeltas(t, "", callTo("f", "{}"), `{"tool_calls":[{"index":0,"extra_content":`+signature+`}]}`)
		wantDropped(t, g.post(t, p, p.request(followUp(p, g.post(t, p, p.request())))))
		upstream.want(t, "messages.1.tool_calls.0.extra_content", signature)
	}
}
