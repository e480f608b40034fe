package gateway

import (
	"sync"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
)

// maxSockets limits the open WebSockets, which the server's limit on connections does not count.
const maxSockets = 1024

// sockets is the open WebSockets, and the conversation that each keeps. The zero value is ready.
type sockets struct {
	mu    sync.Mutex
	open  map[*socket]kept
	bytes int
}

// kept is a socket's latest response that was not stored. The zero value is none.
type kept struct {
	conversation *responses.Conversation
	// fallbackSession is the session of the whole conversation, if the client names none.
	fallbackSession string
	since           time.Time
}

// add fails if there is no room for s.
func (all *sockets) add(s *socket) (ok bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.open) >= maxSockets {
		return false
	}
	if all.open == nil {
		all.open = map[*socket]kept{}
	}
	all.open[s] = kept{}
	return true
}

func (all *sockets) remove(s *socket) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.bytes -= all.open[s].conversation.Size()
	delete(all.open, s)
}

// find returns what s keeps, if that is the response with this ID.
func (all *sockets) find(s *socket, id string) kept {
	all.mu.Lock()
	defer all.mu.Unlock()
	if found := all.open[s]; found.conversation != nil && found.conversation.ID == id {
		return found
	}
	return kept{}
}

func (all *sockets) forget(s *socket) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.set(s, kept{})
}

// keep replaces what s keeps. While all keep more than limit, the oldest of the others is evicted.
func (all *sockets) keep(s *socket, latest kept, limit int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	latest.since = time.Now()
	all.set(s, latest)
	for exceeds(all.bytes, limit) {
		oldest := all.oldestBesides(s)
		if oldest == nil {
			return
		}
		all.set(oldest, kept{})
	}
}

func (all *sockets) set(s *socket, next kept) {
	all.bytes += next.conversation.Size() - all.open[s].conversation.Size()
	all.open[s] = next
}

// oldestBesides returns the other socket that has kept its conversation longest, or nil.
func (all *sockets) oldestBesides(s *socket) (oldest *socket) {
	for other, held := range all.open {
		if other == s || held.conversation == nil {
			continue
		}
		if oldest == nil || held.since.Before(all.open[oldest].since) {
			oldest = other
		}
	}
	return oldest
}
