package gateway

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// statusClientClosed is nginx's status for a client that hung up. It is logged, never sent.
const statusClientClosed = 499

// exchange is one HTTP request and its reply.
type exchange struct {
	requestState
	w http.ResponseWriter
	r *http.Request

	outage        *providers.Error
	writeDeadline time.Time
	// bodyPending says that the request's body has not been read to its end.
	bodyPending bool
	// refusedEarly says that a refusal was sent while bodyPending.
	refusedEarly bool

	errorBody func(*providers.Error) []byte
}

// probe serves a route that programs poll. It is not logged, and needs no token
// unless one of its steps asks for that.
func (g *Gateway) probe(steps ...func(*exchange) error) http.HandlerFunc {
	steps = slices.Insert(steps, 0, guardOrigin)
	return func(w http.ResponseWriter, r *http.Request) {
		x, leave := g.begin(w, r)
		defer leave()
		_ = g.run(x, steps...) // the client has been told
	}
}

// api serves a route behind every guard. codec is nil unless the route generates.
func (g *Gateway) api(codec *wire.Codec, handle func(*exchange) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x, leave := g.begin(w, r)
		defer leave()
		x.codec = codec
		failure := g.run(x, guardOrigin, guardOutage, guardToken, handle)
		x.endRecording(failure)
		g.report(r.Context(), &x.requestState, failure)
	}
}

func (g *Gateway) begin(w http.ResponseWriter, r *http.Request) (x *exchange, leave func()) {
	now := g.enter()
	x = &exchange{w: w, r: r, outage: now.outage, errorBody: g.codecAt(r.URL.Path).ErrorBody}
	x.requestState = g.newRequestState(now)
	w.Header()["X-Request-Id"] = []string{x.id}
	w.Header()["Request-Id"] = []string{x.id} // where Anthropic's SDKs look
	x.extendWriteDeadline()
	x.bodyPending = r.ContentLength != 0
	if limit := x.cfg.Server.ReadTimeout; limit > 0 && x.bodyPending {
		// Also for a body that only the server will read, to skip it. The server lifts the deadline at the body's end.
		_ = http.NewResponseController(w).SetReadDeadline(x.began.Add(limit)) // on a dead connection, the read fails too
	}
	return x, func() {
		x.share.release()
		now.requests.Done()
		x.skipBody()
	}
}

func (g *Gateway) newRequestState(now *snapshot) requestState {
	return requestState{id: "xa_" + ids.New(), began: time.Now(), set: now.set, cfg: now.config(), share: share{load: &g.load}, stage: "guard"}
}

// run calls the steps until one fails, and tells the client of the failure.
func (g *Gateway) run(x *exchange, steps ...func(*exchange) error) (failure *providers.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = g.panicked(x.id, cause)
		}
		if failure != nil {
			x.fail(failure)
		}
	}()
	for _, step := range steps {
		if err := step(x); err != nil {
			if failure := providers.AsError(err); x.bodyPending && failure.Status == http.StatusRequestTimeout {
				return failure // the server cancels the context after a read timeout, as if the client had hung up
			}
			return failureOf(x.r.Context(), err)
		}
	}
	return nil
}

// panicked logs the stack but not the value, which might hold a prompt.
func (g *Gateway) panicked(requestID string, cause any) *providers.Error {
	g.log.Error("panic", "request_id", requestID, "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
	return &providers.Error{
		Kind: providers.KindUnknown, Status: http.StatusInternalServerError, Code: "internal_error",
		Message: "x-adapter hit a bug", Hint: "please report it, with the log lines of request " + requestID,
	}
}

// failureOf returns the reason why ctx ended, if it has, and otherwise err.
// It keeps the Shape of err, since only the provider knows what it had received.
func failureOf(ctx context.Context, err error) *providers.Error {
	caused := providers.AsError(err)
	cause := context.Cause(ctx)
	if cause == nil {
		return caused
	}
	reason, ok := errors.AsType[*providers.Error](cause)
	if !ok {
		reason = clientGone("the client hung up")
	}
	failure := *reason
	failure.Shape = caused.Shape
	return &failure
}

func clientGone(message string) *providers.Error {
	return &providers.Error{Kind: providers.KindNetwork, Status: statusClientClosed, Code: "client_abort", Message: message}
}

func (x *exchange) fail(failure *providers.Error) {
	if x.streamStarted() {
		x.writer.fail(failure)
		return
	}
	x.setDroppedHeader(x.dropped)
	header := x.w.Header()
	if x.bodyPending {
		x.refusedEarly = true
		header.Set("Connection", "close") // or the server would hold the reply back until it has the body
	}
	if wait := failure.RetryAfter; wait > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	}
	if !worthRetrying(failure) {
		header.Set("X-Should-Retry", "false")
	}
	x.send(x.errorStatus(failure), x.errorBody(failure))
}

func (x *exchange) errorStatus(failure *providers.Error) int {
	if x.codec != nil && x.codec.ErrorStatus != nil {
		return x.codec.ErrorStatus(failure)
	}
	return failure.HTTPStatus()
}

// longestQuotaWait is how soon a spent quota must renew for a client to wait and not stop.
const longestQuotaWait = 15 * time.Minute

// worthRetrying is false where the same request will fail again. Claude Code
// otherwise spends three minutes on a 401 before it shows the remedy.
func worthRetrying(failure *providers.Error) bool {
	switch failure.Kind {
	case providers.KindRateLimit, providers.KindServer, providers.KindNetwork, providers.KindTimeout, providers.KindUnknown:
		return true
	case providers.KindQuota:
		return failure.RetryAfter > 0 && failure.RetryAfter <= longestQuotaWait
	default:
		return false
	}
}

func (x *exchange) sendJSON(value any) error {
	x.send(http.StatusOK, jsonx.Marshal(value))
	return nil
}

func (x *exchange) send(status int, body []byte) {
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.writeHeader(status, "application/json")
	x.extendWriteDeadline()
	_, _ = x.recording.Tee(x.w).Write(body) // nothing more can be told to a client that has left
}

func (x *exchange) writeHeader(status int, contentType string) {
	header := x.w.Header()
	header["Content-Type"] = []string{contentType}
	header["X-Content-Type-Options"] = []string{"nosniff"}
	x.setFallbackHeader()
	x.recording.SentHeader(status, header)
	x.w.WriteHeader(status)
}

func (x *exchange) setDroppedHeader(dropped wire.Dropped) {
	if len(dropped) > 0 {
		x.w.Header()["X-Adapter-Dropped"] = []string{strings.Join(dropped, ", ")}
	}
}

// extendWriteDeadline allows server.write_timeout for the next write. It keeps a deadline that is
// within 1/30 of that, because moving a timer for each delta would wake a thread each time.
func (x *exchange) extendWriteDeadline() {
	limit := x.cfg.Server.WriteTimeout
	now := time.Now()
	if limit == 0 || x.writeDeadline.Sub(now) > limit-limit/30 {
		return
	}
	x.writeDeadline = now.Add(limit)
	_ = http.NewResponseController(x.w).SetWriteDeadline(x.writeDeadline) // on a dead connection, the write fails too
}
