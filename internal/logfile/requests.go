package logfile

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Request is the line that one request for a reply has left.
type Request struct {
	Time      time.Time `json:"ts"`
	Message   string    `json:"message"`
	RequestID string    `json:"request_id"`
	// Model is empty if the request failed before one was found.
	Model string `json:"model"`

	InputTokens  int  `json:"input_tokens"`
	CachedTokens int  `json:"cached_tokens"`
	OutputTokens int  `json:"output_tokens"`
	Estimated    bool `json:"tokens_estimated"`

	// CostUSD is nil if the cost is unknown.
	CostUSD       *float64 `json:"cost_usd"`
	CostEstimated bool     `json:"cost_estimated"`
	// FirstTokenMS is nil if the upstream sent no content.
	FirstTokenMS *float64 `json:"first_token_ms"`

	// Status is zero in the Node tool's lines.
	Status int `json:"status"`
	// GeneralCode ends in _upstream_error once the request has gone to a provider.
	GeneralCode string `json:"error_code"`

	Code string `json:"error_cause_code"`
	Kind string `json:"error_kind"`
	// Explanation is the cause and the remedy.
	Explanation string `json:"error"`
}

// Failed is false for a client that hung up, which is how a user interrupts a reply.
func (r Request) Failed() bool {
	return strings.HasSuffix(r.Message, "_failed") && r.Kind != "aborted"
}

// Answered reports whether the upstream sent a reply, or a part of one, for which it may charge.
func (r Request) Answered() bool {
	return strings.HasSuffix(r.Message, "_completed") || r.FirstTokenMS != nil
}

// NamesKnownModel is false for a line of the Node tool that may hold whatever name the client sent.
func (r Request) NamesKnownModel() bool {
	return r.Status != 0 || r.GeneralCode == "" || strings.HasSuffix(r.GeneralCode, "_upstream_error")
}

// parseLine reads any line that has a time.
func parseLine(line []byte) (r Request, ok bool) {
	if jsonx.Unmarshal(line, &r) != nil {
		return r, false
	}
	// A time outside these years could not be written again in every zone.
	return r, r.Time.Year() > 1 && r.Time.Year() < 9999
}

func (r Request) isRequestLine() bool {
	subject, event, _ := strings.Cut(r.Message, ".")
	return (subject == "chat" || subject == "responses" || subject == "messages") &&
		(event == "request_completed" || event == "request_failed" || event == "stream_failed")
}

// Requests calls emit with each one since a time, in the order of the log. It
// returns how far back the log reaches, which is zero for an empty one.
func Requests(ctx context.Context, base string, since time.Time, emit func(Request)) (begins time.Time, err error) {
	files, err := list(base)
	if err != nil {
		return begins, err
	}
	firstDay := since.UTC().Format(time.DateOnly)
	for _, file := range files {
		if file.Day < firstDay && !begins.IsZero() {
			continue
		}
		_, err := new(Reader).readFrom(ctx, file.Path, 0, func(line []byte) {
			r, ok := parseLine(line)
			if !ok {
				return
			}
			if begins.IsZero() {
				begins = r.Time
			}
			if r.isRequestLine() && !r.Time.Before(since) {
				emit(r)
			}
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // pruned since it was listed
			return begins, err
		}
	}
	return begins, nil
}
