package endpoint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// outcome is what a finish reason says about a reply.
type outcome int

const (
	unknownOutcome outcome = iota
	complete
	outputLimit
	windowFull
	filtered
	// badCall is a call that the server itself found invalid.
	badCall
	// interrupted is a reply that the server gave up on.
	interrupted
)

// normalReasons must match whole, since a failure can start with one, as function_call_filter does.
var normalReasons = []string{
	"stop", "end_turn", "stop_sequence", "tool_calls", "tool_call", "tool_use", "function_call",
	"eos", "eos_token", "end", "normal", "complete", "completed", "finished",
}

// otherReasons match as prefixes, since some servers add details.
var otherReasons = []struct {
	outcome  outcome
	prefixes []string
}{
	{outputLimit, []string{"length", "max_tokens", "max_output_tokens", "max_completion_tokens", "token_limit", "repetition", "incomplete", "pause_turn"}},
	{windowFull, []string{"model_context_window_exceeded", "model_length", "context_length", "context_window"}},
	{filtered, []string{
		"content_filter", "safety", "sensitive", "refusal", "recitation", "prohibited_content", "blocklist", "spii", "language",
		"image_safety", "image_prohibited_content", "image_recitation", "model_armor", "guardrail",
	}},
	{badCall, []string{"malformed", "function_call_filter", "unexpected_tool_call", "too_many_tool_calls", "missing_thought_signature", "schema_enforcement_failed"}},
	{interrupted, []string{"timeout", "timed_out", "time_limit", "cancel", "user_cancel", "abort", "interrupt", "insufficient_system_resource", "overloaded"}},
}

func outcomeOf(reason string) outcome {
	reason = strings.ToLower(strings.TrimSpace(reason))
	if slices.Contains(normalReasons, reason) {
		return complete
	}
	for _, row := range otherReasons {
		if slices.ContainsFunc(row.prefixes, func(prefix string) bool { return strings.HasPrefix(reason, prefix) }) {
			return row.outcome
		}
	}
	if strings.Contains(reason, "error") || strings.Contains(reason, "fail") {
		return interrupted
	}
	return unknownOutcome
}

// IsFailedFinish reports whether a finish reason says that a filter or an error ended the reply.
func IsFailedFinish(reason string) bool {
	found := outcomeOf(reason)
	return found == filtered || found == badCall || found == interrupted || found == windowFull
}

// IsNormalFinish reports whether a finish reason is known to mean that the model ended its reply itself.
func IsNormalFinish(reason string) bool { return outcomeOf(reason) == complete }

// FinishReason judges a reply that has ended, by the upstream's finish reason, which
// may be empty, and by what it held. It returns Stop, Length or ContentFilter, or an error.
func (e *Endpoint) FinishReason(reason string, hasContent bool, calls *upstream.Calls) (providers.FinishReason, error) {
	switch outcomeOf(reason) {
	case outputLimit:
		return providers.Length, nil
	case filtered:
		return providers.ContentFilter, nil
	case windowFull:
		if hasContent {
			return providers.Length, nil
		}
		return "", e.Failure(upstream.ErrorReply{Code: "context_length_exceeded", Message: reason})
	case badCall:
		return "", e.naming(reason, e.Invalid("a tool call that it found invalid itself"))
	case interrupted:
		failure := e.Broken(nil)
		failure.Message = e.Name + " gave up before the reply was complete"
		return "", e.naming(reason, failure)
	case unknownOutcome:
		if reason != "" {
			e.log.Warn("unknown finish reason", "reason", cmp.Or(e.ShortCode(reason), "(not a name)"))
		}
		if reason != "" && !hasContent {
			return "", e.naming(reason, e.Invalid("no content and an unknown finish reason"))
		}
		if calls.LacksArguments() {
			return "", e.Broken(nil)
		}
	}
	if calls.Cut() {
		return providers.Length, nil // a client must not run half a call
	}
	if calls.Nameless() {
		return "", e.Invalid("a tool call without a name")
	}
	return providers.Stop, nil
}

func (e *Endpoint) naming(reason string, failure *providers.Error) *providers.Error {
	failure.UpstreamCode = e.ShortCode(reason)
	failure.Detail = "finish reason " + e.Quote(reason)
	failure.Hint = "try again"
	return failure
}
