// Package catalog opens the configured providers, keeps their model lists, and
// finds the provider for a model name.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/httpclient"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// Observer hears what happens inside providers and their catalogs.
type Observer interface {
	Observe(provider string, what providers.Observation)
	CatalogRefreshed(provider, realm string, err error)
}

// Host opens sets of providers, and holds what they keep from one set to the next.
type Host struct {
	Log *slog.Logger
	// Observer may be nil.
	Observer Observer
	// Transient is set by a process that runs one command.
	Transient bool
	// ReadOnly leaves the files under <data>/state to the gateway that is running.
	ReadOnly bool

	states map[string]*providers.State
	keys   *keypool.Store
}

// Set is the providers of one configuration. It is safe for concurrent use.
type Set struct {
	Config  *config.Config
	Entries []*Entry

	aliases []glob
	client  *http.Client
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
	stop   context.CancelFunc
	loads  sync.WaitGroup
	used   atomic.Bool
}

// Open opens the providers of cfg. Calls must not overlap.
func (h *Host) Open(cfg *config.Config) (*Set, error) {
	client, err := httpclient.New(cfg)
	if err != nil {
		return nil, err
	}
	set := &Set{Config: cfg, aliases: compileGlobs(cfg.Aliases), client: client}
	for _, declared := range cfg.Providers {
		entry, err := h.openEntry(set, declared)
		if err != nil {
			return nil, errors.Join(err, set.Close())
		}
		set.Entries = append(set.Entries, entry)
	}
	return set, nil
}

func (h *Host) openEntry(set *Set, declared config.Provider) (*Entry, error) {
	if h.states == nil {
		h.states = map[string]*providers.State{}
	}
	stateKey := declared.Factory.Type + "/" + declared.ID
	if h.states[stateKey] == nil {
		h.states[stateKey] = &providers.State{}
	}
	provider, err := declared.Factory.Open(providers.Env{
		ID:        declared.ID,
		DataDir:   set.Config.DataDir,
		Log:       h.Log.With("provider", declared.ID),
		HTTP:      set.client,
		State:     h.states[stateKey],
		Transient: h.Transient,
		Observe: func(what providers.Observation) {
			if h.Observer != nil {
				h.Observer.Observe(declared.ID, what)
			}
		},
	}, declared.Settings)
	if coded, ok := errors.AsType[*providers.Error](err); ok {
		return nil, coded
	} else if err != nil {
		return nil, config.Invalid(fmt.Sprintf("%s: [providers.%s] %v", set.Config.File, declared.ID, err), "")
	}

	if err := providers.Verify(provider); err != nil {
		refusal := &providers.Error{Kind: providers.KindUnknown, Code: "invalid_provider", Message: fmt.Sprintf("the provider %s is refused: %v", declared.ID, err)}
		return nil, errors.Join(refusal, provider.Close())
	}

	alive, stop := context.WithCancel(context.Background())
	entry := &Entry{ID: declared.ID, Provider: provider, Description: provider.Describe(), stop: stop}
	if common := declared.Common; common != nil {
		if h.keys == nil {
			h.keys = keypool.NewStore(filepath.Join(set.Config.DataDir, "state", "keys.json"), h.Log, h.ReadOnly)
		}
		policy := keypool.Policy{PerMinute: common.RatePerMinute, RoundRobin: common.KeyOrder == "round-robin"}
		entry.Keys, entry.Common = h.keys.Pool(entry.ID, entry.Description.Keys, policy), common
	}
	for _, name := range entry.Realms() {
		entry.realms = append(entry.realms, &realm{entry: entry, name: name, alive: alive, observer: h.Observer, fetches: h.newFetchLog(entry.ID, name)})
	}
	return entry, nil
}

// Stream is the provider's, with the choice of a key.
func (e *Entry) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	if e.Keys == nil {
		return e.Provider.Stream(ctx, req)
	}
	return e.Keys.Stream(ctx, e.Provider, req)
}

// Models is the provider's, with the choice of a key.
func (e *Entry) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	if e.Keys == nil {
		return e.Provider.Models(ctx, query)
	}
	return e.Keys.Models(ctx, e.Provider, query)
}

// TakeUsed reports whether a request or a list has read the catalog since the last call.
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
	s.client.CloseIdleConnections()
	return errors.Join(errs...)
}

// Close closes what providers kept, once every set is closed.
func (h *Host) Close() error {
	var errs []error
	for _, state := range h.states {
		errs = append(errs, state.Close())
	}
	return errors.Join(errs...)
}
