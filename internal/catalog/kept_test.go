package catalog_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
)

const reusable = "valid_for = '5m'\n"

func TestAReloadKeepsAListUnlessItsSettingsChange(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		kept          bool
	}{
		"no change":        {"url = 'x'", "url = 'x'", true},
		"another table":    {"", "[server]\nclient_token = 't'", true},
		"a common key":     {"", "rate_limit_per_minute = 9", true},
		"an ignored key":   {"", "timeout = '9s'", true},
		"a second API key": {"keys = ['1']", "keys = ['2', '1']", true},
		"another API key":  {"keys = ['1']", "keys = ['2']", false},
		"a first API key":  {"", "keys = ['1']", false},
		"another URL":      {"url = 'x'", "url = 'y'", false},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, reusable+c.before, func(t *testing.T, f *fixture) {
				f.want("a", 1)
				f.serve(upstream{})
				f.check(f.reload(reusable + c.after))
				for _, wait := range []time.Duration{0, time.Hour} {
					time.Sleep(wait)
					if _, err := f.set.Resolve(t.Context(), "p-a"); (err == nil) != c.kept {
						t.Errorf("after %v: error = %v, want kept = %v", wait, err, c.kept)
					}
				}
			})
		})
	}
}

func TestARefusedReloadDropsNoList(t *testing.T) {
	withFixture(t, reusable, func(t *testing.T, f *fixture) {
		f.want("a", 1)
		if f.reload(reusable+"url = 'y'\n[providers.q]\ntype = 'test'\nbroken = true") == nil {
			t.Fatal("the broken provider opened")
		}
		f.check(f.reload(reusable))
		f.want("a", 0)
	})
}

func TestAReloadForgetsAFailure(t *testing.T) {
	withFixture(t, reusable, func(t *testing.T, f *fixture) {
		f.serve(upstream{})
		f.want("", 1)
		f.check(f.reload(reusable))
		if status := f.set.Statuses()[0]; status.LastError != nil {
			t.Errorf("the error is %+v", status.LastError)
		}
	})
}

func TestAFetchThatAReloadCancelsIsNoFailure(t *testing.T) {
	withFixture(t, reusable, func(t *testing.T, f *fixture) {
		f.want("a", 1)
		old := f.set
		go old.List(t.Context(), catalog.ListOptions{Refresh: true})
		synctest.Wait()
		f.check(f.reload(reusable))
		f.want("a", 1)
		if health := f.set.Health()[0]; !health.Up {
			t.Errorf("health = %+v", health)
		}
	})
}

func TestAListWithoutValidForIsNeverReused(t *testing.T) {
	withFixture(t, "", func(_ *testing.T, f *fixture) {
		f.want("a", 1)
		f.want("a", 1)
		f.check(f.reload(""))
		f.serve(upstream{})
		f.want("", 1)
		f.wantFiles("")
	})
}

func TestAnUnknownModelCausesOneNewFetch(t *testing.T) {
	withFixture(t, reusable, func(t *testing.T, f *fixture) {
		f.want("a", 1)
		f.serve(upstream{models: "a b"})
		time.Sleep(10 * time.Second)
		_, err := f.set.Resolve(t.Context(), "p-b")
		f.check(err)
		f.want("a b", 1)
	})
}
