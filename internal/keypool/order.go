package keypool

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// briefRetryAfter is a wait that is better sat out than tested.
const briefRetryAfter = time.Minute

// order returns the keys to try, the best first.
func (p *Pool) order(now time.Time) []Key {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	keys := p.keys()
	if p.policy.RoundRobin {
		keys = slices.Concat(keys[p.next:], keys[:p.next])
		p.next = (p.next + 1) % len(keys)
	}
	slices.SortStableFunc(keys, func(a, b Key) int { return p.compare(a, b, now) })
	return keys
}

func (p *Pool) compare(a, b Key, now time.Time) int {
	byTrust := cmp.Compare(a.rank(now), b.rank(now))
	byDelay := cmp.Compare(p.delay(a.Index, now), p.delay(b.Index, now))
	byQuota := cmp.Compare(p.score(b), p.score(a))
	switch a.rank(now) {
	case rankHealthy:
		return cmp.Or(byTrust, byDelay, byQuota)
	case rankBarred:
		return cmp.Or(byTrust, a.RetryAt.Compare(b.RetryAt), byDelay, byQuota)
	default:
		return cmp.Or(byTrust, byDelay, a.FailedAt.Compare(b.FailedAt), byQuota)
	}
}

// orderForGeneration puts a session's key first while it is healthy. When no key is
// healthy, the one that has waited longest goes first, or a key that works again
// might never be found. sessionKey is a fingerprint, or empty.
func (p *Pool) orderForGeneration(sessionKey string, now time.Time) []Key {
	keys := p.order(now)
	if keys[0].rank(now) != rankHealthy {
		return moveToFront(keys, longestWaiting(keys, now))
	}
	for i, key := range keys {
		if key.Fingerprint == sessionKey && key.rank(now) == rankHealthy && p.canWaitFor(key.Index, now) {
			return moveToFront(keys, i)
		}
	}
	return keys
}

// longestWaiting returns a position in keys. A tie goes to the earlier one.
func longestWaiting(keys []Key, now time.Time) int {
	longest := 0
	for i, key := range keys {
		endsSoon := key.RetryAt.After(now) && key.RetryAt.Sub(now) <= briefRetryAfter
		if !endsSoon && key.FailedAt.Before(keys[longest].FailedAt) {
			longest = i
		}
	}
	return longest
}

func moveToFront(keys []Key, i int) []Key {
	return slices.Concat(keys[i:i+1], keys[:i], keys[i+1:])
}

// score counts an unknown quota as none.
func (p *Pool) score(key Key) float64 {
	switch quota := key.Quota; {
	case quota == nil || p.policy.RoundRobin:
		return 0
	case quota.Unlimited:
		return math.Inf(1)
	case quota.Remaining == nil:
		return 0
	case *quota.Remaining <= 0:
		return -1 // known to be spent, which is worse than unknown
	default:
		return *quota.Remaining
	}
}
