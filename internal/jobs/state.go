package jobs

import (
	"cmp"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

const (
	pausesAt = 5 // failed runs in a row
	pause    = 10 * time.Minute
	// retryDelay is the wait before a check-in that did not get through is tried again.
	retryDelay = 5 * time.Minute
)

// RunResult is how one run of a job ended.
type RunResult string

// The results of a run.
const (
	Success RunResult = "success"
	// Partial failed for some keys only. It does not lead to a pause, which would stop the working keys too.
	Partial RunResult = "partial"
	Failure RunResult = "error"
	// Idle had nothing to do.
	Idle RunResult = "idle"
)

// History is a job's past. It holds none of an upstream's words.
type History struct {
	LastRun    time.Time        `json:"lastRun,omitzero"`
	LastResult RunResult        `json:"lastResult,omitzero"`
	LastError  *catalog.Problem `json:"lastError,omitzero"`
	// Runs leaves out the idle ones, and Failures includes the partial ones.
	Runs     int `json:"runs"`
	Failures int `json:"failures"`
}

// jobState is what is stored of a job.
type jobState struct {
	History `json:",embed"`
	// Since is when the job was first scheduled.
	Since       time.Time `json:"since"`
	RetryAt     time.Time `json:"retryAt,omitzero"`
	Streak      int       `json:"failuresInARow,omitzero"`
	PausedUntil time.Time `json:"pausedUntil,omitzero"`
	// KeyFailures counts each key's failed claims in a row, by fingerprint.
	KeyFailures map[string]int `json:"keyFailures,omitempty"`

	// seen is when this process first met the job.
	seen time.Time
	// anchored says that the scheduler has stored Since, if the schedule needs it.
	anchored bool
}

// withState calls use with a job's state, under the lock.
func (k *Keeper) withState(j job, use func(*jobState)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.states == nil {
		k.states = k.file.Load()
	}
	if k.states == nil {
		k.states = map[string]*jobState{}
	}
	now := k.now()
	r := k.states[j.key()]
	if r == nil {
		r = &jobState{Since: now}
		k.states[j.key()] = r
	}
	if r.KeyFailures == nil {
		r.KeyFailures = map[string]int{}
	}
	r.seen = cmp.Or(r.seen, now)
	r.rewind(now)
	use(r)
}

// save logs its own failure. The states then hold in memory, and the ledger still blocks a second claim.
func (k *Keeper) save() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.file.Save(k.states)
}

// rewind keeps a clock that has been set back from stalling the job until it catches up.
// It leaves a small correction alone, which would otherwise repeat a cron job's minute.
func (r *jobState) rewind(now time.Time) {
	for _, past := range []*time.Time{&r.LastRun, &r.Since, &r.seen} {
		if past.After(now.Add(time.Minute)) {
			*past = now
		}
	}
	if latest := now.Add(pause); r.PausedUntil.After(latest) {
		r.PausedUntil = latest
	}
}

// due may be long past. The job then runs once, however many runs it has missed.
func (r *jobState) due(j job) time.Time {
	due := j.schedule.After(cmp.Or(r.LastRun, r.Since))
	if r.LastRun.IsZero() && j.schedule.Interval() > 0 {
		due = r.seen.Add(j.firstDelay)
	}
	if !r.RetryAt.IsZero() && r.RetryAt.Before(due) {
		due = r.RetryAt
	}
	if r.PausedUntil.After(due) {
		return r.PausedUntil
	}
	return due
}

// finish takes in a run, and reports whether that has paused the job.
func (r *jobState) finish(j job, results []Result, started, now time.Time) (paused bool) {
	r.LastRun = started
	r.LastResult = Idle
	r.LastError = nil
	r.RetryAt = time.Time{}
	r.PausedUntil = time.Time{}
	failed, called := 0, 0
	for _, result := range results {
		if result.Outcome != Skipped {
			called++
		}
		if failure := result.failure; failure != nil {
			failed++
			r.LastError = &catalog.Problem{Code: failure.Code, Message: failure.Error()}
			// A laptop often wakes before its network does, and the next run is a day away.
			if j.name == checkInJob && (neverSent(failure) || failure.Kind == providers.KindRateLimit) {
				r.RetryAt = now.Add(max(retryDelay, failure.RetryAfter, r.RetryAt.Sub(now)))
			}
		}
	}
	switch {
	case called == 0:
		return false
	case failed == 0:
		r.LastResult = Success
		r.Streak = 0
	case failed < called:
		r.LastResult = Partial
		r.Streak = 0
	default:
		r.LastResult = Failure
		r.Streak++
	}
	r.Runs++
	if failed > 0 {
		r.Failures++
	}
	if r.Streak < pausesAt {
		return false
	}
	r.Streak = 0
	r.PausedUntil = now.Add(pause)
	return true
}
