package keypool

import (
	"cmp"
	"context"
	"log/slog"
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
	file     statefile.File[healthByProvider]
	log      *slog.Logger
	sessions *sessions

	mu       sync.Mutex
	health   healthByProvider
	limiters map[[2]string]*rate.Limiter
}

type healthByProvider map[string]map[string]Health

// NewStore reads the file at path.
func NewStore(path string, log *slog.Logger, readOnly bool) *Store {
	s := &Store{log: log, sessions: newSessions(), limiters: map[[2]string]*rate.Limiter{}}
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
	// MaxWait is how long a generation may wait for that limit; zero is for ever.
	MaxWait time.Duration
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

	// The pool leaves these empty, since it does not know the configuration.
	// Place is where the user wrote the key. Cause and Remedy are set if its last use failed.
	Place  string `json:"place,omitzero"`
	Cause  string `json:"cause,omitzero"`
	Remedy string `json:"remedy,omitzero"`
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

// Readmit records a test that any key would have passed. The key gets another
// try, and its failures stay on record until a reply clears them.
func (p *Pool) Readmit(key int) {
	p.change(key, func(h *Health) {
		h.State = OK
		h.CoolUntil = time.Time{}
	})
}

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
