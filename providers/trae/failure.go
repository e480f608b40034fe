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

// verdict is what one of Trae's codes means. The kind keeps clients from retrying what cannot succeed.
type verdict struct {
	kind    providers.ErrorKind
	meaning string
	hint    string
}

// verdictOf returns false for a code that is not known.
func (c *client) verdictOf(code string) (verdict, bool) {
	const (
		wait      = "wait, then try again"
		inTheApp  = "open the Trae app and do what it asks; x-adapter cannot lift this"
		elsewhere = "try again later, or choose another model"
		personal  = "signing in again will not help; use a personal account on the standard hosts"
	)
	var v verdict
	switch code {
	case "1001", "20101", "4216":
		v = verdict{providers.KindAuth, "the token was refused", c.signInHint()}
	case "4026", "4022":
		v = verdict{providers.KindBadRequest, tooLong, "shorten or compact the conversation"}
	case "4011", "3004", "4007":
		v = verdict{providers.KindRateLimit, "too many requests", wait}
	case "4050":
		v = verdict{providers.KindRateLimit, "the model's queue is full", elsewhere}
	case "4051":
		v = verdict{providers.KindRateLimit, "the wait in the model's queue timed out", elsewhere}
	case "4008", "4222":
		v = verdict{providers.KindQuota, "the quota is used up", "wait for it to renew, or choose another model"}
	case "4021", "4031", "4203", "4220", "4221", "4223", "4224":
		v = verdict{providers.KindQuota, "a daily or an enterprise quota is used up", "wait for it to renew, or choose another model"}
	case "1005", "4120":
		v = verdict{providers.KindForbidden, "the account's plan lacks this model", "choose another"}
	case "4010", "4015":
		v = verdict{providers.KindForbidden, "risk control has signed out or blocked the account", inTheApp}
	case "4017":
		v = verdict{providers.KindForbidden, "risk control has restricted the account for a time", inTheApp}
	case "4013":
		v = verdict{providers.KindForbidden, "the service is not offered in this country or region", "check in the Trae app where it is offered"}
	case "4200", "4202", "4214", "4215", "4245":
		v = verdict{providers.KindForbidden, "the account has no valid enterprise seat, and enterprise accounts are not supported", personal}
	case "40006":
		v = verdict{providers.KindForbidden, "accounts of the US cluster are not supported", personal}
	case "4001":
		v = verdict{providers.KindBadRequest, "a parameter, the version code or the model's function was refused", "try another model, or " + c.versionHint()}
	case "4023":
		v = verdict{providers.KindBadRequest, "the model is not known", "try another model, or " + c.versionHint()}
	case "4005", "4410":
		v = verdict{providers.KindBadRequest, "the content filter stopped the request", "change the prompt"}
	case "4027":
		v = verdict{providers.KindBadRequest, "a tool, a call or a result is malformed", "check the tools, or start a new conversation"}
	case "2001":
		v = verdict{providers.KindServer, "the function is not configured yet", elsewhere}
	case "3003":
		v = verdict{providers.KindServer, "the model's service is down", elsewhere}
	case "4028":
		v = verdict{providers.KindServer, "the model's own provider failed", elsewhere}
	default:
		return v, false
	}
	return v, true
}

// tooLong is the sentence by which Claude Code knows to compact.
const tooLong = "prompt is too long"

func (c *client) signInHint() string {
	return "run `x-adapter trae refresh --realm " + string(c.realm) + "`, or sign in to the app again and run: " + c.realm.ImportCommand() + " --force"
}

func (c *client) versionHint() string {
	return fmt.Sprintf("set a newer version_code in [providers.trae.%s] (X_ADAPTER_TRAE_%s_VERSION_CODE)", c.realm, strings.ToUpper(string(c.realm)))
}

// isFailureCode reports whether the "code" of a reply with status 200 makes it a failure.
func isFailureCode(code string) bool { return code != "" && code != "0" }

func isAuthRejected(err error) bool {
	return err != nil && providers.AsError(err).Code == codeAuthRejected
}

// failure classifies a complaint: by Trae's code if that is known, else by the HTTP
// status. generic is our code for a failure that has no code of its own.
func (c *client) failure(complaint upstream.Complaint, generic string) *providers.Error {
	complaint.Code = strings.TrimSpace(complaint.Code)
	c.shape.Code(complaint.Code)
	failure := c.Failure(complaint)
	saysOverflow := failure.Code == codeOverflow
	refusedByStatus := complaint.Status == http.StatusUnauthorized || complaint.Status == http.StatusForbidden

	v, known := c.verdictOf(complaint.Code)
	switch {
	case known:
	case refusedByStatus:
		v, _ = c.verdictOf("1001")
	case complaint.Status == http.StatusTooManyRequests:
		v, _ = c.verdictOf("4011")
	case saysOverflow:
		v, _ = c.verdictOf("4026")
	default:
		v = verdict{kind: providers.KindServer, hint: reportHint}
	}
	failure.Kind = v.kind
	failure.Hint = v.hint

	source := c.sourceOf(complaint.Status, failure.UpstreamCode)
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
	complaint := upstream.Complaint{}
	isPage := traeaccount.IsWebPage(resp.Header, body)
	if isPage && resp.StatusCode == http.StatusForbidden {
		return c.webPage(resp.StatusCode)
	}
	if isPage {
		c.shape.Set("body", "html")
	} else {
		complaint = c.readComplaint("body", body)
	}
	complaint.Status = resp.StatusCode
	complaint.RetryAfter = upstream.RetryAfter(resp.Header)
	return c.failure(complaint, "upstream_http_error")
}

// replyFailure is the error for a JSON reply with status 200 and a failure code.
func (c *client) replyFailure(reply []byte) *providers.Error {
	return c.failure(c.readComplaint("body", reply), "upstream_response_error")
}

// readComplaint reads an error of Trae's. where names its place for the shape.
func (c *client) readComplaint(where string, data []byte) upstream.Complaint {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	c.shape.Unknown(where, data, "code", "message", "msg", "error", "extra")
	return upstream.ParseComplaint(data)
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
