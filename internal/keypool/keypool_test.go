package keypool_test

import (
	"bytes"
	"context"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// upstream fails for the keys in failures, and notes each try as the key's letter.
type upstream struct {
	providers.Provider
	failures     map[int]*providers.Error
	afterContent bool
	tries        string
}

func (u *upstream) Stream(_ context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		u.tries += string(rune('a' + req.Key))
		failure := u.failures[req.Key]
		if !yield(providers.Event{Kind: providers.Progress}, nil) || u.afterContent && !yield(providers.Event{Kind: providers.Text, Text: "x"}, nil) {
			return
		}
		if failure != nil {
			yield(providers.Event{}, failure)
		} else {
			yield(providers.Event{Kind: providers.Finish}, nil)
		}
	}
}

func failing(kinds ...providers.ErrorKind) *upstream {
	u := &upstream{failures: map[int]*providers.Error{}}
	for key, kind := range kinds {
		if kind != "" {
			u.failures[key] = &providers.Error{Kind: kind, Code: string(kind)}
		}
	}
	return u
}

// send makes n requests, and returns the keys that each tried, with its error's code.
func send(ctx context.Context, pool *keypool.Pool, u *upstream, n int) string {
	var outcomes []string
	for range n {
		u.tries = ""
		for _, err := range pool.Stream(ctx, u, &providers.Request{}) {
			if err != nil {
				u.tries += ":" + providers.AsError(err).Code
			}
		}
		outcomes = append(outcomes, u.tries)
	}
	return strings.Join(outcomes, " ")
}

func poolAt(path string, keys int, policy keypool.Policy) *keypool.Pool {
	return keypool.NewStore(path, slog.New(slog.DiscardHandler), false).Pool("p", []string{"a", "b", "c", "d"}[:keys], policy)
}

func newPool(t *testing.T, keys int) *keypool.Pool {
	return poolAt(filepath.Join(t.TempDir(), "keys.json"), keys, keypool.Policy{})
}

func want(t *testing.T, got, wanted string) {
	t.Helper()
	if got != wanted {
		t.Errorf("got  %s\nwant %s", got, wanted)
	}
}

func TestTheKindDecidesWhetherAnotherKeyIsTried(t *testing.T) {
	for kind, wanted := range map[providers.ErrorKind]string{
		providers.KindAuth:        "ab ab b b",
		providers.KindForbidden:   "ab ab b b",
		providers.KindQuota:       "ab ab b b",
		providers.KindRateLimit:   "ab ab b b",
		providers.KindServer:      "ab ab ab ab",
		providers.KindNetwork:     "ab ab ab ab",
		providers.KindBadRequest:  "a:bad_request a:bad_request a:bad_request a:bad_request",
		providers.KindUnsupported: "a:unsupported a:unsupported a:unsupported a:unsupported",
		providers.KindNotFound:    "a:not_found a:not_found a:not_found a:not_found",
		providers.KindUnknown:     "a:unknown a:unknown a:unknown a:unknown",
	} {
		synctest.Test(t, func(t *testing.T) { want(t, send(t.Context(), newPool(t, 2), failing(kind), 4), wanted) })
	}
}

func TestAtMostThreeTriesAndNoneAfterContent(t *testing.T) {
	const auth = providers.KindAuth
	want(t, send(t.Context(), newPool(t, 4), failing(auth, auth, auth), 3), "abc:auth abc:auth d")
	u := failing(providers.KindServer)
	u.afterContent = true
	want(t, send(t.Context(), newPool(t, 2), u, 1), "a:server")
}

func TestTheLastKeyIsNeverLockedOutAndASuccessRestoresIt(t *testing.T) {
	pool := newPool(t, 1)
	want(t, send(t.Context(), pool, failing(providers.KindAuth), 7), strings.TrimSpace(strings.Repeat("a:auth ", 7)))
	want(t, string(pool.Keys()[0].State), "invalid")
	want(t, send(t.Context(), pool, failing(), 1), "a")
	want(t, string(pool.Keys()[0].State), "ok")
}

func TestTheSoundKeysErrorIsTheOneReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool(t, 2)
		send(t.Context(), pool, failing(providers.KindAuth), 2)
		want(t, send(t.Context(), pool, failing(providers.KindAuth, providers.KindServer), 1), "ba:server")
	})
}

func TestRetryAfterIsHonouredFromTheFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, u := newPool(t, 2), failing(providers.KindRateLimit)
		u.failures[0].RetryAfter = time.Hour
		want(t, send(t.Context(), pool, u, 2), "ab b")
		time.Sleep(59 * time.Minute)
		want(t, send(t.Context(), pool, failing("", providers.KindServer), 1), "b:server")
		time.Sleep(time.Minute)
		want(t, send(t.Context(), pool, failing(), 1), "a")
	})
}

func TestADegradedKeyComesBackThroughTheProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool(t, 2)
		send(t.Context(), pool, failing(providers.KindQuota), 2)
		dueAfter := func(wanted time.Duration) {
			t.Helper()
			time.Sleep(wanted - time.Second)
			early := len(pool.DueForProbe())
			if time.Sleep(time.Second); early != 0 || len(pool.DueForProbe()) != 1 {
				t.Errorf("not due after exactly %v", wanted)
			}
		}
		dueAfter(30 * time.Minute)
		want(t, send(t.Context(), pool, failing(), 1), "b")
		pool.Probed(0, &providers.Error{Kind: providers.KindQuota})
		dueAfter(5 * time.Minute)
		pool.Probed(0, nil)
		want(t, send(t.Context(), pool, failing(), 1), "a")

		pool.Tested(0, &providers.Error{Kind: providers.KindNetwork})
		want(t, send(t.Context(), pool, failing(), 1), "a")
		pool.Tested(0, &providers.Error{Kind: providers.KindAuth})
		dueAfter(time.Minute)
	})
}

func TestSoundKeysGoByQuotaOrInTurn(t *testing.T) {
	const auth = providers.KindAuth
	pool := newPool(t, 4)
	pool.SetQuota(0, providers.Quota{Remaining: new(0.0)})
	pool.SetQuota(2, providers.Quota{Remaining: new(5.0)})
	pool.SetQuota(3, providers.Quota{Unlimited: true})
	want(t, send(t.Context(), pool, failing(auth, auth, auth, auth), 1), "dcb:auth")
	want(t, send(t.Context(), poolAt(filepath.Join(t.TempDir(), "k"), 3, keypool.Policy{RoundRobin: true}), failing(), 4), "a b c a")
}

func TestTheRateLimitIsForEachKeyAndCanBeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := poolAt(filepath.Join(t.TempDir(), "k"), 2, keypool.Policy{PerMinute: 6}), time.Now()
		want(t, send(t.Context(), pool, failing(), 4), "a b a b")
		if took := time.Since(began); took != 10*time.Second {
			t.Errorf("took %v, want 10s", took)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		want(t, send(ctx, pool, failing(), 1), ":rate_limit_wait")
	})
}

func TestHealthSurvivesARestartAndFollowsTheKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "keys.json")
	pool := poolAt(path, 2, keypool.Policy{})
	if send(t.Context(), pool, failing(), 1); !os.IsNotExist(func() error { _, err := os.Stat(path); return err }()) {
		t.Error("a healthy key cost a write")
	}
	send(t.Context(), pool, failing(providers.KindAuth), 2)
	want(t, send(t.Context(), poolAt(path, 2, keypool.Policy{}), failing(), 1), "b")

	reordered := keypool.NewStore(path, slog.New(slog.DiscardHandler), true).Pool("p", []string{"new", "a"}, keypool.Policy{})
	want(t, string(reordered.Keys()[0].State+" "+reordered.Keys()[1].State), "ok degraded")
}

func TestAnUnusableFileIsSetAside(t *testing.T) {
	for _, content := range []string{`{"version":1,"state":{"p"`, `{"version":2,"state":{}}`, `{"version":1,"state":[]}`, ""} {
		dir, log := t.TempDir(), &bytes.Buffer{}
		if err := os.WriteFile(filepath.Join(dir, "keys.json"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		pool := keypool.NewStore(filepath.Join(dir, "keys.json"), slog.New(slog.NewTextHandler(log, nil)), false).Pool("p", []string{"a", "b"}, keypool.Policy{})
		want(t, send(t.Context(), pool, failing(providers.KindAuth), 1), "ab")
		aside, _ := filepath.Glob(filepath.Join(dir, "keys.json.damaged-*"))
		if len(aside) != 1 || !strings.Contains(log.String(), "level=WARN") {
			t.Fatalf("%q: set aside %v, log %s", content, aside, log)
		}
		kept, _ := os.ReadFile(aside[0])
		want(t, string(kept), content)
	}
}
