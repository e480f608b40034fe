package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// A probe makes one awkward exchange and judges what the gateway did. It is an
// error only if the gateway cannot serve a small request afterwards.

const (
	probeWait    = 6 * time.Second
	refusalTime  = time.Second
	refusalMiB   = 150
	upstreamWait = 2 * time.Second
)

// describe names how an exchange ended, and returns the explicit error if there was one.
func describe(err error) (string, *refusal) {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.label(), r
	}
	switch {
	case err == nil:
		return "completed", nil
	case errors.Is(err, context.DeadlineExceeded):
		return "still waiting", nil
	}
	return err.Error(), nil
}

// probe sends the request, and misses unless accept takes the explicit error that ends it.
func (t *trial) probe(ctx context.Context, accept func(*refusal, time.Duration) bool) error {
	limited, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	start := time.Now()
	_, err := t.exchange(limited)
	took := time.Since(start)
	ending, explicit := describe(err)
	t.outcome = fmt.Sprintf("%s after %.2f s", ending, took.Seconds())
	t.missed = explicit == nil || !accept(explicit, took)
	if !await(ctx, upstreamWait, 10*time.Millisecond, func() bool { return t.upstream.open.Load() == 0 }) {
		t.outcome, t.missed = t.outcome+", upstream left open", true
	}
	return t.afterStress(ctx)
}

func (t *trial) wantRefusal(ctx context.Context) error {
	calls := t.mock.calls.Load()
	return t.probe(ctx, func(r *refusal, took time.Duration) bool {
		if t.mock.calls.Load() > calls {
			t.outcome += ", sent upstream"
			return false
		}
		return r.status >= http.StatusBadRequest && r.status < http.StatusInternalServerError &&
			took <= refusalTime && t.gateway.highWaterMiB() <= refusalMiB
	})
}

func (t *trial) wantEnd(ctx context.Context) error {
	return t.probe(ctx, func(*refusal, time.Duration) bool { return true })
}

// stopReading asks for a very long reply and stops reading, with the socket open.
func (t *trial) stopReading(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := t.begin(limited, t.body, t.workload.script); err != nil {
		return err
	}
	start := time.Now()
	t.outcome = "still waiting"
	if t.missed = !await(ctx, probeWait, 10*time.Millisecond, func() bool { return t.upstream.open.Load() == 0 }); !t.missed {
		t.outcome = "upstream ended"
	}
	t.outcome += fmt.Sprintf(" after %.2f s", time.Since(start).Seconds())
	return t.afterStress(ctx)
}

func (t *trial) afterStress(ctx context.Context) error {
	if !t.gateway.started.IsZero() {
		t.outcome += fmt.Sprintf("; peak %.0f MiB", t.gateway.highWaterMiB())
	}
	if err := t.ping(ctx); err != nil {
		return fmt.Errorf("after %s: %w", t.outcome, err)
	}
	return nil
}
