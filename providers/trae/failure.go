package trae

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

const (
	codeAuthRejected     = "trae_auth_rejected"
	codeFunctionMismatch = "trae_function_mismatch"
	codeOverflow         = "context_length_exceeded"

	maxErrorBytes = 16 << 10
	reportHint    = "try again; if it goes on, Trae may have changed, so report it with the output of: x-adapter doctor --report"
)

// errTokenRefused marks a refusal that came as HTTP 401 or 403, before any work was
// done. Nothing else causes a renewal, since each one can sign the official client out.
var errTokenRefused = errors.New("the token was refused")

// isFailureCode reports whether the "code" of a reply with status 200 makes it a failure.
func isFailureCode(code string) bool { return code != "" && code != "0" }

func isAuthRejected(err error) bool {
	return err != nil && providers.AsError(err).Code == codeAuthRejected
}

// failure classifies an error reply: by Trae's code if that is known, else by the HTTP
// status. generic is our code for a failure that has no code of its own.
func (c *client) failure(problem upstream.ErrorReply, generic string) *providers.Error {
	problem.Code = strings.TrimSpace(problem.Code)
	c.shape.Code(problem.Code)
	failure := c.Failure(problem)
	saysOverflow := failure.Code == codeOverflow
	refusedByStatus := problem.Status == http.StatusUnauthorized || problem.Status == http.StatusForbidden

	v, known := c.verdictOf(problem.Code)
	if !known {
		v = c.verdictOfStatus(problem.Status, saysOverflow)
	}
	failure.Kind = v.kind
	failure.Hint = v.hint

	source := c.sourceOf(problem.Status, failure.UpstreamCode)
	if v.meaning == tooLong {
		if !saysOverflow { // else the message is this already, perhaps with the counts
			failure.Message = tooLong
		}
		failure.Code = codeOverflow
		failure.Message += ": " + source
		return failure
	}
	failure.Code = generic
	failure.Message = source
	if v.meaning != "" {
		failure.Message += ": " + v.meaning
	}
	if v.kind == providers.KindAuth {
		failure.Code = codeAuthRejected
		if refusedByStatus {
			failure.Err = errTokenRefused
		}
	}
	return failure
}

// verdictOfStatus is for a failure without a known code. It borrows the verdict of the code that means the same.
func (c *client) verdictOfStatus(status int, saysOverflow bool) verdict {
	var sameCode string
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		sameCode = "1001"
	case status == http.StatusTooManyRequests:
		sameCode = "4011"
	case saysOverflow:
		sameCode = "4026"
	default:
		return verdict{kind: providers.KindServer, hint: reportHint}
	}
	v, _ := c.verdictOf(sameCode)
	return v
}

// sourceOf says how a failure came. The status is zero inside a 200 reply.
func (c *client) sourceOf(status int, code string) string {
	source := c.Name + " reported an error"
	if status != 0 {
		source = c.Name + " answered HTTP " + strconv.Itoa(status)
	}
	if code != "" {
		source += " (" + code + ")"
	}
	return source
}

// statusFailure is the error for a reply whose status is not a success.
func (c *client) statusFailure(resp *http.Response) *providers.Error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status alone will do
	problem := upstream.ErrorReply{}
	isPage := traeaccount.IsWebPage(resp.Header, body)
	if isPage && resp.StatusCode == http.StatusForbidden {
		return c.webPage(resp.StatusCode)
	}
	if isPage {
		c.shape.Set("body", "html")
	} else {
		problem = c.readError("body", body)
	}
	problem.Status = resp.StatusCode
	problem.RetryAfter = upstream.RetryAfter(resp.Header)
	return c.failure(problem, "upstream_http_error")
}

// replyFailure is the error for a JSON reply with status 200 and a failure code.
func (c *client) replyFailure(reply []byte) *providers.Error {
	return c.failure(c.readError("body", reply), "upstream_response_error")
}

// readError reads an error of Trae's. where names its place for the shape.
func (c *client) readError(where string, data []byte) upstream.ErrorReply {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	c.shape.Unknown(where, data, "code", "message", "msg", "error", "extra")
	return upstream.ParseError(data)
}

// webPage is the error for HTML in place of Trae's answer. It says nothing about the token.
func (c *client) webPage(status int) *providers.Error {
	c.shape.Set("body", "html")
	failure := c.Invalid(fmt.Sprintf("a web page (HTML, HTTP %d) in place of its answer", status))
	failure.Hint = "a proxy or a firewall may have answered; check the network and the [network] proxy"
	return failure
}

// unreadable is the error for a reply that we cannot make sense of. what completes "Trae sent …".
func (c *client) unreadable(what string) *providers.Error {
	failure := c.Invalid(what)
	failure.Hint = reportHint
	return failure
}

// blamesFunction reports whether a chat may have failed for the pairing of model and
// function. Trae has no code or wording of its own for that.
func blamesFunction(failure *providers.Error) bool {
	return failure.UpstreamCode == "4001" || failure.UpstreamCode == "4023"
}
