package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// slowListWait is how long a slow catalog may delay a listing that already has models.
const slowListWait = 3 * time.Second

// Listing is every model that can be called, sorted by provider and ID. The chains come last.
type Listing struct {
	Routes    []Route
	Providers []Status
}

// ListOptions says which providers a listing asks, and how.
type ListOptions struct {
	// Provider is the one provider to ask; empty for all.
	Provider string
	Refresh  bool
	// Complete waits for slow catalogs too.
	Complete bool
}

// pendingLookup is a lookup that a listing waits for.
type pendingLookup struct {
	*lookup
	// reused says that it had finished before the listing began.
	reused bool
}

// List asks the providers for their models, all at once.
func (s *Set) List(ctx context.Context, options ListOptions) Listing {
	var entries []*Entry
	lookups := map[*realm]pendingLookup{}
	for _, entry := range s.Entries {
		if options.Provider != "" && options.Provider != entry.ID {
			continue
		}
		entries = append(entries, entry)
		for _, r := range entry.realms {
			l, reused := r.look(anyAge, options.Refresh)
			lookups[r] = pendingLookup{lookup: l, reused: reused}
		}
	}
	waitForLookups(ctx, lookups, options.Complete)

	var listing Listing
	results := map[*realm]*lookup{}
	for _, entry := range entries {
		for _, r := range entry.realms {
			results[r] = lookups[r].result(entry)
			for _, model := range results[r].catalog.Models {
				route := r.route(model)
				if s.takenBy(route) == nil {
					listing.Routes = append(listing.Routes, route)
				}
			}
		}
		status := entry.status(func(r *realm) *lookup { return results[r] })
		listing.Providers = append(listing.Providers, s.withClash(entry, status))
	}
	slices.SortFunc(listing.Routes, func(a, b Route) int {
		return cmp.Or(cmp.Compare(a.Provider.ID, b.Provider.ID), cmp.Compare(a.ID, b.ID))
	})
	if options.Provider == "" {
		listing.Routes = s.withChains(listing.Routes)
	}
	return listing
}

// waitForLookups waits for slow lookups only if complete is set, or no other has found a model.
func waitForLookups(ctx context.Context, lookups map[*realm]pendingLookup, complete bool) {
	found := false
	for _, l := range lookups {
		brief, cancel := context.WithDeadline(ctx, l.started.Add(slowListWait))
		l.wait(brief)
		cancel()
		if l.finished() && len(l.catalog.Models) > 0 {
			found = true
		}
	}
	if found && !complete {
		return
	}
	for _, l := range lookups {
		l.wait(ctx)
	}
}

// result is the lookup as the listing shows it. One that is still running is a timeout.
func (p pendingLookup) result(entry *Entry) *lookup {
	if !p.finished() {
		return &lookup{ended: time.Now(), err: &providers.Error{
			Kind: providers.KindTimeout, Code: "provider_discovery_failed",
			Message: entry.Description.Name + " has not sent its model list yet", Hint: "try again",
		}}
	}
	result := *p.lookup
	if p.reused {
		result.catalog.FromCache = true
	}
	return &result
}

// Known returns the models that can be named without calling an upstream, sorted by ID.
// listed is false if there is no list, which differs from an empty list.
func (e *Entry) Known() (routes []Route, listed bool) {
	for _, r := range e.realms {
		login, _ := r.login() // a damaged login is still configured
		if !login.Configured {
			continue
		}
		models, found := r.knownModels()
		listed = listed || found
		for _, model := range models {
			routes = append(routes, r.route(model))
		}
	}
	slices.SortFunc(routes, func(a, b Route) int { return cmp.Compare(a.ID, b.ID) })
	return routes, listed
}

// knownModels takes the latest list, or else one from an earlier run, or else the configured one.
func (r *realm) knownModels() (models []providers.Model, found bool) {
	if l := r.known(); l != nil && (l.err == nil || len(l.catalog.Models) > 0) {
		return l.catalog.Models, true
	}
	models = r.held().models
	if len(models) == 0 {
		models = r.entry.namedModels()
	}
	return models, len(models) > 0
}

// modelNamer is a provider whose models the user can name in the configuration.
type modelNamer interface {
	NamedModels() []providers.Model
}

func (e *Entry) namedModels() []providers.Model {
	if provider, ok := e.Provider.(modelNamer); ok {
		return provider.NamedModels()
	}
	return nil
}

func (l *lookup) wait(ctx context.Context) {
	select {
	case <-l.done:
	case <-ctx.Done():
	}
}

func (l *lookup) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}
