package providers

import (
	"errors"
	"net/http"
	"strings"
	"time"
)

// ErrorKind is all that the gateway acts on: it never reads an error's text.
type ErrorKind string

// The kinds of Error, with the status that a client gets.
const (
	KindBadRequest  ErrorKind = "bad_request" // 400
	KindUnsupported ErrorKind = "unsupported" // 400: no other credential would fix it
	KindAuth        ErrorKind = "auth"        // 401
	KindForbidden   ErrorKind = "forbidden"   // 403: the plan, or a demand for verification
	KindNotFound    ErrorKind = "not_found"   // 404
	KindConflict    ErrorKind = "conflict"    // 409: the state of a conversation
	KindQuota       ErrorKind = "quota"       // 429
	KindRateLimit   ErrorKind = "rate_limit"  // 429
	KindServer      ErrorKind = "server"      // 502
	KindNetwork     ErrorKind = "network"     // 502
	KindUnknown     ErrorKind = "unknown"     // 502
	KindTimeout     ErrorKind = "timeout"     // 504: one of the gateway's own limits
)

// Error carries a kind for policy, a stable code for programs, and the cause and
// the remedy for a person.
type Error struct {
	Kind ErrorKind
	Code string
	// Message and Hint are our own words. They are logged, so they hold no
	// credential, no prompt and nothing that an upstream wrote.
	Message string
	Hint    string
	// Detail is the upstream's own explanation, shortened and free of secrets. It
	// may quote the request, so it goes to the requester and never to a log.
	Detail string
	// UpstreamCode is the upstream's short code for the failure.
	UpstreamCode string
	// UpstreamStatus is the HTTP status that the upstream gave, or that its error stands for, or zero.
	// A client gets it only if its protocol has a meaning for it that no Kind has.
	UpstreamStatus int
	// Param is the request field at fault.
	Param string
	// Shape describes the failed exchange for a bug report, in one line: the host, the
	// versions sent, names, types, counts and numeric codes. It is logged, and users
	// publish it, so it holds no value from a prompt, a reply or an account.
	Shape string

	// Status replaces the HTTP status that Kind implies.
	Status     int
	RetryAfter time.Duration
	// Err is the cause, for errors.Is. It is never shown.
	Err error
}

// Error returns the cause and the remedy, without Detail. It is safe to log.
func (e *Error) Error() string { return sentences(e.Message, e.Hint) }

// Explain returns the text for whoever made the request, Detail included.
func (e *Error) Explain() string {
	if e.Detail == "" {
		return e.Error()
	}
	return sentences(e.Message+": "+e.Detail, e.Hint)
}

func sentences(cause, remedy string) string {
	if remedy == "" {
		return cause
	}
	return strings.TrimRight(cause, ".") + "; " + remedy
}

func (e *Error) Unwrap() error { return e.Err }

// HTTPStatus is the status that a client gets for e.
func (e *Error) HTTPStatus() int {
	if e.Status != 0 {
		return e.Status
	}
	switch e.Kind {
	case KindBadRequest, KindUnsupported:
		return http.StatusBadRequest
	case KindAuth:
		return http.StatusUnauthorized
	case KindForbidden:
		return http.StatusForbidden
	case KindNotFound:
		return http.StatusNotFound
	case KindConflict:
		return http.StatusConflict
	case KindQuota, KindRateLimit:
		return http.StatusTooManyRequests
	case KindTimeout:
		return http.StatusGatewayTimeout
	default:
		return http.StatusBadGateway
	}
}

// AsError returns the *Error in err's chain. Any other error becomes one of
// KindUnknown, with its text as Detail, since nobody has vetted that for a log.
func AsError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Kind: KindUnknown, Code: "provider_request_failed", Message: "the provider failed", Detail: err.Error(), Err: err}
}
