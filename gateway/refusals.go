package gateway

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// A client in a retry loop is refused thousands of times a second. At this rate, a
// week of that takes less than half of the log's default size.
const (
	refusalBurst = 200
	refusalEvery = 20 * time.Second
)

// refusalLog limits the log lines of requests that never reached an upstream.
type refusalLog struct {
	limiter *rate.Limiter
	// skipped counts the refusals since the last one that was logged.
	skipped atomic.Int64
}

func newRefusalLog() *refusalLog {
	return &refusalLog{limiter: rate.NewLimiter(rate.Every(refusalEvery), refusalBurst)}
}

// take uses up one line, if there is one, and returns how many were skipped before it.
func (l *refusalLog) take() (skipped int64, ok bool) {
	if !l.limiter.Allow() {
		l.skipped.Add(1)
		return 0, false
	}
	return l.skipped.Swap(0), true
}

// refusalLogFor keeps the guards' refusals apart, so that a program without the
// token cannot hide the errors of one that has it.
func (g *Gateway) refusalLogFor(s *requestState) *refusalLog {
	if s.stage == "guard" {
		return g.guardRefusals
	}
	return g.otherRefusals
}
