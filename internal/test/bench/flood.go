package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	floodRequests = 40
	floodMiB      = 1024
)

// flood sends many large requests at once. Each must be served, or told to come again.
func (t *trial) flood(ctx context.Context) error {
	var watch *vigil
	if t.who == gateway {
		watch = startVigil(ctx, t.origin)
	}
	var mu sync.Mutex
	endings := tally{}
	_ = spread(floodRequests, floodRequests, func(int) error {
		_, err := t.exchange(ctx)
		ending, explicit := describe(err)
		deferred := explicit != nil && explicit.status == http.StatusTooManyRequests && explicit.retryAfter != ""
		switch {
		case deferred:
			ending += " with Retry-After"
		case explicit == nil && err != nil:
			ending = ending[strings.LastIndex(ending, ":")+1:] // without the ports, so that like ones add up
		}
		mu.Lock()
		defer mu.Unlock()
		endings[strings.TrimSpace(ending)]++
		t.missed = t.missed || err != nil && !deferred
		return nil
	})
	t.outcome = endings.String()
	t.missed = t.missed || endings["completed"] == 0 || t.gateway.highWaterMiB() > floodMiB
	if watch != nil {
		watch.stop()
		t.outcome, t.missed = t.outcome+"; "+watch.String(), t.missed || watch.failed > 0
	}
	return t.afterStress(ctx)
}

// A tally counts how exchanges ended.
type tally map[string]int

func (t tally) String() string {
	var parts []string
	for _, ending := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprintf("%d × %s", t[ending], ending))
	}
	return strings.Join(parts, ", ")
}

// A vigil asks for /health and /metrics, on a new connection each time, until it
// is stopped. Only then may its counts be read.
type vigil struct {
	asked, failed int
	slowest       time.Duration
	stop          func()
}

func startVigil(ctx context.Context, origin string) *vigil {
	running, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	v := &vigil{stop: func() { cancel(); wg.Wait() }}
	c := newClient(origin, "", protocol{})
	wg.Go(func() {
		for more := true; more; more = pause(running, 100*time.Millisecond) {
			for _, path := range []string{"/health", "/metrics"} {
				start := time.Now()
				if _, err := c.get(ctx, path); err != nil {
					v.failed++
				}
				v.asked, v.slowest = v.asked+1, max(v.slowest, time.Since(start))
				c.http.CloseIdleConnections()
			}
		}
	})
	return v
}

func (v *vigil) String() string {
	return fmt.Sprintf("/health and /metrics answered %d of %d, at worst in %.2f s", v.asked-v.failed, v.asked, v.slowest.Seconds())
}
