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

	Code string `json:"error_cause_code"`
	Kind string `json:"error_kind"`
	// Explanation is the cause and the remedy.
	Explanation string `json:"error"`
}

// Failed is false for a client that hung up, which is how a user interrupts a reply.
func (r Request) Failed() bool {
	return strings.HasSuffix(r.Message, "_failed") && r.Kind != "aborted"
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
			var r Request
			if jsonx.Unmarshal(line, &r) != nil || r.Time.IsZero() {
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
