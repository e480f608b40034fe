package upstream

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/redact"
	"github.com/xadapter/x-adapter/providers"
)

const (
	maxErrorBody  = 16 << 10
	maxErrorDepth = 10
)

// ErrorReply is what an upstream says about a failure.
type ErrorReply struct {
	// Status is the HTTP status, or zero for a failure inside a 200 reply.
	Status     int
	Code, Type string
	Message    string
	RetryAfter time.Duration
}

// ReadError reads a reply whose status is not a success.
func ReadError(resp *http.Response) ErrorReply {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status alone will do
	reply := ParseError(body)
	reply.Status = resp.StatusCode
	reply.RetryAfter = RetryAfter(resp.Header)
	return reply
}

// ParseError finds the code and the message in the error bodies of the common
// servers: at the root or under "error", in an array, or as plain text.
func ParseError(body []byte) ErrorReply { return parseError(body, maxErrorDepth) }

func parseError(body []byte, depth int) ErrorReply {
	var fields struct {
		Error    jsonx.Value `json:"error"`
		Detail   jsonx.Value `json:"detail"`
		Code     jsonx.Value `json:"code"`
		Type     jsonx.Value `json:"type"`
		Message  jsonx.Value `json:"message"`
		Msg      jsonx.Value `json:"msg"`
		Location jsonx.Value `json:"loc"`      // FastAPI: the invalid field
		Metadata jsonx.Value `json:"metadata"` // OpenRouter: what the model's own server said
	}
	switch text := strings.TrimSpace(string(body)); {
	case depth == 0, text == "", text == "null", strings.HasPrefix(text, "<"):
		return ErrorReply{}
	case strings.HasPrefix(text, `"`):
		return parseError([]byte(jsonx.Text(jsonx.Value(text))), depth-1) // proxies quote whole bodies
	case strings.HasPrefix(text, "["):
		var list []jsonx.Value
		if jsonx.Unmarshal(body, &list) != nil || len(list) == 0 {
			return ErrorReply{Message: text}
		}
		return parseError(list[0], depth-1)
	case jsonx.Unmarshal(body, &fields) != nil:
		return ErrorReply{Message: text}
	}
	nested := jsonx.Present(fields.Error)
	if nested == nil {
		nested = fields.Detail
	}
	inner := parseError(nested, depth-1)
	message := cmp.Or(jsonx.Text(fields.Message), inner.Message, parseError(fields.Message, depth-1).Message, jsonx.Text(fields.Msg))
	if jsonx.Present(fields.Location) != nil {
		message += " at " + string(fields.Location)
	}
	for _, member := range jsonx.Members(fields.Metadata) {
		if member.Name == "raw" {
			message = cmp.Or(parseError(member.Value, depth-1).Message, message)
		}
	}
	return ErrorReply{Code: cmp.Or(inner.Code, jsonx.Text(fields.Code)), Type: cmp.Or(inner.Type, jsonx.Text(fields.Type)), Message: message}
}

// RetryAfter returns how long a reply asks us to wait, or zero.
func RetryAfter(header http.Header) time.Duration {
	const longest = 7 * 24 * time.Hour
	bounded := func(wait time.Duration) time.Duration { return max(min(wait, longest), 0) }
	value := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(seconds) {
		seconds = max(min(seconds, longest.Seconds()), 0) // before the conversion, which could overflow
		return time.Duration(seconds * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return bounded(time.Until(at))
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return bounded(wait)
	}
	wait, _ := time.ParseDuration(header.Get("X-Ratelimit-Reset-Requests")) // zero if it is absent
	return bounded(wait)
}

// Failure turns an error reply into an error, classified by status and then by
// wording. A provider with codes of its own adjusts the result.
func (s Service) Failure(c ErrorReply) *providers.Error {
	failure := &providers.Error{
		Code:         "upstream_http_error",
		Message:      fmt.Sprintf("%s answered HTTP %d", s.Name, c.Status),
		Detail:       s.Quote(c.Message),
		UpstreamCode: s.shortCode(cmp.Or(c.Code, c.Type)),
		RetryAfter:   c.RetryAfter,
	}
	status := c.Status
	if status == 0 {
		failure.Code, failure.Message = "upstream_sse_error", s.Name+" reported an error"
		if code, _ := strconv.Atoi(c.Code); code >= 400 && code < 600 {
			status = code // OpenRouter and vLLM put the status there
		}
	}
	if c.Status != 0 {
		failure.Shape = "status=" + strconv.Itoa(c.Status) // until a caller that knows more attaches its own
	}
	if failure.UpstreamCode != "" {
		failure.Message += " (" + failure.UpstreamCode + ")"
	}
	words := c.Code + " " + c.Type + " " + c.Message[:min(len(c.Message), 2000)]
	failure.Kind = classify(status, words)
	if wait := wording().retryIn.FindStringSubmatch(words); wait != nil && status == http.StatusTooManyRequests {
		// Gemini words its limit per minute as a spent quota, and names the wait only here.
		stated, _ := time.ParseDuration(wait[1])
		failure.Kind = providers.KindRateLimit
		failure.RetryAfter = cmp.Or(c.RetryAfter, stated)
	}
	if failure.Kind == providers.KindRateLimit {
		failure.Hint = "wait, or send fewer requests at once"
	}
	if (failure.Kind == providers.KindBadRequest || failure.Kind == providers.KindServer) && wording().overflow.MatchString(words) {
		return overflow(failure, c.Message)
	}
	return failure
}

func classify(status int, words string) providers.ErrorKind {
	says := wording()
	switch {
	case status == http.StatusRequestTimeout, status == http.StatusGatewayTimeout:
		return providers.KindNetwork
	case status >= 500, status >= 200 && status < 400:
		return providers.KindServer
	case status == http.StatusUnauthorized:
		return providers.KindAuth
	case status == http.StatusNotFound:
		return providers.KindNotFound
	case status == http.StatusPaymentRequired, says.quota.MatchString(words):
		return providers.KindQuota
	case status == http.StatusTooManyRequests:
		return providers.KindRateLimit
	case says.auth.MatchString(words):
		return providers.KindAuth
	case status == http.StatusForbidden:
		return providers.KindForbidden
	case says.rate.MatchString(words):
		return providers.KindRateLimit
	case status == 0:
		return providers.KindServer
	default:
		return providers.KindBadRequest
	}
}

// overflow rewords a failure as the coding clients need it in order to compact
// the conversation and go on. Claude Code goes by the sentence, the others by the code.
func overflow(failure *providers.Error, message string) *providers.Error {
	failure.Kind, failure.Code = providers.KindBadRequest, "context_length_exceeded"
	failure.Message, failure.Hint = "prompt is too long", "shorten or compact the conversation"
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

// shortCode keeps a code only if it cannot be anything else, since codes are logged.
func (s Service) shortCode(code string) string {
	if code == s.Quote(code) && wording().code.MatchString(code) {
		return code
	}
	return ""
}

type patterns struct {
	quota, auth, rate, overflow, tokensUsed, tokenLimit, retryIn, code *regexp.Regexp
}

// wording is compiled at the first failure, which most runs of the program never meet.
var wording = sync.OnceValue(func() patterns {
	anyOf := func(phrases ...string) *regexp.Regexp {
		return regexp.MustCompile("(?i)" + strings.ReplaceAll(strings.Join(phrases, "|"), " ", "[ _-]"))
	}
	return patterns{
		quota: anyOf("insufficient (quota|balance|credit|funds)", "(quota|usage limit) (exceeded|exhausted|reached)",
			"exceeded your current quota", "out of credits", "billing hard limit", "credit balance (is )?too low", "(余额|额度|积分)(不足|已用完)", "欠费"),
		auth: anyOf("invalid (api key|token|credential)\\b", "(token|key|session) (expired|revoked)", "unauthorized",
			"authentication (failed|error)", "login required", "api key not valid", "pass a valid api key", "登录已过期", "令牌无效"),
		rate: anyOf("rate limit", "too many requests", "requests per minute", "请求过于频繁", "限流"),
		overflow: anyOf("context (length|window|size) (exceeded|has been exceeded|is limited)", "maximum (context|prompt) length", "(prompt|input) (is )?too long",
			"exceed\\w* (the |model.s |available |max\\w* |allowed )*(context|input length|model (token limit|length))", "longer than the (model.s context|maximum model) length",
			"input token count.* exceeds", "range of input length", "when (the )?context (the )?overflows", "greater than the context length",
			"reduce the length of the messages", "max_new_tokens. must be <=", "上下文(长度)?(超|过长)"),
		tokensUsed: anyOf(`(?:requested|resulted in|request has|too long:|request \(|count \(|input \(|\(length|input length|contains|total of|keep the first)\D{0,12}(\d{3,9})`),
		tokenLimit: anyOf(`(?:length (?:is|of|\()|limited to|limit:|size \(|allowed \(|tokens >)\D{0,12}(\d{3,9})`, `(\d{3,9}) maximum context`),
		retryIn:    regexp.MustCompile(`(?i)(?:retry|try again) in (\d{1,3}(?:\.\d+)?m?s)\b`),
		code:       regexp.MustCompile(`^[\w.-]{1,48}$`),
	}
})
