package catalog

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
)

const cacheSuffix = ".models.json"

// Cache holds one realm's list for a providers.Cacheable: in memory, and in a file
// that the gateway and the commands share. It is safe for concurrent use.
type Cache struct {
	Log *slog.Logger

	memory atomic.Pointer[cachedList]
}

// cachedList is not modified once it is in the cache.
type cachedList struct {
	// path stands for the login: a list is never served to another one.
	path   string
	models []providers.Model
	// fetched has no monotonic reading, so the list ages while a laptop sleeps.
	fetched time.Time
	// warning is set when the models are a fallback for a fetch that failed.
	warning *providers.Error
}

// Models answers from the cache while its list is valid, and otherwise asks the provider.
// A provider that is not Cacheable is always asked.
func (c *Cache) Models(ctx context.Context, provider providers.Provider, query providers.CatalogQuery) (providers.Catalog, error) {
	cacheable, ok := provider.(providers.Cacheable)
	if !ok {
		return provider.Models(ctx, query)
	}
	policy := cacheable.CachePolicy(query.Realm)
	if query.Refresh && !policy.Fallback && !query.ReadOnly {
		c.clear(policy)
	}
	if policy.Identity == "" {
		return provider.Models(ctx, query) // it says why there is no login
	}
	if !query.Refresh {
		if list := c.valid(policy); list != nil {
			return providers.Catalog{Models: list.models, FromCache: true, Warning: list.warning}, nil
		}
	}

	catalog, err := provider.Models(ctx, query)
	if err != nil {
		return catalog, err
	}
	if cacheable.CachePolicy(query.Realm).Identity != policy.Identity {
		return catalog, nil // the login changed during the fetch, so the list could belong to either
	}
	if catalog.Warning != nil {
		return c.fallBack(policy, catalog), nil
	}
	c.store(policy, query, catalog)
	return catalog, nil
}

// valid returns the login's list if it has not expired, or nil.
func (c *Cache) valid(policy providers.CachePolicy) *cachedList {
	if list := c.inMemory(policy); list.isValid(policy.TTL) {
		return list
	}
	list := readList(policy)
	if !list.isValid(policy.TTL) {
		return nil
	}
	c.memory.Store(list)
	return list
}

// held returns the login's last list, however old, unless the policy allows no reuse.
func (c *Cache) held(policy providers.CachePolicy) heldList {
	if policy.Identity == "" || policy.TTL <= 0 {
		return heldList{}
	}
	list := c.inMemory(policy)
	if list == nil {
		list = readList(policy)
		if list == nil || list.fetched.IsZero() { // a list without a time is only a fallback
			return heldList{}
		}
		c.memory.CompareAndSwap(nil, list)
	}
	expired := !list.isValid(policy.TTL)
	if expired && policy.Ambiguous {
		return heldList{}
	}
	return heldList{models: list.models, expired: expired}
}

// latest returns the login's last list, however old, or nil.
func (c *Cache) latest(policy providers.CachePolicy) *cachedList {
	memory := c.inMemory(policy)
	file := readList(policy)
	if file == nil {
		return memory
	}
	if memory != nil && memory.warning == nil && memory.fetched.After(file.fetched) {
		return memory
	}
	return file
}

// fallBack prefers the login's last list to the provider's built-in one. The result is
// cached in memory like any list, so that not every request waits for the same failure.
func (c *Cache) fallBack(policy providers.CachePolicy, builtIn providers.Catalog) providers.Catalog {
	catalog := builtIn
	if last := c.latest(policy); last != nil && policy.Fallback {
		catalog.Models = last.models
	}
	c.remember(policy, catalog)
	return catalog
}

func (c *Cache) store(policy providers.CachePolicy, query providers.CatalogQuery, catalog providers.Catalog) {
	c.remember(policy, catalog)
	if query.ReadOnly || len(catalog.Encoded) == 0 {
		return
	}
	if query.Refresh {
		removeLists(policy.Dir)
	}
	if err := privatefile.Write(listPath(policy), catalog.Encoded); err != nil {
		c.Log.Warn("cannot write the model cache", "error", err)
	}
}

func (c *Cache) remember(policy providers.CachePolicy, catalog providers.Catalog) {
	c.memory.Store(&cachedList{path: listPath(policy), models: catalog.Models, fetched: time.Now().Round(0), warning: catalog.Warning})
}

func (c *Cache) clear(policy providers.CachePolicy) {
	c.memory.Store(nil)
	removeLists(policy.Dir)
}

// expireFallback makes the next query try the upstream again, if the last try failed.
func (c *Cache) expireFallback() {
	list := c.memory.Load()
	if list == nil || list.warning == nil {
		return
	}
	expired := *list
	expired.fetched = time.Time{}
	c.memory.CompareAndSwap(list, &expired)
}

func (c *Cache) inMemory(policy providers.CachePolicy) *cachedList {
	if list := c.memory.Load(); list != nil && list.path == listPath(policy) {
		return list
	}
	return nil
}

// isValid is false for no list, and for a time in the future, as after the clock was set back.
func (l *cachedList) isValid(ttl time.Duration) bool {
	if l == nil {
		return false
	}
	age := time.Since(l.fetched)
	return age >= 0 && age < ttl
}

func listPath(policy providers.CachePolicy) string {
	return filepath.Join(policy.Dir, policy.Identity+cacheSuffix)
}

// readList returns nil if the file is missing or cannot be used.
func readList(policy providers.CachePolicy) *cachedList {
	path := listPath(policy)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	models, fetched := policy.Decode(data)
	if len(models) == 0 {
		return nil
	}
	return &cachedList{path: path, models: models, fetched: fetched}
}

// removeLists removes the lists of earlier logins too.
func removeLists(dir string) {
	files, _ := os.ReadDir(dir) // no directory, no files
	for _, file := range files {
		if strings.HasSuffix(file.Name(), cacheSuffix) {
			_ = os.Remove(filepath.Join(dir, file.Name())) // a file that stays will expire
		}
	}
}
