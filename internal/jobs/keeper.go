// Package jobs is what is done to a provider besides generating: testing its keys,
// reading quota, checking in and claiming tasks, by hand or on a schedule.
package jobs

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/statefile"
)

// Options says where a Keeper remembers things.
type Options struct {
	DataDir string
	Log     *slog.Logger
	// ReadOnly leaves the jobs' state to the gateway that is running. Claims are
	// recorded all the same.
	ReadOnly bool
	// Now replaces the wall clock.
	Now func() time.Time
}

// Keeper runs operations and jobs. It outlives a reload, so its methods are given
// the providers. It touches no file until there is something to remember.
type Keeper struct {
	log    *slog.Logger
	now    func() time.Time
	ledger *ledger
	file   statefile.File[map[string]*jobState]
	wake   chan struct{}

	mu     sync.Mutex
	states map[string]*jobState // by the job's key; nil until it is first needed
	// alive is the context of Run, or nil in a command.
	alive context.Context
	// claiming holds the providers whose tasks are being run by hand.
	claiming map[string]bool
}

// New returns a Keeper whose files are under <data>/state.
func New(options Options) *Keeper {
	clock := options.Now
	if clock == nil {
		clock = time.Now
	}
	// UTC also drops the monotonic reading, which stands still while a laptop sleeps.
	now := func() time.Time { return clock().UTC() }
	dir := filepath.Join(options.DataDir, "state")
	return &Keeper{
		log: options.Log, now: now, wake: make(chan struct{}, 1), claiming: map[string]bool{},
		ledger: &ledger{now: now, file: statefile.File[[]Claim]{Path: filepath.Join(dir, "claims.json"), Version: 1, Log: options.Log}},
		file:   statefile.File[map[string]*jobState]{Path: filepath.Join(dir, "jobs.json"), Version: 1, Log: options.Log, ReadOnly: options.ReadOnly},
	}
}

// outlast returns a context that only the gateway's shutdown ends, so that a page which
// is reloaded cuts no claim short. In a command, ctx still ends it.
func (k *Keeper) outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.alive != nil {
		return context.WithCancel(k.alive)
	}
	return context.WithCancel(ctx)
}
