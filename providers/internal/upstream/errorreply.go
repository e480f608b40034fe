package upstream

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	// maxErrorBody leaves room for an error that quotes a prompt.
	maxErrorBody  = 256 << 10
	maxErrorDepth = 10
	longestWait   = 7 * 24 * time.Hour
)

// ErrorReply is what an upstream says about a failure.
type ErrorReply struct {
	// Status is the HTTP status, or zero for a failure inside a 200 reply.
	Status     int
	Code, Type string
	Message    string
	RetryAfter time.Duration

	// limitReset is when a rate limit renews. Servers send it with any reply, so it counts only for a throttle.
	limitReset  time.Duration
	miniMaxCode string
	// quotaPeriod is perDay or perMinute, if Google names the limit that was hit.
	quotaPeriod string
}

// ends returns the message without the middle of a long one.
func (r ErrorReply) ends() string {
	const each = 2000
	if len(r.Message) <= 2*each {
		return r.Message
	}
	return r.Message[:each] + "\n" + r.Message[len(r.Message)-each:]
}

// ReadError reads a reply whose status is not a success.
func ReadError(resp *http.Response) ErrorReply {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status alone will do
	if len(body) == maxErrorBody {
		body = body[:bytes.LastIndexAny(body, " \n\",")+1] // half a secret would not be recognised
	}
	reply := ParseError(body)
	reply.Status = resp.StatusCode
	reply.RetryAfter = RetryAfter(resp.Header)
	reply.limitReset = cmp.Or(limitReset(resp.Header, reply.ends()), reply.limitReset)
	return reply
}

// BaseResp is the status that MiniMax adds to a reply.
type BaseResp struct {
	Code    jsonx.Value `json:"status_code"`
	Message jsonx.Value `json:"status_msg"`
}

// Failed reports whether the status is an error.
func (b BaseResp) Failed() bool { return isFailureCode(b.Code) }

// envelope has the fields in which servers report an error.
type envelope struct {
	Error        jsonx.Value `json:"error"`
	Errors       jsonx.Value `json:"errors"` // Cloudflare
	Detail       jsonx.Value `json:"detail"`
	Code         jsonx.Value `json:"code"`
	ErrorCode    jsonx.Value `json:"error_code"` // Baidu, Databricks
	Type         jsonx.Value `json:"type"`
	Message      jsonx.Value `json:"message"`
	Msg          jsonx.Value `json:"msg"`
	ErrorMsg     jsonx.Value `json:"error_msg"`
	ErrorMessage jsonx.Value `json:"error_message"`
	Success      jsonx.Value `json:"success"`
	Base         BaseResp    `json:"base_resp"`
	Location     jsonx.Value `json:"loc"`      // FastAPI: the invalid field
	Metadata     jsonx.Value `json:"metadata"` // OpenRouter: what the model's own server said
	Details      jsonx.Value `json:"details"`  // Google
}

func (e *envelope) code() jsonx.Value {
	if jsonx.Present(e.Code) != nil {
		return e.Code
	}
	return e.ErrorCode
}

func (e *envelope) text() string {
	return cmp.Or(jsonx.Text(e.Msg), jsonx.Text(e.ErrorMsg), jsonx.Text(e.ErrorMessage))
}

func isFailureCode(code jsonx.Value) bool {
	return len(code) > 0 && !slices.Contains([]string{"", "0", "200", "ok", "success"}, strings.ToLower(jsonx.Text(code)))
}

// HoldsError reports whether the value of a field such as "error" says anything.
func HoldsError(value jsonx.Value) bool {
	switch value.Kind() {
	case '{':
		return len(jsonx.Members(value)) > 0
	case '[', '"':
		return len(bytes.TrimSpace(value[1:])) > 1
	default:
		return value.Kind() == 't'
	}
}

// IsError reports whether something in a 200 reply, which is no part of an answer,
// is an error and not a proxy's ping or a note.
func IsError(data []byte) bool {
	var fields envelope
	if jsonx.Value(data).Kind() != '{' || jsonx.Unmarshal(data, &fields) != nil {
		const opening = 64 // as in "[ERROR] …" and "Internal Server Error"
		return bytes.Contains(bytes.ToLower(data[:min(len(data), opening)]), []byte("error"))
	}
	switch {
	case HoldsError(fields.Error), HoldsError(fields.Errors), fields.Base.Failed(), fields.Success.Kind() == 'f', jsonx.Text(fields.Type) == "error":
		return true
	case jsonx.Present(fields.code()) != nil:
		return isFailureCode(fields.code())
	case jsonx.Text(fields.Type) == "ping", fields.Success.Kind() == 't':
		return false
	default:
		return HoldsError(fields.Detail) || isFailureCode(fields.Message) || fields.text() != ""
	}
}

// trailingCode is how MiniMax gives its code in OpenAI's and Anthropic's envelopes.
var trailingCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ \(([12]\d{3})\)$`) })

// ParseError finds the code and the message in the error bodies of the common
// servers: at the root or under "error", in an array, or as plain text.
func ParseError(body []byte) ErrorReply {
	body = bytes.TrimPrefix(bytes.TrimSpace(body), []byte("\uFEFF"))
	if event, isStream := bytes.CutPrefix(body, []byte("data:")); isStream {
		body, _, _ = bytes.Cut(event, []byte("\n"))
	}
	reply := parseError(bytes.TrimPrefix(body, []byte("[ERROR]")), maxErrorDepth)
	end := reply.Message[max(len(reply.Message)-len(" (1008)"), 0):]
	if reply.miniMaxCode == "" && strings.HasSuffix(end, ")") {
		if match := trailingCode().FindStringSubmatch(end); match != nil && reply.Code == "" && reply.Type != "invalid_request_error" {
			reply.miniMaxCode = match[1]
		}
	}
	return reply
}

func parseError(body []byte, depth int) ErrorReply {
	var fields envelope
	switch text := strings.TrimSpace(string(body)); {
	case depth == 0, text == "", text == "null", text == "true", text == "false", strings.HasPrefix(text, "<"):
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
	if fields.Base.Failed() && fields.Base.Message != nil {
		code := jsonx.Text(fields.Base.Code)
		return ErrorReply{Code: code, Message: jsonx.Text(fields.Base.Message), miniMaxCode: code}
	}
	var inner ErrorReply
	for _, nested := range []jsonx.Value{fields.Error, fields.Detail, fields.Errors} {
		if inner == (ErrorReply{}) && HoldsError(nested) {
			inner = parseError(nested, depth-1)
		}
	}
	message := cmp.Or(jsonx.Text(fields.Message), inner.Message, parseError(fields.Message, depth-1).Message, fields.text())
	if jsonx.Present(fields.Location) != nil {
		message += " at " + string(fields.Location)
	}
	for _, member := range jsonx.Members(fields.Metadata) {
		if member.Name == "raw" {
			message = cmp.Or(parseError(member.Value, depth-1).Message, message)
		}
	}
	period, wait := googleQuota(fields.Details)
	return ErrorReply{
		Code:        cmp.Or(inner.Code, jsonx.Text(fields.Code)),
		Type:        cmp.Or(inner.Type, jsonx.Text(fields.Type), jsonx.Text(fields.ErrorCode)),
		Message:     message,
		limitReset:  cmp.Or(inner.limitReset, wait),
		miniMaxCode: inner.miniMaxCode,
		quotaPeriod: cmp.Or(inner.quotaPeriod, period),
	}
}

// RetryAfter returns how long a reply asks us to wait, or zero.
func RetryAfter(header http.Header) time.Duration {
	value := strings.TrimSpace(header.Get("Retry-After"))
	if at, err := http.ParseTime(value); err == nil {
		return boundedWait(time.Until(at))
	}
	return cmp.Or(parseWait(value), parseWait(header.Get("Retry-After-Ms")+"ms"))
}

// limitReset reads when the limit that was hit renews: the one with nothing left, or else the one that the message names.
func limitReset(header http.Header, message string) time.Duration {
	requests := parseWait(header.Get("X-Ratelimit-Reset-Requests"))
	tokens := parseWait(header.Get("X-Ratelimit-Reset-Tokens"))
	noRequests := header.Get("X-Ratelimit-Remaining-Requests") == "0"
	noTokens := header.Get("X-Ratelimit-Remaining-Tokens") == "0"
	message = strings.ToLower(message)
	switch {
	case noRequests && noTokens:
		return max(requests, tokens)
	case noRequests:
		return requests
	case noTokens, strings.Contains(message, "token"), strings.Contains(message, "tpm"), header.Get("X-Ratelimit-Remaining-Requests") != "":
		return cmp.Or(tokens, requests)
	default:
		return cmp.Or(requests, tokens)
	}
}

// parseWait reads seconds, or a duration such as "6m0s". Anything else is zero.
func parseWait(value string) time.Duration {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(seconds) {
		seconds = max(min(seconds, longestWait.Seconds()), 0) // before the conversion, which could overflow
		return time.Duration(seconds * float64(time.Second))
	}
	wait, _ := time.ParseDuration(value)
	return boundedWait(wait)
}

func boundedWait(wait time.Duration) time.Duration { return max(min(wait, longestWait), 0) }
