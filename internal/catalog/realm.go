package catalog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// loadTimeout is a last resort; providers set shorter limits of their own.
const loadTimeout = 3 * time.Minute

// realm is one catalog: that of a provider, or of one realm of a provider.
type realm struct {
	entry    *Entry
	name     string
	alive    context.Context
	observer Observer
	fetches  *fetchLog
	saved    *savedList

	// These outlive a reload.
	cache    *Cache
	latest   *latest
	evidence findingSlot

	mu      sync.Mutex
	running *lookup
	// nextRefresh is the earliest time for a fetch behind a chat, and backOff the pause that led to it.
	nextRefresh time.Time
	backOff     time.Duration
	// failedAt is when the last generation failed because of the upstream, or zero if it did not.
	failedAt time.Time
	// answered is the model of the last complete reply.
	answered string
}

// lookup is one call of Provider.Models, shared by all who ask while it runs.
// Its result may be read once done is closed.
type lookup struct {
	started time.Time
	done    chan struct{}

	ended   time.Time
	catalog providers.Catalog
	err     *providers.Error
}

// look reuses the last lookup if it is younger than both maxAge and its ValidFor.
// Otherwise it joins the running lookup, or starts one. It never waits.
func (r *realm) look(maxAge time.Duration, refresh bool) (l *lookup, reused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !refresh {
		r.entry.used.Store(true)
		if last := r.known(); last.isReusable(maxAge) {
			return last, true
		}
		if r.running != nil {
			return r.running, false
		}
	}
	l = &lookup{started: time.Now(), done: make(chan struct{})}
	r.running = l
	r.entry.loads.Go(func() {
		r.run(l, refresh)
		if l.err == nil && r.known() == l {
			r.saved.save(l.catalog) // after run, so that no request waits for the disk
		}
	})
	return l, false
}

func (l *lookup) isReusable(maxAge time.Duration) bool {
	return l != nil && l.err == nil && time.Since(l.started) < min(maxAge, l.catalog.ValidFor)
}

// run belongs to no request, so a client that hangs up does not fail the others.
func (r *realm) run(l *lookup, refresh bool) {
	defer close(l.done)
	catalog, err := r.ask(refresh)
	l.catalog = catalog
	l.ended = time.Now()
	signedOut := false
	if err != nil {
		l.err = providers.AsError(err)
		_, loginErr := r.login()
		signedOut = loginErr != nil
	}
	if r.observer != nil && !catalog.FromCache && !signedOut {
		r.observer.CatalogRefreshed(r.entry.ID, r.name, err)
	}
	if err != nil && r.alive.Err() != nil {
		return // closing the provider ended the fetch, which says nothing about the upstream
	}
	if !signedOut {
		r.fetches.note(catalog, l.err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != l {
		return // a refresh began after it, and replaces it
	}
	r.running = nil
	r.scheduleRefresh(l)
	if last := r.known(); err != nil && last != nil && last.catalog.ValidFor > 0 {
		l.catalog = last.catalog // the models may still answer, although their list fails
	}
	if signedOut {
		r.latest.clear() // the next login must not inherit this failure
	} else {
		r.latest.set(l)
	}
}

func (r *realm) ask(refresh bool) (catalog providers.Catalog, err error) {
	defer func() {
		if cause := recover(); cause != nil { // no HTTP server is above this goroutine to catch it
			err = fmt.Errorf("listing models panicked: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(r.alive, loadTimeout)
	defer cancel()
	return r.entry.Models(ctx, providers.CatalogQuery{Realm: r.name, Refresh: refresh})
}

// models waits for a catalog no older than maxAge.
func (r *realm) models(ctx context.Context, maxAge time.Duration) ([]providers.Model, error) {
	l, _ := r.look(maxAge, false)
	return l.models(ctx)
}

// models waits for the lookup. One that failed may still have the list before it.
func (l *lookup) models(ctx context.Context) ([]providers.Model, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-l.done:
	}
	if l.err != nil && len(l.catalog.Models) == 0 {
		return nil, l.err
	}
	return l.catalog.Models, nil
}

// known returns the latest finished lookup, or nil.
func (r *realm) known() *lookup { return r.latest.get() }

func (r *realm) login() (providers.Login, *providers.Error) {
	account, ok := r.entry.Provider.(providers.Account)
	if !ok {
		return providers.Login{Configured: true}, nil
	}
	login, err := account.Login(r.name)
	if err != nil {
		return login, providers.AsError(err)
	}
	return login, nil
}
