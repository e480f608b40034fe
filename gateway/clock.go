package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

// maxWaitingBytes limits the provider's words in a timeout's message.
const maxWaitingBytes = 200

// clock runs the watchdogs and the keep-alives of a relay on one timer. Events
// only note the time; the timer works out what is due when it fires.
type clock struct {
	timer   *time.Timer
	stopped bool
	// waitEnds is the end of the latest wait for the user's own rate limit, or zero.
	waitEnds time.Time
}

// watchdog is a time limit, and the moment from which it counts.
type watchdog struct {
	providers.Timeout
	since time.Time
	kind  string
	// problem goes between the provider's name and the limit, in the error.
	problem string
}

func (r *relay) watchdogs() [2]watchdog {
	limits := &r.provider.Description.Timeouts
	silence := watchdog{Timeout: limits.Idle, since: r.result.lastEvent, kind: metrics.Idle, problem: "went silent for"}
	if r.result.lastEvent.IsZero() {
		silence = watchdog{Timeout: limits.FirstEvent, since: r.result.began, kind: metrics.FirstEvent, problem: "sent nothing within"}
	}
	duration := watchdog{Timeout: limits.MaxDuration, since: r.result.began, kind: metrics.MaxDuration, problem: "did not finish within"}
	dogs := [...]watchdog{silence, duration}
	for i := range dogs {
		if dogs[i].since.Before(r.clock.waitEnds) {
			dogs[i].since = r.clock.waitEnds
		}
	}
	return dogs
}

// noteWait makes the watchdogs count from the end of a wait that is ours, and not the upstream's.
func (r *relay) noteWait(until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock.waitEnds = until
}

func (r *relay) startClock() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.began = time.Now()
	r.clock.timer = time.AfterFunc(time.Hour, r.tick) // resetTimer sets the real time
	r.resetTimer()
}

// stopClock returns once the timer can no longer use the relay.
func (r *relay) stopClock() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock.stopped = true
	r.clock.timer.Stop()
}

// noteEvent restarts the idle limit.
func (r *relay) noteEvent() {
	r.result.lastEvent = time.Now()
	if r.result.firstEvent.IsZero() {
		r.result.firstEvent = r.result.lastEvent
		r.resetTimer() // the idle limit may be shorter than the first-event limit
	}
}

// resetTimer sets the timer to the earliest thing that can become due.
func (r *relay) resetTimer() {
	next := r.writer.nextWrite(r.keepAliveInterval)
	for _, dog := range r.watchdogs() {
		due := dog.since.Add(dog.After)
		if dog.After > 0 && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	if !next.IsZero() && !r.clock.stopped {
		r.clock.timer.Reset(time.Until(next))
	}
}

func (r *relay) tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil { // no HTTP server is above this goroutine to catch it
			r.cancel(r.onPanic(cause))
		}
	}()
	if r.clock.stopped {
		return
	}
	now := time.Now()
	for _, dog := range r.watchdogs() {
		if dog.After > 0 && now.Sub(dog.since) >= dog.After {
			r.result.expired = dog.kind
			r.cancel(r.timeoutError(dog))
			return
		}
	}
	if due := r.writer.nextWrite(r.keepAliveInterval); !due.IsZero() && !now.Before(due) {
		r.keepAlive()
		if err := r.writer.flush(); err != nil {
			r.cancel(err)
			return
		}
	}
	r.resetTimer()
}

// timeoutError says "timed out", the words on which Pi and OpenCode try again.
func (r *relay) timeoutError(dog watchdog) *providers.Error {
	provider := r.provider
	failure := &providers.Error{
		Kind: providers.KindTimeout, Status: dog.Status, Code: cmp.Or(dog.Code, "upstream_"+dog.kind+"_timeout"),
		Message: fmt.Sprintf("the request timed out: %s %s %v", provider.Description.Name, dog.problem, dog.After),
		Hint:    "try again",
	}
	if r.waitingFor != "" && r.result.firstContent.IsZero() {
		failure.Message += " (last status: " + logfile.OneLine(r.waitingFor, maxWaitingBytes) + ")"
	}
	if dog.Setting != "" {
		failure.Hint += fmt.Sprintf(", or raise %s under [providers.%s]", dog.Setting, provider.ID)
	}
	return failure
}
