package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// A figure is one thing that is measured.
type figure int

const (
	cpuMs figure = iota // for each request
	delayMs
	fragments
	streamKiB
	peakMiB
	idleMiB
	idlePercent
	idleCalls
	startMs
	growthMiB
	billAnthropic // against the least possible
	billOpenAI
	firstWaitMs // stays last; see waitFigure
)

// A result is what one trial found.
type result struct {
	figures map[figure]float64
	outcome string // of a stress workload
	missed  bool   // the outcome falls short of its target
	err     error  // a check failed, so nothing else counts
}

// A trial is one run of one workload against one gateway.
type trial struct {
	*client
	result
	who      subject
	gateway  *instance
	mock     *mock
	upstream *runState
	workload workload
	model    string
	body     payload
	small    payload
	duration time.Duration

	billRoutes []billRoute
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// median sorts values, of which there is at least one.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (t *trial) ping(ctx context.Context) error {
	_, err := t.call(ctx, t.small, script{mode: modePlain, deltas: 20})
	return err
}

func (t *trial) drive(ctx context.Context) error {
	if w := t.workload; !w.cold && w.simulated == "" {
		if err := t.ready(ctx); err != nil {
			return err
		}
	}
	return t.workload.drive(t, ctx)
}

// ready waits for a first reply, since a gateway may listen before it has its models.
func (t *trial) ready(ctx context.Context) (err error) {
	await(ctx, 5*time.Second, time.Millisecond, func() bool {
		err = t.ping(ctx)
		return err == nil || t.who != peer
	})
	return err
}

// exchange sends the workload's request once, and checks the reply.
func (t *trial) exchange(ctx context.Context) (answer, error) {
	s := t.workload.script
	if t.workload.simulated == "" {
		return t.call(ctx, t.body, s)
	}
	a, err := t.ask(ctx, t.body.with(t.next(s)), true)
	if err != nil {
		return a, err
	}
	return a, a.says(s.text())
}

// expecting is a model that gives the script's text if it is shown every message
// of sent, in order. Providers reshape the tools and label the messages, so the
// mock's digest would not hold here.
func expecting(sent conversation, s script) sim.Script {
	return func(seen sim.Conversation) sim.Reply {
		for i, m := range sent.messages {
			if i >= len(seen.Turns) || !strings.Contains(seen.Turns[i].Text, strings.TrimSuffix(m.text, markerSlot)) || len(seen.Turns[i].Calls) != len(m.calls) {
				return sim.Reply{Text: fmt.Sprintf("message %d differs from what the client sent", i)}
			}
		}
		for _, t := range sent.tools {
			if !seen.Offers(t.name) {
				return sim.Reply{Text: t.name + " is missing"}
			}
		}
		return sim.Reply{Text: s.text()}
	}
}

// metric reads x-adapter's /metrics, and sums the series that begin with prefix.
func (c *client) metric(ctx context.Context, prefix string) (float64, error) {
	page, err := c.get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	sum, err := 0.0, errors.New("/metrics has no "+prefix)
	for line := range strings.Lines(string(page)) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			var value float64
			if value, err = strconv.ParseFloat(fields[len(fields)-1], 64); err != nil {
				break
			}
			sum += value
		}
	}
	return sum, err
}
