package doubaoaccount

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Open starts an event stream, which only ctx limits. A failing status, or JSON or
// HTML in the stream's place, is the error.
//
// For a reply that is labelled as an event stream, Open returns with the headers,
// since the first event may be far off. If the label turns out to be false, the
// first Read returns the *providers.Error, which Broken passes on.
func (c *Client) Open(ctx context.Context, req Request) (io.ReadCloser, error) {
	req = c.withShape(req)
	// A compressed stream may be held back until it ends.
	resp, err := c.send(ctx, req, http.Header{"Accept": {"text/event-stream"}, "Accept-Encoding": {"identity"}})
	if err != nil {
		return nil, req.Shape.Attach(err)
	}
	events := &stream{client: c, body: resp.Body, shape: req.Shape}
	if mediaType(resp) == "text/event-stream" {
		return events, nil
	}
	events.inspect()
	if events.err == nil && mediaType(resp) == "text/html" {
		events.err = c.webPage()
	}
	if events.err != nil {
		resp.Body.Close()
		return nil, req.Shape.Attach(events.err)
	}
	return events, nil
}

// Broken is the error for a stream that ended early. The cause is the error of
// the reader, or nil if the connection closed in good order.
func (c *Client) Broken(cause error) *providers.Error {
	if explained, ok := errors.AsType[*providers.Error](cause); ok {
		return explained
	}
	return c.Service.Broken(cause)
}

// stream is a reply that has yet to prove to be events.
type stream struct {
	client *Client
	body   io.ReadCloser
	shape  *shape.Recorder
	// One of these is set once the start has been inspected.
	events io.Reader
	err    error
}

func (s *stream) inspect() {
	first, all, err := upstream.FirstByte(s.body)
	switch {
	case errors.Is(err, io.EOF):
		s.events = http.NoBody
	case err != nil:
		s.err = s.client.Broken(err)
	case first == '{' || first == '<':
		s.err = s.client.notEvents(all, s.shape)
	default:
		s.events = all
	}
}

func (s *stream) Read(p []byte) (int, error) {
	if s.events == nil && s.err == nil {
		s.inspect()
	}
	if s.err != nil {
		return 0, s.err
	}
	return s.events.Read(p)
}

func (s *stream) Close() error { return s.body.Close() }

func (c *Client) notEvents(body io.Reader, recorder *shape.Recorder) error {
	reply, err := c.ReadAll(body, maxReplyBytes)
	if err != nil {
		return err
	}
	noteReply(recorder, reply)
	if err := c.replyError(reply); err != nil {
		return err
	}
	return c.Invalid("JSON in place of a stream")
}
