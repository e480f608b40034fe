package doubaosim

import (
	"net/http"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// Doubao's codes whose meaning is known.
const (
	CodeLoginExpired = 710012001
	CodeBadParameter = 710020202
	CodeThrottled    = 710022002
	CodeVerify       = 710022004
)

// Event frames one event of a completion, for sim.Stream, sim.Hang or sim.Cut.
func Event(name, data string) string {
	return "event: " + name + "\ndata: " + data + "\n\n"
}

// ErrorEvent is a stream with HTTP 200 that fails before it is acknowledged.
func ErrorEvent(code int, message string) http.HandlerFunc {
	return sim.Stream(Event("SSE_HEARTBEAT", "{}"), Event("STREAM_ERROR", string(fill(`{"error_code":%s,"error_msg":%s}`, code, message))))
}

// The reasons of a PlanNotice.
const (
	PlanLacksModel = 1
	QuotaSpent     = 2
)

// PlanNotice is a complete reply whose message is a notice about the plan, marked only in its ext.
func PlanNotice(reason int, text string) http.HandlerFunc {
	snapshot := fill(`{"unavailable_reason":{"type":%s}}`, reason)
	paywall := fill(`{"snapshot":%s}`, string(snapshot))
	ext := fill(`{"not_in_chat_context":"commerce_intake_block","inner_paywall_cta_param":%s}`, string(paywall))
	opening := fill(`{"meta":{"message_id":"2","user_type":2},"content":{"content_block":[%s],"ext":%s}}`, textBlock("1", "", text), ext)
	return sim.Stream(Event("STREAM_MSG_NOTIFY", string(opening)), Event("SSE_REPLY_END", `{"end_type":3}`))
}

// ErrorReply is a failure in JSON with HTTP 200. Any path may send one.
func ErrorReply(code int, message string) http.HandlerFunc {
	return answer(fill(`{"code":%s,"msg":%s}`, code, message))
}

func answer(body raw) http.HandlerFunc { return sim.Status(http.StatusOK, string(body)) }
