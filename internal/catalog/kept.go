package catalog

import (
	"log/slog"
	"sync"

	"github.com/xadapter/x-adapter/providers"
)

// kept is all that one provider ID keeps from one reload to the next.
type kept struct {
	// state is the provider's own; see providers.Keep.
	state providers.State
	// caches are by realm. Each is tied to a login, and not to the settings.
	caches map[string]*Cache
	// lists are those of the last set that opened, or nil.
	lists *lists
}

// lists are a provider's latest model lists. Its entries in successive sets share
// them for as long as the settings that produced them stay the same.
type lists struct {
	source  listSource
	byRealm map[string]*latest
}

// latest is a realm's last finished lookup.
type latest struct {
	mu     sync.Mutex
	lookup *lookup
}

func (k *kept) cache(realm string, log *slog.Logger) *Cache {
	if k.caches[realm] == nil {
		k.caches[realm] = &Cache{Log: log}
	}
	return k.caches[realm]
}

// listsFor returns the kept lists if they came from the same source, or else empty ones.
// The kept ones are replaced only by adopt, since the new set may still fail to open.
func (k *kept) listsFor(source listSource, realms []string) *lists {
	same := k.lists != nil && k.lists.source.matches(source)
	next := &lists{source: source, byRealm: map[string]*latest{}}
	for _, realm := range realms {
		if same && k.lists.byRealm[realm] != nil {
			next.byRealm[realm] = k.lists.byRealm[realm]
		} else {
			next.byRealm[realm] = &latest{}
		}
	}
	return next
}

// adopt keeps the lists of a set that has opened. Earlier failures are
// dropped, since the reload may have fixed their cause, such as the proxy.
func (k *kept) adopt(next *lists) {
	k.lists = next
	for _, latest := range next.byRealm {
		latest.dropFailure()
	}
	for _, cache := range k.caches {
		cache.expireFallback()
	}
}

// get returns nil if no lookup has finished.
func (l *latest) get() *lookup {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lookup
}

// set ignores a lookup that began before the present one, as a replaced provider's can.
func (l *latest) set(finished *lookup) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lookup == nil || !finished.started.Before(l.lookup.started) {
		l.lookup = finished
	}
}

func (l *latest) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lookup = nil
}

// dropFailure keeps a failed lookup only if it holds an older list.
func (l *latest) dropFailure() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lookup != nil && l.lookup.err != nil && len(l.lookup.catalog.Models) == 0 {
		l.lookup = nil
	}
}
