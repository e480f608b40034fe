package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// Buffers up to this size are used again.
	pooledBodyBytes = 8 << 20
	// trustedLength limits the memory that is allocated in advance because of Content-Length.
	trustedLength = 64 << 20
	// maxSkippedBytes is how much of a refused body is read, only to be thrown away.
	maxSkippedBytes = 256 << 20

	// Decoding can take 200 times a body's size for a moment, which no share accounts
	// for. So bodies above smallBodyBytes are decoded at most maxDecoding at a time.
	smallBodyBytes = 16 << 10
	maxDecoding    = 4
)

// readRequest reads and decodes the body. The buffer is free again afterwards,
// since nothing that is decoded points into it.
func (g *Gateway) readRequest(x *exchange, decode func([]byte) (*wire.Request, error)) (err error) {
	if err := guardJSON(x); err != nil {
		return err
	}

	body, ok := g.bodies.Get().(*bytes.Buffer)
	if !ok {
		body = &bytes.Buffer{}
	}
	defer func() {
		body.Reset()
		if body.Cap() <= pooledBodyBytes {
			g.bodies.Put(body)
		}
	}()
	err = x.readBody(body)
	x.recording.Received(body.Bytes())
	if err != nil {
		return err
	}
	x.stage = "decode"
	return g.limitDecoding(body.Len(), func() error {
		x.request, err = decode(bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF")))
		return err
	})
}

// limitDecoding calls decode once there is room for a body of this size.
func (g *Gateway) limitDecoding(size int, decode func() error) error {
	if size > smallBodyBytes {
		g.decoding <- struct{}{}
		defer func() { <-g.decoding }()
	}
	return decode()
}

func (x *exchange) readBody(body *bytes.Buffer) error {
	source := x.r.Body
	length := x.r.ContentLength
	limit := int64(x.cfg.Limits.BodyBytes)
	tooLarge := func() error { return bodyTooLarge("the body", x.cfg.Limits.BodyBytes) }
	if limit > 0 {
		if length > limit {
			return tooLarge()
		}
		source = http.MaxBytesReader(x.w, source, limit)
	}

	err := x.share.admit(length, &x.cfg.Limits)
	if err == nil {
		body.Grow(int(min(max(length, 0), trustedLength)) + bytes.MinRead)
		_, err = body.ReadFrom(x.share.meter(source, &x.cfg.Limits))
	}
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		x.bodyPending = false
		return nil
	case isOverload(err):
		return err
	case over:
		return tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return bodyTimeout(x.cfg.Server.ReadTimeout)
	default:
		return refuse(http.StatusBadRequest, "invalid_input", "the body did not arrive whole", "")
	}
}

func bodyTooLarge(what string, limit int) error {
	return refuse(http.StatusRequestEntityTooLarge, "request_body_too_large",
		fmt.Sprintf("%s is larger than %d bytes", what, limit), "send less, or raise limits.max_body_bytes")
}

func bodyTimeout(limit time.Duration) error {
	return &providers.Error{
		Kind: providers.KindTimeout, Status: http.StatusRequestTimeout, Code: "request_body_timeout",
		Message: fmt.Sprintf("the body did not arrive within %v", limit), Hint: "send it at once, or raise server.read_timeout",
	}
}

// skipBody flushes a refusal, and then lets the client finish its upload.
// Many clients read nothing until then, and would see a connection reset instead.
func (x *exchange) skipBody() {
	if !x.refusedEarly {
		return
	}
	if err := http.NewResponseController(x.w).Flush(); err != nil {
		return
	}
	_, _ = io.CopyN(io.Discard, x.r.Body, maxSkippedBytes) // server.read_timeout applies here too
}
