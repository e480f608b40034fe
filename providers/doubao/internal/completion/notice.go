package completion

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// quotaSpent is a paywall's reason when the plan has the model, but no requests left.
const quotaSpent = 2

type paywall struct {
	Snapshot lenient[struct {
		Reason lenient[struct {
			Type jsonx.Value `json:"type"`
		}] `json:"unavailable_reason"`
	}] `json:"snapshot"`
}

// planNotice returns the error for a message that is a notice about the plan, and nil for any other.
// For a notice it also drops the text that has not been flushed, which is the notice's own.
func (r *reply) planNotice(body *messageBody) error {
	if len(body.Ext) == 0 {
		return nil
	}
	ext := decode[struct {
		Mark    jsonx.Value      `json:"not_in_chat_context"`
		Paywall lenient[paywall] `json:"inner_paywall_cta_param"`
	}](body.Ext)
	if jsonx.Text(ext.Mark) != "commerce_intake_block" {
		return nil
	}
	var earlierText string
	if r.newest != nil {
		earlierText = string(r.newest.answer) // the mark can follow the notice's text
	}
	failure := &providers.Error{
		Kind: providers.KindForbidden, Code: "doubao_plan_limit",
		Message: "Doubao Work sent a notice about your plan in place of an answer",
		Hint:    "choose another model, or see your plan on Doubao's site",
		Detail:  r.client.Quote(cmp.Or(body.answer(), earlierText)),
	}
	if number(ext.Paywall.fields.Snapshot.fields.Reason.fields.Type) == quotaSpent {
		failure.Kind = providers.KindQuota
		failure.Message = "the quota of your Doubao Work plan is used up"
		failure.Hint = "wait until it is renewed, or choose another model"
	}
	r.events = slices.DeleteFunc(r.events, func(event providers.Event) bool { return event.Kind == providers.Text })
	return failure
}

func interactionRequired() error {
	return &providers.Error{
		Kind: providers.KindConflict, Code: "doubao_interaction_required",
		Message: "Doubao Work has asked a question that only its own page can answer",
		Hint:    "answer it there, or ask again and tell the model not to ask back",
	}
}
