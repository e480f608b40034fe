package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// patience is how long a slow catalog may hold up a list that already has models.
const patience = 3 * time.Second

// Listing is every model that can be called, sorted by provider and ID.
type Listing struct {
	Routes    []Route
	Providers []Status
}

// ListOptions narrows or deepens a listing.
type ListOptions struct {
	// Provider is the one provider to ask; empty for all.
	Provider string
	Refresh  bool
	// Complete waits for slow catalogs too.
	Complete bool
}

// List asks the providers for their models, all at once.
func (s *Set) List(ctx context.Context, options ListOptions) Listing {
	type pending struct {
		*lookup
		reused bool
	}
	var entries []*Entry
	lookups := map[*realm]pending{}
	for _, entry := range s.Entries {
		if options.Provider == "" || options.Provider == entry.ID {
			entries = append(entries, entry)
			for _, r := range entry.realms {
				l, reused := r.look(anyAge, options.Refresh)
				lookups[r] = pending{l, reused}
			}
		}
	}

	found := false
	for _, l := range lookups {
		brief, cancel := context.WithDeadline(ctx, l.started.Add(patience))
		found = l.await(brief) && len(l.catalog.Models) > 0 || found
		cancel()
	}
	if options.Complete || !found {
		for _, l := range lookups {
			l.await(ctx)
		}
	}

	var listing Listing
	for _, entry := range entries {
		listing.Providers = append(listing.Providers, entry.status(func(r *realm) *lookup {
			l := lookups[r]
			if !l.finished() {
				return &lookup{ended: time.Now(), err: &providers.Error{
					Kind: providers.KindTimeout, Code: "provider_discovery_failed",
					Message: entry.Description.Name + " has not sent its model list yet", Hint: "try again",
				}}
			}
			for _, model := range l.catalog.Models {
				listing.Routes = append(listing.Routes, r.route(model))
			}
			seen := *l.lookup
			seen.catalog.FromCache = seen.catalog.FromCache || l.reused
			return &seen
		}))
	}
	slices.SortFunc(listing.Routes, func(a, b Route) int {
		return cmp.Or(cmp.Compare(a.Provider.ID, b.Provider.ID), cmp.Compare(a.ID, b.ID))
	})
	return listing
}

// Known returns the models of the latest lists, sorted by ID, and calls no upstream.
// listed is false while no list has come, so that none is not taken for an empty one.
func (e *Entry) Known() (routes []Route, listed bool) {
	for _, r := range e.realms {
		l := r.known()
		if login, _ := r.login(); l == nil || !login.Configured {
			continue
		}
		listed = listed || l.err == nil || len(l.catalog.Models) > 0
		for _, model := range l.catalog.Models {
			routes = append(routes, r.route(model))
		}
	}
	slices.SortFunc(routes, func(a, b Route) int { return cmp.Compare(a.ID, b.ID) })
	return routes, listed
}

func (l *lookup) await(ctx context.Context) bool {
	select {
	case <-l.done:
	case <-ctx.Done():
	}
	return l.finished()
}

func (l *lookup) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}
