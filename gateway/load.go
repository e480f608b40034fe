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
	load     *load
	admitted bool
	bytes    int64
}

// admit counts the request, and reserves memory for a body of this length, which is -1 if it is not known.
func (s *share) admit(length int64, limits *config.Limits) error {
	s.load.mu.Lock()
	s.admitted = limits.Streams == 0 || s.load.requests < limits.Streams
	if s.admitted {
		s.load.requests++
	}
	s.load.mu.Unlock()
	if !s.admitted {
		return overload(fmt.Sprintf("%d requests", limits.Streams), "max_streams")
	}
	return s.hold(length, limits)
}

// hold grows the share to total bytes. A request that is alone always has room.
// One that is refused gives up its bytes in the same step, so that when several
// grow at the same time, one is always served.
func (s *share) hold(total int64, limits *config.Limits) error {
	if total <= s.bytes {
		return nil
	}
	s.load.mu.Lock()
	defer s.load.mu.Unlock()
	others := s.load.bytes - s.bytes
	if limit := int64(limits.HeldBytes); limit > 0 && others > 0 && total > limit-others {
		s.load.bytes = others
		s.bytes = 0
		return overload(fmt.Sprintf("%d bytes of requests", limit), "max_held_bytes")
	}
	s.load.bytes = others + total
	s.bytes = total
	return nil
}

func (s *share) release() {
	if !s.admitted {
		return
	}
	s.load.mu.Lock()
	defer s.load.mu.Unlock()
	s.load.requests--
	s.load.bytes -= s.bytes
	s.admitted = false
	s.bytes = 0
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
