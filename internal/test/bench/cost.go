package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// repeat sends one request after another on a kept-alive connection.
func (t *trial) repeat(ctx context.Context) error {
	const minRequests = 3
	for start := time.Now(); time.Since(start) < t.duration/4; {
		if _, err := t.exchange(ctx); err != nil {
			return err
		}
	}

	var delays []float64
	requests, seenBefore, cpu := 0, t.upstream.requests.Load(), t.gateway.startCPU()
	for start := time.Now(); requests < minRequests || time.Since(start) < t.duration; requests++ {
		a, err := t.exchange(ctx)
		if err != nil {
			return err
		}
		t.figures[fragments] = float64(a.fragments)
		if t.workload.script.mode == modeStamp {
			for i, d := range a.deltas {
				delay, _ := d.delay(i)
				delays = append(delays, milliseconds(delay))
			}
		}
	}
	t.figures[cpuMs] = milliseconds(cpu()) / float64(requests)
	if len(delays) > 0 {
		t.figures[delayMs] = median(delays)
	}
	if !t.gateway.started.IsZero() {
		t.figures[peakMiB] = t.gateway.highWaterMiB()
	}
	if seen := t.upstream.requests.Load() - seenBefore; t.workload.simulated == "" && seen != int64(requests) {
		return fmt.Errorf("the mock saw %d requests, the client sent %d", seen, requests)
	}
	return nil
}

func (t *trial) firstReply(ctx context.Context) error {
	err := t.ready(ctx)
	t.figures[startMs] = milliseconds(time.Since(t.gateway.started))
	return err
}

// idle watches a gateway that has been sent nothing, once its start is over.
func (t *trial) idle(ctx context.Context) error {
	calls := t.mock.calls.Load()
	pause(ctx, time.Second)
	window, cpu := 3*t.duration, t.gateway.startCPU()
	pause(ctx, window)
	t.figures[idlePercent] = 100 * cpu().Seconds() / window.Seconds()
	t.figures[idleMiB] = t.gateway.rssMiB()
	t.figures[idleCalls] = float64(t.mock.calls.Load() - calls)
	return t.ready(ctx)
}

const (
	chainTurns     = 100
	chainTurnBytes = 32 << 10
)

// chain sends each turn alone, with previous_response_id. The mock checks that
// the gateway puts the whole history in front.
func (t *trial) chain(ctx context.Context) error {
	var history conversation
	w, previous := newWriter(), ""
	before, cpu := t.gateway.rssMiB(), t.gateway.startCPU()
	for turn := range chainTurns {
		question := message{role: "user", text: w.prose(chainTurnBytes) + markerSlot}
		history.messages = append(history.messages, question)
		body := newPayload(conversation{messages: []message{question}}, t.protocol, settings{model: t.model, stream: true, store: true, previous: previous})
		s := t.next(t.workload.script)
		body.sum = history.digest()
		s.sum = body.sum

		a, err := t.ask(ctx, body.with(s), true)
		if err == nil {
			err = a.follows(s)
		}
		if err != nil {
			return fmt.Errorf("turn %d: %w", turn+1, err)
		}
		history.messages[len(history.messages)-1].text = strings.Replace(question.text, markerSlot, s.marker(), 1)
		history.messages, previous = append(history.messages, message{role: "assistant", text: a.text}), a.id
	}
	t.figures[cpuMs] = milliseconds(cpu()) / chainTurns
	t.figures[growthMiB] = t.gateway.rssMiB() - before
	return nil
}
