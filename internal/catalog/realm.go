package catalog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// loadTimeout is a backstop. Providers set limits of their own.
const loadTimeout = 3 * time.Minute

// realm is one catalog: that of a provider, or of one realm of a provider.
type realm struct {
	entry    *Entry
	name     string
	alive    context.Context
	observer Observer
	fetches  *fetchLog

	mu      sync.Mutex
	last    *lookup // the latest that has finished
	running *lookup
	// failedAt is when the last generation failed to reach or use the upstream, or zero if it did not.
	failedAt time.Time
}

// lookup is one call of Provider.Models, shared by all who want it meanwhile.
// Its result may be read once done is closed.
type lookup struct {
	started time.Time
	done    chan struct{}

	ended   time.Time
	catalog providers.Catalog
	err     *providers.Error
}

// look returns a lookup no older than maxAge and the catalog's own validity.
// It never blocks: the lookup may still be running.
func (r *realm) look(maxAge time.Duration, refresh bool) (l *lookup, reused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !refresh {
		r.entry.used.Store(true)
		if last := r.last; last != nil && last.err == nil && time.Since(last.started) < min(maxAge, last.catalog.ValidFor) {
			return last, true
		}
		if r.running != nil {
			return r.running, false
		}
	}
	l = &lookup{started: time.Now(), done: make(chan struct{})}
	r.running = l
	r.entry.loads.Go(func() { r.run(l, refresh) })
	return l, false
}

// run belongs to no request, so a client that hangs up does not fail the others.
func (r *realm) run(l *lookup, refresh bool) {
	defer close(l.done)
	catalog, err := r.ask(refresh)
	signedOut := false
	if err != nil {
		l.err = providers.AsError(err)
		_, loginErr := r.login()
		signedOut = loginErr != nil
	}
	l.catalog, l.ended = catalog, time.Now()
	if r.observer != nil && !catalog.FromCache && !signedOut {
		r.observer.CatalogRefreshed(r.entry.ID, r.name, err)
	}
	if !signedOut && r.alive.Err() == nil { // closing the provider fails its fetch
		r.fetches.record(catalog, l.err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != l {
		return // a refresh has overtaken it
	}
	if err != nil && r.last != nil && r.last.catalog.ValidFor > 0 {
		l.catalog = r.last.catalog // a failing list need not stop a model that still answers
	}
	r.running, r.last = nil, l
	if signedOut {
		r.last = nil // the next login must not inherit this failure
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
func (r *realm) known() *lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last
}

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
