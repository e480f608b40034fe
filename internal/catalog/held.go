package catalog

import (
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// A chat does not wait for a list that already holds its model, however old that list is.
// An expired list is fetched again behind the chat.

const (
	// headStart lets the chat take the idle HTTP/1.1 connection. If the fetch
	// took it, the chat would wait for a new one.
	headStart = 100 * time.Millisecond

	// The pause after a failed fetch doubles from firstBackOff to maxBackOff.
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
)

// heldList is a list that can be had without asking the upstream.
type heldList struct {
	models  []providers.Model
	expired bool
}

// held returns the last list of the present login and settings. It has no models if there is none.
func (r *realm) held() heldList {
	if cacheable, ok := r.entry.Provider.(providers.Cacheable); ok {
		return r.cache.held(cacheable.CachePolicy(r.name))
	}
	if last := r.known(); last != nil && last.catalog.ValidFor > 0 {
		return heldList{models: last.catalog.Models, expired: !last.isReusable(anyAge)}
	}
	return heldList{models: r.saved.load(), expired: true}
}

// useHeld routes by the held list if that has the model, and keeps the list up to date.
func (r *realm) useHeld(id string) (Route, bool) {
	list := r.held()
	route, found := r.find(list.models, id)
	if !found {
		return Route{}, false
	}
	if list.expired {
		r.refreshBehind()
	} else {
		r.look(anyAge, false) // asks no upstream, and notes the list for the status
	}
	return route, true
}

// refreshBehind starts a fetch, unless one is on its way or the last one failed too recently.
func (r *realm) refreshBehind() {
	r.entry.used.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != nil || time.Now().Before(r.nextRefresh) {
		return
	}
	r.nextRefresh = time.Now().Add(headStart)
	r.entry.loads.Go(func() {
		select {
		case <-time.After(headStart):
			r.look(anyAge, false)
		case <-r.alive.Done():
		}
	})
}

// scheduleRefresh follows each lookup. The caller holds r.mu.
func (r *realm) scheduleRefresh(finished *lookup) {
	if finished.err == nil {
		r.backOff = 0
	} else {
		r.backOff = min(max(2*r.backOff, firstBackOff), maxBackOff)
	}
	r.nextRefresh = finished.ended.Add(r.backOff)
}

// narrowByHeld returns the first of realms whose held list has id. It returns
// them all if there is none, or if one before it has yet to be asked.
func narrowByHeld(realms []*realm, id string) []*realm {
	if len(realms) < 2 {
		return realms
	}
	for _, r := range realms {
		models := r.held().models
		if _, found := r.find(models, id); found {
			return []*realm{r}
		}
		if len(models) == 0 && r.known() == nil {
			break
		}
	}
	return realms
}

// find takes a public ID that has the realm's prefix.
func (r *realm) find(models []providers.Model, id string) (Route, bool) {
	upstreamID := r.upstreamID(id)
	i := slices.IndexFunc(models, func(m providers.Model) bool { return m.ID == upstreamID })
	if i < 0 {
		return Route{}, false
	}
	return r.route(models[i]), true
}
