package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
)

// longestSleep is how late a job can be after a laptop's sleep, during which timers stand still.
const longestSleep = 15 * time.Second

// Borrow returns the providers in force, or nil. They stay open until done is called.
type Borrow func() (set *catalog.Set, done func())

// scheduler is the state of Run, whose goroutine alone touches it.
type scheduler struct {
	*Keeper
	borrow  Borrow
	running map[string]context.CancelFunc // by the job's key
	ended   chan string
}

// Run runs the jobs, each in a goroutine of its own, until ctx is done and they have
// ended. While there is no job, it sets no timer.
func (k *Keeper) Run(ctx context.Context, borrow Borrow) {
	k.mu.Lock()
	k.alive = ctx
	k.mu.Unlock()
	s := scheduler{Keeper: k, borrow: borrow, running: map[string]context.CancelFunc{}, ended: make(chan string)}
	for ctx.Err() == nil {
		select {
		case <-s.startDue(ctx):
		case <-k.wake:
		case key := <-s.ended:
			delete(s.running, key)
		case <-ctx.Done():
		}
	}
	for range s.running {
		<-s.ended
	}
}

// Wake has Run look at the jobs again, as it must after a reload. It never blocks.
func (k *Keeper) Wake() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// startDue returns the alarm for the next look, or nil.
func (s *scheduler) startDue(ctx context.Context) <-chan time.Time {
	set, done := s.borrow()
	defer done()
	if set == nil {
		return nil
	}
	jobs := jobsOf(set)
	for key, cancel := range s.running {
		if !slices.ContainsFunc(jobs, func(j job) bool { return j.key() == key }) {
			cancel() // a reload has turned it off
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	sleep := longestSleep
	for _, j := range jobs {
		if s.running[j.key()] != nil {
			continue
		}
		var due time.Time
		var unsaved bool
		s.withState(j, func(r *jobState) {
			// Without a stored start, a cron job could not tell that it has missed its first run.
			unsaved = !r.anchored && r.LastRun.IsZero() && j.schedule.Interval() == 0
			r.anchored = true
			due = r.due(j)
		})
		if unsaved {
			_ = s.save()
		}
		if wait := due.Sub(s.now()); wait > 0 {
			sleep = min(sleep, wait)
		} else if !due.IsZero() {
			s.start(ctx, set, j)
		}
	}
	return time.After(sleep)
}

func (s *scheduler) start(ctx context.Context, planned *catalog.Set, j job) {
	set, done := s.borrow()
	if set != planned { // a reload has come between, and its Wake follows
		done()
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	s.running[j.key()] = cancel
	go func() {
		s.runOnce(ctx, set, j)
		cancel()
		done()
		s.ended <- j.key()
	}()
}

func (k *Keeper) runOnce(ctx context.Context, set *catalog.Set, j job) {
	started := k.now()
	results := k.perform(ctx, set, j)
	if ctx.Err() != nil {
		return // it is still due, and the ledger knows what it has sent
	}
	var paused bool
	var history History
	k.withState(j, func(r *jobState) {
		paused = r.finish(j, results, started, k.now())
		history = r.History
	})
	if len(results) > 0 { // an idle gateway writes nothing
		_ = k.save()
	}
	for _, result := range results {
		if failure := result.failure; failure != nil {
			k.log.Warn("a job failed", "job", j.key(), "key", result.Key, "error_code", failure.Code, "error", failure.Error())
		}
	}
	if paused {
		k.log.Warn("a job is paused for ten minutes, after five failures in a row", "job", j.key())
	} else if history.LastResult == Success {
		k.log.Info("a job ran", "job", j.key())
	}
}
