// Package catalog opens the configured providers, keeps their model lists, and
// finds the provider for a model name.
package catalog

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// Set is the providers of one configuration. It is safe for concurrent use.
type Set struct {
	Config  *config.Config
	Entries []*Entry

	aliases  []glob
	client   *http.Client
	findings *findingStore
}

// Entry is one open provider.
type Entry struct {
	ID string
	providers.Provider
	Description providers.Description
	// Keys and Common are nil for an implicit provider, which is one account.
	Keys   *keypool.Pool
	Common *config.Common

	realms []*realm
	lists  *lists
	stop   context.CancelFunc
	loads  sync.WaitGroup
	used   atomic.Bool
}

// Stream is the provider's, with the choice of a key.
func (e *Entry) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	if e.Keys == nil {
		return e.Provider.Stream(ctx, req)
	}
	return e.Keys.Stream(ctx, e.Provider, req)
}

// Models is the provider's, through the cache and with the choice of a key.
func (e *Entry) Models(ctx context.Context, query providers.CatalogQuery) (catalog providers.Catalog, err error) {
	r := e.realm(query.Realm)
	if r == nil {
		return e.Provider.Models(ctx, query) // it says which realms there are
	}
	provider := cachedProvider{Provider: e.Provider, cache: r.cache}
	if e.Keys == nil {
		catalog, err = provider.Models(ctx, query)
	} else {
		catalog, err = e.Keys.Models(ctx, provider, query)
	}
	r.noteList(ctx, catalog, err)
	return catalog, err
}

// cachedProvider lists its models through a cache.
type cachedProvider struct {
	providers.Provider
	cache *Cache
}

func (p cachedProvider) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return p.cache.Models(ctx, p.Provider, query)
}

// TakeUsed reports whether a request or a listing has read the catalog, and resets that flag.
func (e *Entry) TakeUsed() bool { return e.used.Swap(false) }

// Realms names the provider's catalogs. The only one of a provider without realms is "".
func (e *Entry) Realms() []string {
	if len(e.Description.Realms) == 0 {
		return []string{""}
	}
	return e.Description.Realms
}

// Entry returns the provider with this ID, or nil.
func (s *Set) Entry(id string) *Entry {
	for _, entry := range s.Entries {
		if entry.ID == id {
			return entry
		}
	}
	return nil
}

// Close closes the providers. No request may be using s.
func (s *Set) Close() error {
	var errs []error
	for _, entry := range s.Entries {
		entry.stop()
		entry.loads.Wait()
		errs = append(errs, entry.Close())
	}
	s.findings.save()
	s.client.CloseIdleConnections()
	return errors.Join(errs...)
}
