// Package capture records whole exchanges, for as long as the user has asked: the client's
// request, each call to an upstream, and the reply. No credential reaches a file.
package capture

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const (
	// MaxDuration is the longest that a capture runs.
	MaxDuration = 24 * time.Hour
	// maxRecordings bounds the memory. It counts the exchanges that are running, or wait for the disk.
	maxRecordings = 32
	// sweepEvery is short since timers stand still while a laptop sleeps.
	sweepEvery = time.Minute
)

// State describes a capture that is running.
type State struct {
	// Until is when it ends by itself.
	Until time.Time `json:"until"`
	// Error is why the latest exchange could not be saved.
	Error string `json:"error,omitzero"`
}

// Recorder is the gateway's switch for capturing. It keeps nothing across a restart, which
// therefore ends a capture. A nil Recorder is always off.
type Recorder struct {
	store Store
	log   *slog.Logger
	// until is nil while it is off. That is all that a request reads then.
	until atomic.Pointer[deadline]

	// mu guards the rest, and all that the Recorder's recordings and turns hold.
	mu         sync.Mutex
	recordings int
	// generation is raised to discard the recordings that have begun.
	generation int
	problem    string
	// idle is closed once the work on files that has been queued so far is done.
	idle    chan struct{}
	sweeper *time.Timer
	closed  bool
}

// deadline is on both clocks: the monotonic one stops during a sleep, and the wall clock can be set back.
type deadline struct{ monotonic, wall time.Time }

func (d *deadline) passed() bool {
	now := time.Now()
	return !now.Before(d.monotonic) || !now.Round(0).Before(d.wall)
}

// NewRecorder returns a Recorder that is off. Until it is closed, it deletes the captures that expire.
func NewRecorder(store Store, log *slog.Logger) *Recorder {
	r := &Recorder{store: store, log: log, idle: make(chan struct{})}
	close(r.idle)
	r.queue(r.sweep)
	return r
}

type recorderKey struct{}

// With returns a context in which requests find r.
func With(ctx context.Context, r *Recorder) context.Context {
	return context.WithValue(ctx, recorderKey{}, r)
}

// From returns the Recorder of ctx, or nil.
func From(ctx context.Context) *Recorder {
	r, _ := ctx.Value(recorderKey{}).(*Recorder)
	return r
}

// Dir returns where r saves.
func (r *Recorder) Dir() string { return r.store.Dir }

// Start captures the requests that begin from now on, for this long. It replaces the end of a running capture.
func (r *Recorder) Start(length time.Duration) error {
	if length <= 0 || length > MaxDuration {
		return &providers.Error{Code: "invalid_usage", Message: fmt.Sprintf("a capture lasts at most %.0f hours", MaxDuration.Hours())}
	}
	if err := r.store.prepare(); err != nil {
		return err
	}
	r.setProblem("")
	end := time.Now().Add(length)
	r.until.Store(&deadline{monotonic: end, wall: end.Round(0)})
	r.log.Info("capture started", "until", end.UTC().Format(time.RFC3339))
	return nil
}

// Stop captures no more requests. Those that have begun are still saved.
func (r *Recorder) Stop() {
	if end := r.until.Swap(nil); end != nil && !end.passed() {
		r.log.Info("capture stopped")
	}
}

// Discard keeps the requests that have begun from being saved, and forgets the Problem.
func (r *Recorder) Discard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.generation++
	r.problem = ""
}

// State returns nil unless a capture is running.
func (r *Recorder) State() *State {
	end := r.running()
	if end == nil {
		return nil
	}
	return &State{Until: end.wall.UTC().Round(time.Second), Error: r.Problem()}
}

// Problem says why the latest exchange could not be saved, also after the capture has ended.
func (r *Recorder) Problem() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.problem
}

func (r *Recorder) running() *deadline {
	if r == nil {
		return nil
	}
	end := r.until.Load()
	if end != nil && end.passed() {
		r.until.CompareAndSwap(end, nil)
		return nil
	}
	return end
}

// Flush waits until the exchanges that have ended are in their files, or until ctx ends.
func (r *Recorder) Flush(ctx context.Context) {
	r.mu.Lock()
	idle := r.idle
	r.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

// Close stops r, and gives the last exchanges a moment to be saved.
func (r *Recorder) Close() {
	r.Stop()
	r.mu.Lock()
	r.closed = true
	if r.sweeper != nil {
		r.sweeper.Stop()
	}
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	r.Flush(ctx)
}

// queue runs work after all that was queued before, so that no request waits for the disk.
func (r *Recorder) queue(work func()) {
	done := make(chan struct{})
	r.mu.Lock()
	earlier := r.idle
	r.idle = done
	r.mu.Unlock()
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil { // no HTTP server is above this goroutine to catch it
				r.setProblem(fmt.Sprintf("x-adapter hit a bug (%T); please report it", cause))
			}
		}()
		<-earlier
		work()
	}()
}

// sweep deletes what has expired, and comes again for as long as there are files.
func (r *Recorder) sweep() {
	left, _ := r.store.Prune() // the next save or command reports a directory that cannot be used
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sweeper != nil {
		r.sweeper.Stop()
	}
	if left > 0 && !r.closed {
		r.sweeper = time.AfterFunc(sweepEvery, func() { r.queue(r.sweep) })
	}
}

// setProblem notes how the latest exchange fared. Only the first of several failures in a row is logged.
func (r *Recorder) setProblem(problem string) {
	r.mu.Lock()
	earlier := r.problem
	r.problem = problem
	r.mu.Unlock()
	if problem != "" && earlier == "" {
		r.log.Warn("an exchange was not captured", "error", problem)
	}
}
