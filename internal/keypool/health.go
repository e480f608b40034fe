// Package keypool chooses among the API keys of one declared provider, by the kinds
// of their failures alone. It knows a key only by its fingerprint.
package keypool

import (
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const (
	degradedAt = 2 // failures in a row
	invalidAt  = 6

	shortestCooldown = 5 * time.Minute
	authCooldown     = 10 * time.Minute
	quotaCooldown    = 30 * time.Minute
	testCooldown     = time.Minute
)

// State is how far a key is trusted. Even an invalid key is used when no better one is left.
type State string

// The states of a key.
const (
	OK       State = "ok"
	Degraded State = "degraded"
	// Invalid is not probed: it takes a success, a test by hand, or another key.
	Invalid State = "invalid"
)

// Health is what is known of one key. It is stored.
type Health struct {
	State    State `json:"state"`
	Failures int   `json:"failures"`
	// CoolUntil is when a degraded key may be probed.
	CoolUntil time.Time `json:"coolUntil,omitzero"`
	// RetryAt is the end of the upstream's own Retry-After.
	RetryAt  time.Time           `json:"retryAt,omitzero"`
	LastKind providers.ErrorKind `json:"lastErrorKind,omitzero"`
	// FailedAt is when the last request began that failed because of this key. The keys
	// of one request have the same time, so none of them has waited longer than another.
	FailedAt time.Time `json:"failedAt,omitzero"`

	Quota   *providers.Quota `json:"quota,omitzero"`
	QuotaAt time.Time        `json:"quotaAt,omitzero"`
}

// blamesKey reports whether another key might have succeeded for a reason of this key's own.
func blamesKey(kind providers.ErrorKind) bool {
	switch kind {
	case providers.KindAuth, providers.KindForbidden, providers.KindQuota, providers.KindRateLimit:
		return true
	default:
		return false
	}
}

func (h *Health) restore() {
	*h = Health{State: OK, Quota: h.Quota, QuotaAt: h.QuotaAt}
}

// fail counts a failure that blames the key. One alone may be chance.
func (h *Health) fail(failure *providers.Error, now time.Time) {
	h.Failures++
	h.LastKind = failure.Kind
	if failure.RetryAfter > 0 {
		h.RetryAt = now.Add(failure.RetryAfter)
	}
	if h.Failures < degradedAt {
		return
	}
	cooldown := authCooldown
	switch failure.Kind {
	case providers.KindQuota:
		cooldown = quotaCooldown
	case providers.KindRateLimit:
		cooldown = shortestCooldown
	}
	h.demote(now.Add(max(cooldown, failure.RetryAfter)))
	if failure.Kind == providers.KindAuth && h.Failures >= invalidAt {
		h.State = Invalid
	}
}

func (h *Health) demote(until time.Time) {
	if h.State != Invalid {
		h.State = Degraded
	}
	if until.After(h.CoolUntil) {
		h.CoolUntil = until
	}
}

// The ranks order keys by trust, the best first.
const (
	rankHealthy = iota
	rankCooledDown
	rankCooling
	rankBarred // by the upstream's Retry-After
	rankInvalid
)

func (h *Health) rank(now time.Time) int {
	switch {
	case h.State == Invalid:
		return rankInvalid
	case now.Before(h.RetryAt):
		return rankBarred
	case now.Before(h.CoolUntil):
		return rankCooling
	case h.State == Degraded:
		return rankCooledDown
	default:
		return rankHealthy
	}
}
