package keypool_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// sendSlowly is send with a second between the requests.
func sendSlowly(t *testing.T, pool *keypool.Pool, u *upstream, n int) string {
	var outcomes []string
	for range n {
		time.Sleep(time.Second)
		outcomes = append(outcomes, send(t.Context(), pool, u, 1))
	}
	return strings.Join(outcomes, " ")
}

func TestAnyOfFiveFailedKeysIsFoundWithinThreeRequestsOnceItWorks(t *testing.T) {
	for _, kind := range []providers.ErrorKind{providers.KindQuota, providers.KindAuth} {
		for fixed := range 5 {
			for before := range 14 {
				synctest.Test(t, func(t *testing.T) {
					store := keypool.NewStore(filepath.Join(t.TempDir(), "k"), slog.New(slog.DiscardHandler), true) // saving would be slow
					pool := store.Pool("p", []string{"a", "b", "c", "d", "e"}, keypool.Policy{})
					u := failing(kind, kind, kind, kind, kind)
					sendSlowly(t, pool, u, before)
					delete(u.failures, fixed)
					if got := sendSlowly(t, pool, u, 3); strings.Count(got, ":") == 3 {
						t.Errorf("key %d works after %d requests, but: %s", fixed, before, got)
					}
				})
			}
		}
	}
}

func TestALongRetryAfterGetsATurnWhenNoKeyIsHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, u := newPool(t, 2), failing(providers.KindRateLimit, providers.KindQuota)
		u.failures[0].RetryAfter = 240 * time.Hour
		want(t, sendSlowly(t, pool, u, 6), "ab:quota b:quota ab:quota b:quota ab:quota b:quota")
		delete(u.failures, 0)
		want(t, sendSlowly(t, pool, u, 2), "a a")
	})
}

func TestABriefRetryAfterIsSatOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, u := newPool(t, 2), failing(providers.KindRateLimit, providers.KindQuota)
		u.failures[0].RetryAfter = time.Minute
		want(t, sendSlowly(t, pool, u, 4), "ab:quota b:quota b:quota b:quota")
	})
}

func TestInvalidKeysDoNotCrowdOutADegradedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const auth = providers.KindAuth
		pool := newPool(t, 4)
		sendSlowly(t, pool, failing(auth, auth, auth, providers.KindQuota), 20)
		if got := sendSlowly(t, pool, failing(auth, auth, auth, providers.KindQuota), 4); strings.Count(got, ":quota") != 4 {
			t.Errorf("want the spent key's error each time, got %s", got)
		}
	})
}

func tries(t *testing.T, pool *keypool.Pool, u *upstream, req providers.Request) string {
	u.tries = ""
	for _, err := range pool.Stream(t.Context(), u, &req) {
		if err != nil {
			u.tries += ":" + providers.AsError(err).Code
		}
	}
	return u.tries
}

func TestASessionStaysOnItsKeyWhileThatIsHealthy(t *testing.T) {
	store := keypool.NewStore(filepath.Join(t.TempDir(), "k"), slog.New(slog.DiscardHandler), false)
	pool := store.Pool("p", []string{"a", "b"}, keypool.Policy{RoundRobin: true})
	one, two := providers.Request{Session: "one"}, providers.Request{Session: "two"}
	var got strings.Builder
	for _, req := range []providers.Request{one, two, two, one, one, two} {
		got.WriteString(tries(t, pool, failing(), req))
	}
	want(t, got.String(), "abbaab")

	reloaded := store.Pool("p", []string{"a", "b"}, keypool.Policy{})
	reloaded.SetQuota(0, providers.Quota{Unlimited: true})
	want(t, tries(t, reloaded, failing(), two), "b")
	want(t, tries(t, reloaded, failing(providers.KindQuota), one), "ab")
	want(t, tries(t, reloaded, failing(), one), "b")
	reloaded.Tested(1, &providers.Error{Kind: providers.KindAuth})
	want(t, tries(t, reloaded, failing(), two), "a")
}

func TestAnUnnamedSessionIsKnownByItsFirstMessage(t *testing.T) {
	pool := poolAt(filepath.Join(t.TempDir(), "k"), 3, keypool.Policy{RoundRobin: true})
	var got strings.Builder
	for i, turns := range []string{"x", "x", "y", "x 1 more", "x 1 more 2 more", "y 1 more", "y 1 more 2 more"} {
		req := providers.Request{Session: fmt.Sprint("resp_", i), SessionImplied: true}
		for n, text := range strings.Fields(turns) {
			role := []providers.Role{providers.User, providers.Assistant}[n%2]
			req.Messages = append(req.Messages, providers.Message{Role: role, Parts: []providers.Part{{Kind: providers.TextPart, Text: text}}})
		}
		got.WriteString(tries(t, pool, failing(), req))
	}
	want(t, got.String(), "abcbbcc")
}

func TestOldSessionsAreForgottenAndBusyOnesAreNot(t *testing.T) {
	pool, u := newPool(t, 2), failing()
	old, busy := providers.Request{Session: "old"}, providers.Request{Session: "busy"}
	want(t, tries(t, pool, u, old)+tries(t, pool, u, busy), "aa")
	pool.SetQuota(1, providers.Quota{Unlimited: true})
	for i := range 9000 {
		tries(t, pool, u, providers.Request{Session: fmt.Sprint(i)})
		if i%4000 == 0 {
			tries(t, pool, u, busy)
		}
	}
	want(t, tries(t, pool, u, old)+tries(t, pool, u, busy), "ba")
}

func TestAWaitPastTheLimitMovesToAnotherKeyOrIsRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := poolAt(filepath.Join(t.TempDir(), "k"), 2, keypool.Policy{PerMinute: 1, MaxWait: 30 * time.Second})
		req, began := providers.Request{Session: "one"}, time.Now()
		for _, wanted := range []string{"a", "b", ":rate_limit_wait"} {
			want(t, tries(t, pool, failing(), req), wanted)
		}
		want(t, time.Since(began).String(), "0s")
		time.Sleep(40 * time.Second)
		want(t, tries(t, pool, failing(), req), "b")
		want(t, time.Since(began).Round(time.Millisecond).String(), "1m0s")
	})
}
