// Package upstream is what providers share in talking to their services: requests,
// the classification of failures, and the message and tool-call shapes of Chat
// Completions, which most services imitate.
package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"time"

	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

// Service is one upstream, as its errors name it.
type Service struct {
	// Name starts sentences for the user, as in "Trae CN answered HTTP 500".
	Name string
	HTTP *http.Client
	// Secrets are removed from whatever the service says.
	Secrets []string
}

// Do sends one request, with a GET for a nil body and a POST otherwise. Any HTTP
// status is a success; the error is a *providers.Error.
func (s Service) Do(ctx context.Context, address string, header http.Header, body []byte) (*http.Response, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, s.unreachable(err)
	}
	req.Header = header
	resp, err := s.HTTP.Do(req)
	if err != nil {
		return nil, s.unreachable(err)
	}
	unpack(resp)
	return resp, nil
}

func (s Service) unreachable(err error) *providers.Error {
	cause := err
	if request, ok := errors.AsType[*url.Error](err); ok {
		cause = request.Err // the URL may hold a secret in its query
	}
	return &providers.Error{
		Kind:    providers.KindNetwork,
		Code:    "provider_request_failed",
		Message: fmt.Sprintf("cannot reach %s (%s)", s.Name, s.Quote(cause.Error())),
		Hint:    unreachableHint(err, runtime.GOOS),
		Err:     err,
	}
}

// ReadAll reads a reply of at most limit bytes.
func (s Service) ReadAll(body io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if err != nil {
		return nil, s.Broken(err)
	}
	if len(data) > limit {
		return nil, s.Invalid(fmt.Sprintf("a reply of more than %d bytes", limit))
	}
	return data, nil
}

// Broken is the error for a reply that ended early. The cause is the error of
// the reader, or nil if the connection closed in good order.
func (s Service) Broken(cause error) *providers.Error {
	if classified, ok := errors.AsType[*providers.Error](cause); ok {
		return classified
	}
	if errors.Is(cause, sse.ErrTooLarge) {
		return &providers.Error{
			Kind:    providers.KindServer,
			Code:    "sse_event_too_large",
			Message: s.Name + " sent an event over the size limit",
			Hint:    "raise the provider's max_sse_event_bytes if that is expected",
			Err:     cause,
		}
	}
	return &providers.Error{
		Kind:    providers.KindNetwork,
		Code:    "upstream_stream_truncated",
		Message: s.Name + " ended the connection before the reply was complete",
		Hint:    "try again",
		Err:     cause,
	}
}

// Invalid is the error for a reply that breaks the service's own protocol. what
// completes the sentence "<service> sent …" in our own words.
func (s Service) Invalid(what string) *providers.Error {
	return &providers.Error{Kind: providers.KindServer, Code: "upstream_invalid_response", Message: s.Name + " sent " + what}
}

// drain reads the end of a finished reply, so that its connection can be used
// again. It calls cancel, which must abort the request, rather than wait for it.
func drain(body io.Reader, cancel context.CancelFunc) {
	timer := time.AfterFunc(20*time.Millisecond, cancel)
	defer timer.Stop()
	_, _ = io.CopyN(io.Discard, body, 1<<10) // a failure costs only the connection
}
