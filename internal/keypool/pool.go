package keypool

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/xadapter/x-adapter/internal/statefile"
	"github.com/xadapter/x-adapter/providers"
)

// NoKey is the fingerprint for a provider that needs no key.
const NoKey = "none"

// Store holds the health of every provider's keys, across reloads and restarts.
type Store struct {
	file statefile.File[healthByProvider]
	log  *slog.Logger

	mu       sync.Mutex
	health   healthByProvider
	limiters map[[2]string]*rate.Limiter
}

type healthByProvider map[string]map[string]Health

// NewStore reads the file at path.
func NewStore(path string, log *slog.Logger, readOnly bool) *Store {
	s := &Store{log: log, limiters: map[[2]string]*rate.Limiter{}}
	s.file = statefile.File[healthByProvider]{Path: path, Version: 1, Log: log, ReadOnly: readOnly}
	s.health = s.file.Load()
	if s.health == nil {
		s.health = healthByProvider{}
	}
	return s
}

// Policy is the user's rules for one provider's keys.
type Policy struct {
	// PerMinute limits the requests of each key; zero is no limit.
	PerMinute int
	// RoundRobin takes healthy keys in turn, in place of the one with the most quota left.
	RoundRobin bool
}

// Pool is the keys of one provider, which its methods name by index.
type Pool struct {
	store        *Store
	provider     string
	fingerprints []string
	policy       Policy
	next         int // guarded by the store's mutex
}

// Pool returns the pool for these fingerprints. Without any, it has the one key NoKey.
func (s *Store) Pool(provider string, fingerprints []string, policy Policy) *Pool {
	if len(fingerprints) == 0 {
		fingerprints = []string{NoKey}
	}
	return &Pool{store: s, provider: provider, fingerprints: fingerprints, policy: policy}
}

// Key is one key of a pool, as it may be shown.
type Key struct {
	Index       int    `json:"-"`
	Fingerprint string `json:"fingerprint"`
	Health      `json:",embed"`
}

// Keys returns the keys in the order of the configuration.
func (p *Pool) Keys() []Key {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	return p.keys()
}

func (p *Pool) keys() []Key {
	keys := make([]Key, len(p.fingerprints))
	for i, fingerprint := range p.fingerprints {
		keys[i] = Key{Index: i, Fingerprint: fingerprint, Health: p.store.health[p.provider][fingerprint]}
		keys[i].State = cmp.Or(keys[i].State, OK)
	}
	return keys
}

// order returns the keys to try, the best first.
func (p *Pool) order(now time.Time) []Key {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	keys := p.keys()
	if p.policy.RoundRobin {
		keys = slices.Concat(keys[p.next:], keys[:p.next])
		p.next = (p.next + 1) % len(keys)
	}
	mustWait := func(key Key) bool {
		limiter := p.limiter(key.Index)
		return limiter != nil && limiter.TokensAt(now) < 1
	}
	slices.SortStableFunc(keys, func(a, b Key) int {
		if a.rank(now) != b.rank(now) {
			return cmp.Compare(a.rank(now), b.rank(now))
		}
		if mustWait(a) != mustWait(b) {
			if mustWait(a) {
				return 1
			}
			return -1
		}
		healthy := a.rank(now) == 0
		if !healthy && !a.RetryAt.Equal(b.RetryAt) {
			return a.RetryAt.Compare(b.RetryAt)
		}
		return cmp.Compare(p.score(b), p.score(a))
	})
	return keys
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

// limiter returns nil without a limit. A new bucket is a quarter full, so that a
// restart does not allow a whole minute's burst.
func (p *Pool) limiter(key int) *rate.Limiter {
	perMinute := p.policy.PerMinute
	if perMinute == 0 {
		return nil
	}
	name := [2]string{p.provider, p.fingerprints[key]}
	limiter := p.store.limiters[name]
	if limiter == nil || limiter.Burst() != perMinute {
		limiter = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
		limiter.AllowN(time.Now(), perMinute-max(perMinute/4, 1))
		p.store.limiters[name] = limiter
	}
	return limiter
}

// Wait returns when the key's rate limit allows a request.
func (p *Pool) Wait(ctx context.Context, key int) error {
	p.store.mu.Lock()
	limiter := p.limiter(key)
	p.store.mu.Unlock()
	if limiter == nil {
		return nil
	}
	if err := limiter.Wait(ctx); err != nil {
		return &providers.Error{
			Kind: providers.KindRateLimit, Code: "rate_limit_wait", Err: err,
			Message: "the request could not wait for its turn", Hint: "raise rate_limit_per_minute under [providers." + p.provider + "]",
		}
	}
	return nil
}

// change saves only what differs, so a healthy key costs no write.
func (p *Pool) change(key int, edit func(*Health)) {
	s := p.store
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := p.keys()
	before := keys[key].Health
	edit(&keys[key].Health)
	if keys[key].Health == before {
		return
	}
	if s.health[p.provider] == nil {
		s.health[p.provider] = map[string]Health{}
	}
	after := keys[key]
	s.health[p.provider][after.Fingerprint] = after.Health
	_ = s.file.Save(s.health) // it has been logged, and the health holds in memory

	if after.State != before.State {
		level := slog.LevelWarn
		if after.State == OK {
			level = slog.LevelInfo
		}
		s.log.Log(context.Background(), level, "an API key is now "+string(after.State), "provider", p.provider, "key", after.Fingerprint, "error_kind", string(after.LastKind))
	}
}

// SetQuota records what a key has left, which orders the healthy keys.
func (p *Pool) SetQuota(key int, quota providers.Quota) {
	p.change(key, func(h *Health) { h.Quota, h.QuotaAt = &quota, time.Now().UTC() })
}

// Tested records a test by hand: a success restores the key, and a failure that blames it demotes it briefly.
func (p *Pool) Tested(key int, err error) { p.judge(key, err, testCooldown) }

// Probed records a recovery probe: a success restores the key, and a failure that blames it puts the next probe off.
func (p *Pool) Probed(key int, err error) { p.judge(key, err, shortestCooldown) }

func (p *Pool) judge(key int, err error, penalty time.Duration) {
	p.change(key, func(h *Health) {
		if err == nil {
			h.restore()
		} else if kind := providers.AsError(err).Kind; blamesKey(kind) {
			h.LastKind = kind
			h.demote(time.Now().UTC().Add(penalty))
		}
	})
}

// DueForProbe returns the degraded keys whose cooldown is over.
func (p *Pool) DueForProbe() []Key {
	return slices.DeleteFunc(p.Keys(), func(key Key) bool { return key.State != Degraded || time.Now().Before(key.CoolUntil) })
}
