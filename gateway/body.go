package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/xadapter/x-adapter/internal/wire"
)

const (
	// Buffers up to this size are used again.
	pooledBodyBytes = 8 << 20
	// trustedLength caps the room that is made on the word of Content-Length.
	trustedLength = 64 << 20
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
		if body.Reset(); body.Cap() <= pooledBodyBytes {
			g.bodies.Put(body)
		}
	}()
	if err := x.readBody(body); err != nil {
		return err
	}
	x.stage = "decode"
	x.request, err = decode(bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF")))
	return err
}

func (x *exchange) readBody(body *bytes.Buffer) error {
	source, limit, length := x.r.Body, int64(x.cfg.Limits.BodyBytes), x.r.ContentLength
	tooLarge := func() error {
		return refuse(http.StatusRequestEntityTooLarge, "request_body_too_large",
			fmt.Sprintf("the body is larger than %d bytes", limit), "send less, or raise limits.max_body_bytes")
	}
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
		return nil
	case isOverload(err):
		x.share.release()
		_, _ = io.Copy(io.Discard, source) // a client that is still sending would see a reset, not the 429
		return err
	case over:
		return tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "request_body_timeout",
			fmt.Sprintf("the body did not arrive within %v", x.cfg.Server.ReadTimeout), "send it at once, or raise server.read_timeout")
	default:
		return refuse(http.StatusBadRequest, "invalid_input", "the body did not arrive whole", "")
	}
}
