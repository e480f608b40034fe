package gateway

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// load is what all running requests hold. Past a limit, a request is refused at
// once: to queue it would hold its connection and hide the cause.
type load struct {
	mu       sync.Mutex
	requests int
	bytes    int64
}

// share is one request's part of the load. A request keeps its decoded body until
// its reply has ended, so it keeps its share as long.
type share struct {
	of       *load
	admitted bool
	bytes    int64
}

// admit takes a place, and room for a body of this length, which is -1 if it is not known.
func (s *share) admit(length int64, limits *config.Limits) error {
	s.of.mu.Lock()
	if s.admitted = limits.Streams == 0 || s.of.requests < limits.Streams; s.admitted {
		s.of.requests++
	}
	s.of.mu.Unlock()
	if !s.admitted {
		return overload(fmt.Sprintf("%d requests", limits.Streams), "max_streams")
	}
	return s.hold(length, limits)
}

// hold grows the share to total bytes. A request that is alone always has room.
// One that is refused gives up its bytes in the same step, so that of several that
// grow side by side, one is always served.
func (s *share) hold(total int64, limits *config.Limits) error {
	if total <= s.bytes {
		return nil
	}
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	others := s.of.bytes - s.bytes
	if limit := int64(limits.HeldBytes); limit > 0 && others > 0 && total > limit-others {
		s.of.bytes, s.bytes = others, 0
		return overload(fmt.Sprintf("%d bytes of requests", limit), "max_held_bytes")
	}
	s.of.bytes, s.bytes = others+total, total
	return nil
}

func (s *share) release() {
	if !s.admitted {
		return
	}
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	s.of.requests--
	s.of.bytes -= s.bytes
	s.admitted, s.bytes = false, 0
}

// meter grows the share as a body of unknown length arrives.
func (s *share) meter(body io.Reader, limits *config.Limits) io.Reader {
	return &metered{body: body, share: s, limits: limits}
}

type metered struct {
	body   io.Reader
	share  *share
	limits *config.Limits
	total  int64
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.total += int64(n)
	if refusal := m.share.hold(m.total, m.limits); refusal != nil {
		return n, refusal
	}
	return n, err
}

func overload(limit, key string) error {
	return &providers.Error{
		Kind: providers.KindRateLimit, Code: "gateway_busy", RetryAfter: time.Second,
		Message: "x-adapter holds at most " + limit + " at once", Hint: "try again, or raise limits." + key,
	}
}

func isOverload(err error) bool {
	failure, ok := errors.AsType[*providers.Error](err)
	return ok && failure.Kind == providers.KindRateLimit
}
