package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/httpclient"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// Observer is told what happens inside providers and their catalogs.
type Observer interface {
	Observe(provider string, what providers.Observation)
	CatalogRefreshed(provider, realm string, err error)
}

// Host opens sets of providers. It owns all of their state that outlives a reload:
// the model lists, the health of keys, and what providers keep for themselves.
type Host struct {
	Log *slog.Logger
	// Observer may be nil.
	Observer Observer
	// Transient is set by a process that runs one command.
	Transient bool
	// ReadOnly leaves the files under <data>/state and <data>/cache/providers to the gateway that is running.
	ReadOnly bool

	kept     map[string]*kept // by type and ID
	keys     *keypool.Store
	findings findingStore
}

// Open opens the providers of cfg. Calls must not overlap.
func (h *Host) Open(cfg *config.Config) (*Set, error) {
	client, err := httpclient.New(cfg)
	if err != nil {
		return nil, err
	}
	set := &Set{Config: cfg, aliases: compileGlobs(cfg), client: client}
	for _, declared := range cfg.Providers {
		provider, err := h.openProvider(set, declared)
		if err != nil {
			return nil, errors.Join(err, set.Close())
		}
		set.Entries = append(set.Entries, h.newEntry(cfg, declared, provider))
	}
	for i, declared := range cfg.Providers {
		h.keptFor(declared).adopt(set.Entries[i].lists)
	}
	h.findings.adopt(set, h.Log, h.ReadOnly)
	return set, nil
}

func (h *Host) keptFor(declared config.Provider) *kept {
	if h.kept == nil {
		h.kept = map[string]*kept{}
	}
	key := declared.Factory.Type + "/" + declared.ID
	if h.kept[key] == nil {
		h.kept[key] = &kept{caches: map[string]*Cache{}}
	}
	return h.kept[key]
}

func (h *Host) openProvider(set *Set, declared config.Provider) (providers.Provider, error) {
	provider, err := declared.Factory.Open(providers.Env{
		ID:        declared.ID,
		DataDir:   set.Config.DataDir,
		Log:       h.Log.With("provider", declared.ID),
		HTTP:      set.client,
		State:     &h.keptFor(declared).state,
		Transient: h.Transient,
		Observe: func(what providers.Observation) {
			if h.Observer != nil {
				h.Observer.Observe(declared.ID, what)
			}
		},
	}, declared.Settings)
	if coded, ok := errors.AsType[*providers.Error](err); ok {
		return nil, coded
	}
	if err != nil {
		return nil, config.Invalid(fmt.Sprintf("%s: [providers.%s] %v", set.Config.File, declared.ID, err), "")
	}

	if err := providers.Verify(provider); err != nil {
		refusal := &providers.Error{Kind: providers.KindUnknown, Code: "invalid_provider", Message: fmt.Sprintf("the provider %s is refused: %v", declared.ID, err)}
		return nil, errors.Join(refusal, provider.Close())
	}
	return provider, nil
}

func (h *Host) newEntry(cfg *config.Config, declared config.Provider, provider providers.Provider) *Entry {
	alive, stop := context.WithCancel(context.Background())
	entry := &Entry{ID: declared.ID, Provider: provider, Description: provider.Describe(), Common: declared.Common, stop: stop}
	if common := declared.Common; common != nil {
		if h.keys == nil {
			h.keys = keypool.NewStore(filepath.Join(cfg.DataDir, "state", "keys.json"), h.Log, h.ReadOnly)
		}
		policy := keypool.Policy{
			PerMinute:  common.RatePerMinute,
			MaxWait:    entry.Description.Timeouts.FirstEvent.After,
			RoundRobin: common.KeyOrder == "round-robin",
		}
		entry.Keys = h.keys.Pool(entry.ID, entry.Description.Keys, policy)
	}

	kept := h.keptFor(declared)
	entry.lists = kept.listsFor(newListSource(declared.Settings, entry.Description.Keys), entry.Realms())
	for _, name := range entry.Realms() {
		log := h.Log.With("provider", entry.ID)
		if name != "" {
			log = log.With("realm", name)
		}
		entry.realms = append(entry.realms, &realm{
			entry:    entry,
			name:     name,
			alive:    alive,
			observer: h.Observer,
			fetches:  newFetchLog(log, h.Transient),
			cache:    kept.cache(name, log),
			latest:   entry.lists.byRealm[name],
			saved:    h.savedListOf(cfg, entry, log),
		})
	}
	return entry
}

// savedListOf returns nil unless the provider is declared, and has one list that depends on its settings alone.
func (h *Host) savedListOf(cfg *config.Config, entry *Entry, log *slog.Logger) *savedList {
	_, hasLogin := entry.Provider.(providers.Account)
	if entry.Common == nil || hasLogin || len(entry.Description.Realms) > 0 {
		return nil
	}
	path := filepath.Join(cfg.DataDir, "cache", "providers", entry.ID+".json")
	return &savedList{path: path, source: entry.lists.source, readOnly: h.ReadOnly, log: log}
}

// Close closes what providers kept. Every set must be closed first.
func (h *Host) Close() error {
	var errs []error
	for _, kept := range h.kept {
		errs = append(errs, kept.state.Close())
	}
	return errors.Join(errs...)
}
