package gateway

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// A rest doubles from shortestRest to longestRest, while a member fails again after each.
	shortestRest = time.Minute
	longestRest  = 15 * time.Minute
	// longestAskedRest limits an upstream's own Retry-After, since the user may add credit sooner.
	longestAskedRest = time.Hour

	// sessionPause is the silence after which a session starts at the first member
	// again. By then its prompt cache on the other one has usually expired.
	sessionPause = 10 * time.Minute
	// maxPlaces is how many of the latest sessions are sure to be remembered. Memory holds twice that at most.
	maxPlaces = 4096
)

var sessionSeed = maphash.MakeSeed()

// chainState is what chains remember between requests, and across reloads. The zero value is ready.
type chainState struct {
	mu sync.Mutex
	// rests is by model ID, so that all chains share a member's rest.
	rests map[string]rest
	// places has the sessions that are not on their chain's first member. When it is full, it replaces olderPlaces.
	places, olderPlaces map[uint64]place
}

type rest struct {
	until time.Time
	kind  providers.ErrorKind
	// backoff is how long this rest would be without a Retry-After.
	backoff time.Duration
}

type place struct {
	member string
	used   time.Time
}

// chainSession is one conversation on one chain.
type chainSession struct {
	id uint64
	// member is the one that it stays on, or "".
	member string
}

func (c *chainState) sessionOf(chain string, req *providers.Request) chainSession {
	var hash maphash.Hash
	hash.SetSeed(sessionSeed)
	hash.WriteString(chain + "\x00")
	keypool.HashSession(&hash, req)
	session := chainSession{id: hash.Sum64()}
	if keypool.StartsSession(req) {
		return session
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	last, ok := c.places[session.id]
	if !ok {
		last = c.olderPlaces[session.id]
	}
	// A slow tool is no pause, and its result belongs with the model that called it.
	if time.Since(last.used) < sessionPause || endsWithResult(req.Messages) {
		session.member = last.member
	}
	return session
}

// endsWithResult looks past the system messages that a client may put after a tool's result.
func endsWithResult(messages []providers.Message) bool {
	for _, message := range slices.Backward(messages) {
		if message.Role != providers.System {
			return slices.ContainsFunc(message.Parts, func(part providers.Part) bool { return part.Kind == providers.ResultPart })
		}
	}
	return false
}

// plan returns the order in which to try members: the session's own, the others, and
// as a last resort those that rest. skipped says why a member may come later than in the chain.
func (c *chainState) plan(members []string, session chainSession) (order []string, skipped map[string]passedMember) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	skipped = map[string]passedMember{}
	var resting []string
	for _, id := range members {
		switch rest := c.rests[id]; {
		case now.Before(rest.until):
			resting = append(resting, id)
			skipped[id] = passedMember{id: id, reason: reasonResting, restsFor: rest.kind}
		case id == session.member:
			for _, earlier := range order {
				skipped[earlier] = passedMember{id: earlier, reason: reasonSession}
			}
			order = slices.Insert(order, 0, id)
		default:
			order = append(order, id)
		}
	}
	return append(order, resting...), skipped
}

// answered ends a member's rest, and keeps the session on it.
func (c *chainState) answered(session chainSession, member string, isFirst bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.rests, member)
	if isFirst {
		c.forget(session)
		return
	}
	if c.places == nil || len(c.places) >= maxPlaces {
		c.olderPlaces = c.places
		c.places = map[uint64]place{}
	}
	c.places[session.id] = place{member: member, used: time.Now()}
}

// failed starts a member's rest, and frees the session if it was on that member.
func (c *chainState) failed(session chainSession, member string, failure *providers.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if session.member == member {
		c.forget(session)
	}
	now := time.Now()
	// This also forgets the members of earlier configurations.
	maps.DeleteFunc(c.rests, func(_ string, r rest) bool { return now.Sub(r.until) > longestAskedRest })

	last := c.rests[member]
	next := rest{kind: cmp.Or(failure.Kind, providers.KindUnknown), backoff: last.backoff}
	if !now.Before(last.until) { // requests that fail together count once
		next.backoff = min(max(2*last.backoff, shortestRest), longestRest)
	}
	next.until = now.Add(next.backoff)
	if failure.RetryAfter > 0 {
		next.until = now.Add(min(failure.RetryAfter, longestAskedRest))
	}
	if c.rests == nil {
		c.rests = map[string]rest{}
	}
	c.rests[member] = next
}

func (c *chainState) forget(session chainSession) {
	delete(c.places, session.id)
	delete(c.olderPlaces, session.id)
}
