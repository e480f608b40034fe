package upstream

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/redact"
	"github.com/xadapter/x-adapter/providers"
)

// shortWait is the longest wait that makes a throttle of what is worded as a spent quota.
const shortWait = 15 * time.Minute

// Failure turns an error reply into an error, classified by the vendor's code, then by
// its words, then by its status. A provider with codes of its own adjusts the result.
func (s Service) Failure(reply ErrorReply) *providers.Error {
	status := impliedStatus(reply)
	found, words := meaningOf(reply, status)
	wait := statedWait(reply.ends())
	if found == spent && words != nil && status == http.StatusTooManyRequests && wait > 0 && wait <= shortWait {
		found = throttled // a limit per minute may be worded as a spent quota, and then only the wait tells
	}
	failure := &providers.Error{
		Kind:           kindOf(found, status),
		Code:           "upstream_sse_error",
		Message:        s.Name + " reported an error",
		Detail:         redact.Excerpt(withoutTrace(reply.Message), words, s.Secrets...),
		UpstreamCode:   s.ShortCode(cmp.Or(reply.Code, reply.Type)),
		UpstreamStatus: status,
		RetryAfter:     reply.RetryAfter,
	}
	if reply.Status != 0 {
		sent := strconv.Itoa(reply.Status)
		failure.Code = "upstream_http_error"
		failure.Message = s.Name + " answered HTTP " + sent
		failure.Shape = "status=" + sent // until a caller that knows more attaches its own
		if failure.UpstreamCode == sent {
			failure.UpstreamCode = ""
		}
	}
	if failure.UpstreamCode != "" {
		failure.Message += " (" + failure.UpstreamCode + ")"
	}
	switch {
	case found == tooLong:
		return overflow(failure, reply.ends())
	case failure.Kind == providers.KindRateLimit:
		failure.RetryAfter = cmp.Or(reply.RetryAfter, wait, reply.limitReset)
		failure.Hint = "wait, or send fewer requests at once"
	case status == statusOverloaded:
		failure.Hint = "try again shortly"
	case status == http.StatusRequestEntityTooLarge:
		failure.Hint = "send fewer or smaller attachments, or compact the conversation"
	}
	return failure
}

// impliedStatus is the reply's status, or inside a 200 reply the one that its code or type stands for, or zero.
func impliedStatus(reply ErrorReply) int {
	if reply.Status >= 500 && statusOfType[reply.Type] == statusOverloaded {
		return statusOverloaded // a proxy may know only the standard statuses
	}
	if reply.Status != 0 {
		return reply.Status
	}
	if code, _ := strconv.Atoi(reply.Code); code >= 400 && code < 600 {
		return code // OpenRouter and vLLM put the status there
	}
	return statusOfType[reply.Type]
}

func kindOf(found meaning, status int) providers.ErrorKind {
	switch found {
	case tooLong, refused:
		return providers.KindBadRequest
	case spent:
		return providers.KindQuota
	case throttled:
		return providers.KindRateLimit
	case badKey:
		return providers.KindAuth
	case notInPlan:
		return providers.KindForbidden
	}
	switch status {
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return providers.KindNetwork
	case http.StatusUnauthorized:
		return providers.KindAuth
	case http.StatusPaymentRequired:
		return providers.KindQuota
	case http.StatusForbidden:
		return providers.KindForbidden
	case http.StatusNotFound:
		return providers.KindNotFound
	case http.StatusTooManyRequests:
		return providers.KindRateLimit
	}
	if status >= 400 && status < 500 {
		return providers.KindBadRequest
	}
	return providers.KindServer
}

// statedWait finds a wait such as "try again in 7m12s" or "retry after 6 seconds", or returns zero.
func statedWait(message string) time.Duration {
	match := wording().retryIn.FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	return parseWait(strings.ToLower(match[1] + match[2] + match[3]))
}

// withoutTrace leaves out the template source or the stack that comes before an error's own sentence.
func withoutTrace(message string) string {
	if at := strings.LastIndex(message, "Jinja Exception:"); at >= 0 {
		return message[at:]
	}
	if before, trace, found := strings.Cut(message, "Traceback (most recent call last):"); found {
		trace = strings.TrimSpace(trace)
		return before + trace[strings.LastIndexByte(trace, '\n')+1:]
	}
	return message
}

// overflow rewords a failure as the coding clients need it in order to compact
// the conversation and go on. Claude Code goes by the sentence, the others by the code.
func overflow(failure *providers.Error, message string) *providers.Error {
	failure.Kind = providers.KindBadRequest
	failure.Code = "context_length_exceeded"
	failure.Message = "prompt is too long"
	failure.Hint = "shorten or compact the conversation"
	failure.UpstreamStatus = 0 // clients compact only on a 400
	failure.RetryAfter = 0
	largest := func(pattern *regexp.Regexp) (most int) { // some servers list the parts before the total
		for _, match := range pattern.FindAllStringSubmatch(message, 8) {
			n, _ := strconv.Atoi(strings.Join(match[1:], ""))
			most = max(most, n)
		}
		return most
	}
	if used, limit := largest(wording().tokensUsed), largest(wording().tokenLimit); limit > 0 && used > limit {
		failure.Message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", used, limit)
	}
	return failure
}

// Quote makes an upstream's text safe to pass on: one short line, without secrets
// or control characters.
func (s Service) Quote(text string) string { return redact.Quote(text, s.Secrets...) }

// ShortCode keeps a code only if it cannot be anything else, since codes are logged.
func (s Service) ShortCode(code string) string {
	if code == s.Quote(code) && wording().code.MatchString(code) {
		return code
	}
	return ""
}

type patterns struct {
	tokensUsed, tokenLimit, retryIn, code *regexp.Regexp
}

// wording is compiled at the first failure, which most runs of the program never meet.
var wording = sync.OnceValue(func() patterns {
	return patterns{
		tokensUsed: anyOf("", `(?:requested|resulted in|request has|too long:|request \(|count \(|count of|input \(|\(length|input length|contains|total of|keep the first)\D{0,12}(\d{3,9})`),
		tokenLimit: anyOf("", `(?:length (?:is|of|\()|limited to|limit:|limit of|: limit|size \(|allowed \(|tokens >)\D{0,12}(\d{3,9})`, `(\d{3,9}) maximum context`),
		retryIn:    regexp.MustCompile(`(?i)(?:retry|try again) (?:in|after) (?:((?:[\d.]{1,16}(?:ms|[hms]))+)\b|([\d.]{1,16}) (?:([hms])(?:our|inute|econd)))`),
		code:       regexp.MustCompile(`^[\w.-]{1,48}$`),
	}
})
