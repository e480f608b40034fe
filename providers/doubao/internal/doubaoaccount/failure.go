package doubaoaccount

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Doubao's own numbers.
const (
	codeLoginExpired = "710012001"
	codeTooFrequent  = "710012004"
	codeBadParameter = "710020202"
	codeThrottled    = "710022002"
	codeVerify       = "710022004"
)

const (
	maxErrorBytes = 64 << 10
	hintChanged   = "try again; if it lasts, Doubao may have changed its interface, so please report the output of: x-adapter doctor --report"
)

// ErrBlocked is the cause of a failure for which a firewall's page came with HTTP 403.
var ErrBlocked = errors.New("the request was blocked")

// problem is what Doubao says about a failure.
type problem struct {
	// status is the HTTP status, or zero inside a 200 reply.
	status        int
	code, message string
	verify        bool
}

// errorFields are the names under which the endpoints report a failure.
type errorFields struct {
	ErrorCode   jsonx.Value `json:"error_code"`
	StatusCode  jsonx.Value `json:"status_code"`
	Code        jsonx.Value `json:"code"`
	ErrorMsg    jsonx.Value `json:"error_msg"`
	StatusDesc  jsonx.Value `json:"status_desc"`
	Message     jsonx.Value `json:"message"`
	Msg         jsonx.Value `json:"msg"`
	Extra       jsonx.Value `json:"extra"`
	Ext         jsonx.Value `json:"ext"`
	ErrorDetail jsonx.Value `json:"error_detail"`
	Data        jsonx.Value `json:"data"`
}

func parseProblem(data []byte) (c problem) {
	top := objectIn[errorFields](data)
	for _, at := range []errorFields{objectIn[errorFields](top.ErrorDetail), top, objectIn[errorFields](top.Data)} {
		message := cmp.Or(jsonx.Text(at.ErrorMsg), jsonx.Text(at.StatusDesc), jsonx.Text(at.Message), jsonx.Text(at.Msg))
		code := cmp.Or(nonZero(at.ErrorCode), nonZero(at.StatusCode), nonZero(at.Code))
		if c.code == "" && code != "" {
			c.code = code
			c.message = cmp.Or(message, c.message) // the message beside the code is preferred
		}
		c.message = cmp.Or(c.message, message)
		if demandsVerification(at.Extra) || demandsVerification(at.Ext) {
			c.verify = true
		}
	}
	return c
}

func demandsVerification(extra jsonx.Value) bool {
	decision := objectIn[struct {
		Decision jsonx.Value `json:"decision"`
	}](extra).Decision
	return objectIn[struct {
		Type string `json:"type"`
	}](decision).Type == "verify"
}

// objectIn decodes an object, or a string that holds one. Anything else is the zero T.
func objectIn[T any](value jsonx.Value) (object T) {
	if value.Kind() == '"' {
		value = jsonx.Value(jsonx.Text(bytes.TrimSpace(value)))
	}
	_ = jsonx.Unmarshal(value, &object)
	return object
}

// nonZero returns a code or an ID. Doubao writes 0 for none.
func nonZero(value jsonx.Value) string {
	if text := jsonx.Text(value); text != "0" {
		return text
	}
	return ""
}

// StreamError explains the payload of an event that reports a failure.
func (c *Client) StreamError(data []byte) *providers.Error {
	said := parseProblem(data)
	if said == (problem{}) && !jsonx.IsObject(data) {
		said.message = string(data)
	}
	return c.failure(said, "upstream_sse_error")
}

// replyError returns nil for a JSON object that reports no failure.
func (c *Client) replyError(reply []byte) error {
	if !jsonx.IsObject(reply) {
		if isMarkup(reply) {
			return c.webPage()
		}
		return c.Invalid("a reply that is not a JSON object")
	}
	if said := parseProblem(reply); said.code != "" || said.verify {
		return c.failure(said, "upstream_response_error")
	}
	return nil
}

func isMarkup(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(body, "\uFEFF \t\r\n"), []byte("<"))
}

// mediaType is the reply's Content-Type without its parameters.
func mediaType(resp *http.Response) string {
	kind, _, _ := strings.Cut(resp.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

func (c *Client) webPage() *providers.Error {
	failure := c.Invalid("a web page in place of an answer")
	failure.Hint = "see whether " + c.base + " asks something of you in a browser, and check any proxy"
	return failure
}

func (c *Client) statusError(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status alone will do
	isPage := isMarkup(body) || (mediaType(resp) == "text/html" && !jsonx.IsObject(body))
	if isPage && resp.StatusCode == http.StatusForbidden { // it says nothing of the login
		failure := c.webPage()
		failure.Message += " (HTTP 403)"
		failure.Err = ErrBlocked
		return failure
	}
	said := parseProblem(body)
	said.status = resp.StatusCode
	said.message = cmp.Or(said.message, upstream.ParseError(body).Message)
	failure := c.failure(said, "upstream_http_error")
	failure.RetryAfter = upstream.RetryAfter(resp.Header)
	return failure
}

// Invalid is the error for a reply that breaks Doubao's own protocol. what
// completes the sentence "Doubao Work sent …" in our own words.
func (c *Client) Invalid(what string) *providers.Error {
	failure := c.Service.Invalid(what)
	failure.Hint = hintChanged
	return failure
}

// failure goes by numbers alone: a demand for verification can read "rate limited".
func (c *Client) failure(said problem, otherwise string) *providers.Error {
	is := func(status int) bool { return said.status == status || said.code == strconv.Itoa(status) }
	failure := &providers.Error{Kind: providers.KindServer, Code: otherwise, Message: serviceName + " reported an error", Hint: hintChanged}
	switch {
	case said.verify, said.code == codeVerify:
		failure.Kind = providers.KindForbidden
		failure.Code = "doubao_verification_required"
		failure.Message = serviceName + " wants proof that you are a person"
		failure.Hint = "complete the check yourself at " + c.base + "/chat/ and try again; if it lasts, run: " + loginCommand
		if c.credential.Query.DeviceID() == "" {
			failure.Hint = "this login has no device ID, which makes that likely; " + c.credential.deviceHint()
		}
	case is(http.StatusTooManyRequests), said.code == codeThrottled, said.code == codeTooFrequent:
		failure.Kind = providers.KindRateLimit
		failure.Code = "upstream_rate_limited"
		failure.Message = serviceName + " is limiting this account"
		failure.Hint = "wait before you try again"
	case is(http.StatusUnauthorized), is(http.StatusForbidden), said.code == codeLoginExpired:
		failure = c.credential.invalid(serviceName + " does not accept the login")
	case said.code == codeBadParameter:
		failure.Hint = "if the conversation is long, shorten it; otherwise Doubao may have changed its interface"
	case said.status != 0:
		failure.Message = fmt.Sprintf("%s answered HTTP %d", serviceName, said.status)
	}
	// Only a number is known to be harmless in a log.
	if _, err := strconv.ParseInt(said.code, 10, 64); err == nil && c.Quote(said.code) == said.code {
		failure.UpstreamCode = said.code
		failure.Message += " (" + said.code + ")"
	}
	failure.Detail = c.Quote(said.message)
	return failure
}
