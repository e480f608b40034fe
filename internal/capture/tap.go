package capture

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"
)

// maxCalls bounds the calls to upstreams that one exchange keeps.
const maxCalls = 50

// message is a request and its reply, as they were sent.
type message struct {
	method string
	url    url.URL
	header http.Header
	body   buffer

	status      int
	replyHeader http.Header
	replyBody   buffer
}

func messageOf(req *http.Request) message {
	return message{method: req.Method, url: *req.URL, header: req.Header.Clone()}
}

// call is a message to an upstream, or the part of it that falls into one exchange.
type call struct {
	message
	owner       *Recording
	model       string
	continued   bool
	began, last time.Time
	problem     string
}

// tap is what a context holds: where calls under it are recorded.
type tap interface {
	// change runs edit under the Recorder's lock, unless target is nil or has ended.
	change(edit func())
	// target may be called from edit only.
	target() *Recording
}

type tapKey struct{}

func (r *Recording) target() *Recording { return r }

func tapOf(ctx context.Context) tap {
	found, _ := ctx.Value(tapKey{}).(tap)
	return found
}

// Without returns a context under which nothing is recorded.
func Without(ctx context.Context) context.Context {
	if tapOf(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, tapKey{}, nil)
}

// Hide names secrets that an upstream may repeat, and that are neither in the request nor stored any more at its end.
func Hide(ctx context.Context, secrets []string) {
	if t := tapOf(ctx); t != nil {
		t.change(func() { t.target().secrets = append(t.target().secrets, secrets...) })
	}
}

// RoundTrip has send make the call, and records it if the request's context belongs to a
// Recording. That of a token renewal never does. A GET is left out: it fetches a list, and carries no prompt.
func RoundTrip(req *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	t := tapOf(req.Context())
	if t == nil || req.Method == http.MethodGet {
		return send(req)
	}
	c := &tappedCall{tap: t, part: &call{message: messageOf(req)}}
	c.note(func(*call) {})
	resp, err := send(c.recordBody(req))
	if err != nil {
		c.fail(err)
		return nil, err
	}
	c.note(func(part *call) {
		part.status = resp.StatusCode
		part.replyHeader = resp.Header.Clone()
	})
	resp.Body = &tappedReply{ReadCloser: resp.Body, call: c}
	return resp, nil
}

// tappedCall follows one call, which under a Turn can pass through several exchanges.
type tappedCall struct {
	tap tap
	// part has no owner until it is first noted.
	part *call
}

// note lets edit change the part of the call that is in the present exchange.
func (c *tappedCall) note(edit func(part *call)) {
	c.tap.change(func() {
		r := c.tap.target()
		if earlier := c.part; earlier.owner != r {
			c.part = &call{owner: r, model: r.model, continued: earlier.owner != nil, began: time.Now(), message: message{
				method: earlier.method, url: earlier.url, header: earlier.header, status: earlier.status, replyHeader: earlier.replyHeader,
			}}
			r.add(c.part)
		}
		c.part.last = time.Now()
		edit(c.part)
	})
}

// add keeps the first calls and the latest, which is the one that ended the exchange.
func (r *Recording) add(c *call) {
	if len(r.calls) == maxCalls {
		r.calls = r.calls[:maxCalls-1]
		r.omittedCalls++
	}
	r.calls = append(r.calls, c)
}

// recordBody reads a copy of the body if it can, since a call that fails to connect never reads its own.
func (c *tappedCall) recordBody(req *http.Request) *http.Request {
	record := writerFunc(func(p []byte) {
		c.note(func(part *call) { part.body.write(p, &part.owner.room) })
	})
	if req.Body == nil {
		return req
	}
	if req.GetBody != nil {
		if body, err := req.GetBody(); err == nil {
			defer body.Close()
			_, _ = io.Copy(record, body) // the call itself reports a body that cannot be read
			return req
		}
	}
	copied := *req
	copied.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(req.Body, record), req.Body}
	return &copied
}

func (c *tappedCall) fail(err error) {
	c.note(func(part *call) { part.problem = err.Error() })
}

type tappedReply struct {
	io.ReadCloser
	call *tappedCall
}

func (b *tappedReply) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.call.note(func(part *call) { part.replyBody.write(p[:n], &part.owner.room) })
	}
	// A provider cancels a stream of which it has all that it needs, and that is no fault.
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		b.call.fail(err)
	}
	return n, err
}
