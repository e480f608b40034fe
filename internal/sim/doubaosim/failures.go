package doubaosim

import (
	"net/http"

	"github.com/xadapter/x-adapter/internal/sim"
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

// ErrorReply is a failure in JSON with HTTP 200. Any path may send one.
func ErrorReply(code int, message string) http.HandlerFunc {
	return answer(fill(`{"code":%s,"msg":%s}`, code, message))
}

func answer(body raw) http.HandlerFunc { return sim.Status(http.StatusOK, string(body)) }
