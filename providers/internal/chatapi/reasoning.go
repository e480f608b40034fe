package chatapi

import (
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

// reasoningFieldKey is remembered for a model whose replies have reasoning in place of reasoning_content.
func reasoningFieldKey(model string) endpoint.Key {
	return endpoint.Key{Kind: "reasoning_field", Model: model}
}

// addReasoning sends earlier reasoning in the field that the model's replies use. Until one has
// been seen, a model with a name like Ollama's gets both: Ollama ignores reasoning_content without an error.
func (t *translation) addReasoning(out *message, reasoning string) {
	if reasoning == "" {
		return
	}
	if t.remote.Recall(reasoningFieldKey(t.Model.ID)) != nil && t.Allow("reasoning") {
		out.Thought = reasoning
		return
	}
	if t.Allow("reasoning_content") {
		out.Reasoning = reasoning
	}
	if strings.Count(t.Model.ID, ":") == 1 && t.Allow("reasoning") { // name:tag
		out.Thought = reasoning
	}
}

// thinkingSwitch returns the fields that turn thinking off, for a vendor that does not take the effort "none".
func thinkingSwitch(host string) string {
	const disabled = `{"thinking":{"type":"disabled"}}`
	for _, vendor := range []struct{ domain, fields string }{
		{"deepseek.com", disabled},
		{"z.ai", disabled},
		{"bigmodel.cn", disabled},
		{"moonshot.ai", disabled},
		{"moonshot.cn", disabled},
		{"volces.com", disabled},
		{"aliyuncs.com", `{"enable_thinking":false}`},
	} {
		if strings.HasSuffix("."+host, "."+vendor.domain) {
			return vendor.fields
		}
	}
	return ""
}

// turnThinkingOff puts the effort "none" in the vendor's own words. A Chat Completions client has chosen its own.
func (t *translation) turnThinkingOff(out *request) {
	if out.Effort != "none" || t.native() && !t.ThinkingTurnedOff {
		return
	}
	if fields := thinkingSwitch(t.remote.Host()); fields != "" {
		out.Effort = ""
		out.Extra = adjust.Merge(out.Extra, jsonx.Value(fields))
	}
}

// keepSignature takes the events and the extra_content of one piece of a call. The signature may come in a later piece than the name.
func (r *reply) keepSignature(events []providers.Event, signature jsonx.Value) {
	if i := slices.IndexFunc(events, func(event providers.Event) bool { return event.Kind == providers.Call }); i >= 0 {
		r.client.KeepSignature(events, signature)
		r.latestCall = events[i].CallID
	} else if r.latestCall != "" {
		r.client.KeepLateSignature(r.latestCall, signature)
	}
}
