package main

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	holdStreams  = 1000
	churnClients = 2000
	rampWidth    = 32 // connections being opened at once
)

// spread calls f(0) to f(n-1), width at a time, and returns the first error.
func spread(n, width int, f func(i int) error) error {
	var wg sync.WaitGroup
	var next atomic.Int64
	errs := make([]error, n)
	for range width {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				errs[i] = f(i)
			}
		})
	}
	wg.Wait()
	return cmp.Or(errs...)
}

// hold keeps many slow streams open at once, then lets them all finish.
func (t *trial) hold(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+t.duration)
	defer cancel() // closes the streams
	before, s := t.gateway.rssMiB(), t.workload.script
	s.deltas += int(t.duration / s.gap)
	replies := make([]*reply, holdStreams)
	if err := spread(holdStreams, rampWidth, func(i int) (err error) {
		replies[i], err = t.begin(ctx, t.body, s)
		return err
	}); err != nil {
		return err
	}
	pause(ctx, t.duration+s.gap/2)
	t.figures[streamKiB] = (t.gateway.rssMiB() - before) * 1024 / holdStreams
	if open := t.upstream.open.Load(); open != holdStreams {
		return fmt.Errorf("%d streams were open at once, want %d", open, holdStreams)
	}
	t.upstream.release()
	return spread(holdStreams, rampWidth, func(i int) error {
		if err := replies[i].readAll(); err != nil {
			return err
		}
		a, err := replies[i].assemble(t.protocol)
		return cmp.Or(err, a.follows(s))
	})
}

// churn hangs up after the first delta. Every second upstream stream has gone
// silent by then, so the gateway cannot wait for a failed write to find out.
func (t *trial) churn(ctx context.Context) error {
	before, err := t.held(ctx)
	if err != nil {
		return err
	}
	if err := spread(churnClients, rampWidth, func(i int) error {
		ctx, hangUp := context.WithTimeout(ctx, requestTimeout)
		defer hangUp()
		s := t.workload.script
		if i%2 == 1 {
			s = script{mode: modeMute, deltas: 3}
		}
		_, err := t.begin(ctx, t.body, s)
		return err
	}); err != nil {
		return err
	}
	t.http.CloseIdleConnections()
	var after holdings
	t.missed = !await(ctx, probeWait, 100*time.Millisecond, func() bool {
		after, err = t.held(ctx)
		return after.within(before) && t.upstream.open.Load() == 0
	})
	t.outcome = fmt.Sprintf("%d upstream streams left; descriptors %d → %d", t.upstream.open.Load(), before.descriptors, after.descriptors)
	if t.who == gateway {
		t.outcome += fmt.Sprintf("; goroutines %d → %d", before.goroutines, after.goroutines)
	}
	return cmp.Or(err, t.ping(ctx))
}

// holdings are what a gateway must give back when its clients have gone.
type holdings struct{ descriptors, goroutines int }

func (h holdings) within(base holdings) bool {
	return h.descriptors <= base.descriptors && h.goroutines <= base.goroutines
}

func (t *trial) held(ctx context.Context) (holdings, error) {
	if t.who != gateway {
		return holdings{descriptors: t.gateway.fds()}, nil
	}
	return t.gateway.holdings(ctx, t.client)
}

func (g *instance) holdings(ctx context.Context, c *client) (holdings, error) {
	goroutines, err := c.metric(ctx, "go_goroutines ")
	return holdings{g.fds(), int(goroutines)}, err
}
