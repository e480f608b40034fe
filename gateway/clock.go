package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

// holdStatus is how long a stream's status waits for content. Until then, a
// refusal or a context overflow can still be an HTTP error, which clients act on.
const holdStatus = 15 * time.Second

// maxWaitingBytes bounds the provider's words in a timeout's message.
const maxWaitingBytes = 200

// clock runs the watchdogs and the keep-alives of a turn on one timer. Events
// only note the time; the timer works out what is due when it fires.
type clock struct {
	timer   *time.Timer
	stopped bool

	began, firstEvent, lastEvent, lastWrite time.Time
	// expired names the watchdog that ended the turn.
	expired string
}

// watchdog is a limit, and the moment from which it counts.
type watchdog struct {
	kind, complaint string
	providers.Timeout
	since time.Time
}

func (t *turn) watchdogs() [2]watchdog {
	limits := &t.x.route.Provider.Description.Timeouts
	silence := watchdog{metrics.Idle, "went silent for", limits.Idle, t.clock.lastEvent}
	if t.clock.lastEvent.IsZero() {
		silence = watchdog{metrics.FirstEvent, "sent nothing within", limits.FirstEvent, t.clock.began}
	}
	return [...]watchdog{silence, {metrics.MaxDuration, "did not finish within", limits.MaxDuration, t.clock.began}}
}

// nextWrite returns when the client must next be sent something, or zero.
func (t *turn) nextWrite() time.Time {
	switch interval := t.x.cfg.Server.KeepAliveInterval; {
	case t.started && interval > 0:
		return t.clock.lastWrite.Add(interval)
	case !t.started && t.x.request.Stream:
		return t.clock.began.Add(holdStatus)
	default:
		return time.Time{}
	}
}

func (t *turn) startClock() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock.began, t.clock.timer = time.Now(), time.AfterFunc(time.Hour, t.tick)
	t.rewind()
}

func (t *turn) stopClock() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock.stopped = true
	t.clock.timer.Stop()
}

// heard notes a sign of life from the upstream.
func (t *turn) heard() {
	if t.clock.lastEvent = time.Now(); t.clock.firstEvent.IsZero() {
		t.clock.firstEvent = t.clock.lastEvent
		t.rewind() // the idle limit may be the shorter one
	}
}

// rewind sets the timer to the earliest thing that can fall due.
func (t *turn) rewind() {
	next := t.nextWrite()
	for _, dog := range t.watchdogs() {
		if due := dog.since.Add(dog.After); dog.After > 0 && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	if !next.IsZero() && !t.clock.stopped {
		t.clock.timer.Reset(time.Until(next))
	}
}

func (t *turn) tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil { // no HTTP server is above this goroutine to catch it
			t.cancel(t.g.panicked(t.x, cause))
		}
	}()
	if t.clock.stopped {
		return
	}
	now := time.Now()
	for _, dog := range t.watchdogs() {
		if dog.After > 0 && now.Sub(dog.since) >= dog.After {
			t.clock.expired = dog.kind
			t.cancel(t.timeoutError(dog))
			return
		}
	}
	if due := t.nextWrite(); !due.IsZero() && !now.Before(due) {
		if t.started {
			t.encoder.KeepAlive()
		}
		t.start()
		if err := t.flush(); err != nil {
			t.cancel(err)
			return
		}
	}
	t.rewind()
}

// timeoutError says "timed out", the words on which Pi and OpenCode try again.
func (t *turn) timeoutError(dog watchdog) *providers.Error {
	provider := t.x.route.Provider
	failure := &providers.Error{
		Kind: providers.KindTimeout, Status: dog.Status, Code: cmp.Or(dog.Code, "upstream_"+dog.kind+"_timeout"),
		Message: fmt.Sprintf("the request timed out: %s %s %v", provider.Description.Name, dog.complaint, dog.After),
		Hint:    "try again",
	}
	if t.waitingFor != "" && t.firstContent.IsZero() {
		failure.Message += " (last status: " + logfile.OneLine(t.waitingFor, maxWaitingBytes) + ")"
	}
	if dog.Setting != "" {
		failure.Hint += fmt.Sprintf(", or raise %s under [providers.%s]", dog.Setting, provider.ID)
	}
	return failure
}
