package catalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// chat checks how long a chat waits for its route. The fixture's fetch takes a second.
func (f *fixture) chat(model string, wait time.Duration, code string) {
	f.t.Helper()
	began := time.Now()
	_, err := f.set.ResolveChat(f.t.Context(), model)
	got := ""
	if err != nil {
		got = providers.AsError(err).Code
	}
	if waited := time.Since(began); waited != wait || got != code {
		f.t.Errorf("%s: waited %v for the code %q, want %v and %q", model, waited, got, wait, code)
	}
}

// settle lets a fetch behind a chat end, and checks how many there were since the last check.
func (f *fixture) settle(fetches int) {
	f.t.Helper()
	time.Sleep(2 * time.Second)
	if got := f.takeFetches(); got != fetches {
		f.t.Errorf("%d fetches, want %d", got, fetches)
	}
}

func (f *fixture) savedPath() string { return filepath.Join(f.dir, "cache", "providers", "p.json") }

// withEachKind runs a test after a first chat, for the lists of Trae, Doubao and a declared provider.
func withEachKind(t *testing.T, test func(f *fixture, settings string)) {
	for name, settings := range map[string]string{"strict": strict, "lenient": lenient, "declared": reusable} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, settings, func(_ *testing.T, f *fixture) {
				f.chat("p-a", time.Second, "")
				f.settle(1)
				test(f, settings)
			})
		})
	}
}

func TestAChatUsesAnExpiredListAndRefreshesBehindIt(t *testing.T) {
	withEachKind(t, func(f *fixture, _ string) {
		f.chat("p-a", 0, "")
		f.settle(0)
		f.serve(upstream{models: "b", login: "me"})
		time.Sleep(time.Hour)
		for range 10 {
			f.chat("p-a", 0, "")
			time.Sleep(30 * time.Millisecond)
		}
		f.settle(1)
		f.chat("p-b", 0, "")
		f.want("b", 0)
	})
}

func TestAChatAfterARestartUsesTheListOnDisk(t *testing.T) {
	withEachKind(t, func(f *fixture, settings string) {
		time.Sleep(time.Hour)
		f.restart(settings)
		f.serve(upstream{login: "me"})
		f.chat("p-a", 0, "")
		f.settle(1)
		f.chat("p-a", 0, "")
		f.settle(0)
	})
}

func TestAChatForAnUnknownModelWaitsForOneFetch(t *testing.T) {
	withEachKind(t, func(f *fixture, _ string) {
		time.Sleep(time.Hour)
		f.serve(upstream{models: "a b", login: "me"})
		f.chat("p-b", time.Second, "")
		f.settle(1)
		time.Sleep(time.Hour)
		f.chat("p-c", time.Second, "model_not_found")
		f.settle(1)
	})
}

func TestFetchesBehindChatsBackOffUntilOneWorks(t *testing.T) {
	for _, settings := range []string{strict, reusable} {
		withFixture(t, settings, func(t *testing.T, f *fixture) {
			for range 2 {
				f.serve(upstream{models: "a", login: "me"})
				f.want("a", 1)
				time.Sleep(time.Hour)
				f.serve(upstream{login: "me"})
				var seconds []int
				for second := range 1000 {
					f.chat("p-a", 0, "")
					time.Sleep(time.Second)
					if f.takeFetches() > 0 {
						seconds = append(seconds, second)
					}
				}
				// Each gap is the pause, and the fetch rounded up.
				if got, want := fmt.Sprint(seconds), "[0 12 34 76 158 320 622 924]"; got != want {
					t.Errorf("fetched at %s, want %s", got, want)
				}
			}
		})
	}
}

func TestAListingDoesNotUseWhatOnlyAChatMay(t *testing.T) {
	for _, settings := range []string{strict, reusable} {
		withFixture(t, settings, func(t *testing.T, f *fixture) {
			f.want("a", 1)
			time.Sleep(time.Hour)
			f.restart(settings)
			f.serve(upstream{login: "me"})
			f.chat("p-a", 0, "")
			f.settle(1)
			f.want("", 1)
			if _, err := f.set.Resolve(t.Context(), "p-a"); err == nil {
				t.Error("the model is still shown")
			}
		})
	}
}

func TestAChatNeverUsesTheListOfAnotherLogin(t *testing.T) {
	for _, login := range []string{"you", ""} {
		withFixture(t, strict, func(_ *testing.T, f *fixture) {
			f.want("a", 1)
			f.serve(upstream{login: login})
			f.chat("p-a", time.Second, "down")
			f.restart(strict)
			f.chat("p-a", time.Second, "down")
		})
	}
}

func TestAChatUsesNoExpiredListThatCouldBeAnotherLogins(t *testing.T) {
	withFixture(t, strict, func(_ *testing.T, f *fixture) {
		f.serve(upstream{models: "a", login: "anonymous"})
		f.want("a", 1)
		f.chat("p-a", 0, "")
		time.Sleep(time.Minute)
		f.chat("p-a", time.Second, "")
	})
}

func TestASavedListIsTiedToItsSettingsAndKeys(t *testing.T) {
	for settings, used := range map[string]bool{
		"url = 'x'\nkeys = ['1']":                 true,
		"url = 'x'\nkeys = ['2', '1']":            true,
		"url = 'x'\nkeys = ['1']\ntimeout = '9s'": true,
		"url = 'y'\nkeys = ['1']":                 false,
		"url = 'x'\nkeys = ['2']":                 false,
		"url = 'x'":                               false,
	} {
		withFixture(t, reusable+"url = 'x'\nkeys = ['1']", func(_ *testing.T, f *fixture) {
			f.want("a", 1)
			f.settle(0)
			f.restart(reusable + settings)
			if used {
				f.chat("p-a", 0, "")
			} else {
				f.chat("p-a", time.Second, "")
			}
		})
	}
}

// savedV1 must stay readable. Its digest is that of {"url":"x","valid_for":300000000000}.
const savedV1 = `{"version":1,"settings":"17125d5c95205a4df4b9ddfaab42985a67583ea94e8603c81f144af2e672be7b",` +
	`"models":[{"ID":"old","ContextWindow":9,"Images":true,"Cost":{"Multiplier":0},"Metadata":{"a":1}}]}`

func TestASavedListOfVersion1IsReadWhole(t *testing.T) {
	withFixture(t, reusable+"url = 'x'", func(t *testing.T, f *fixture) {
		f.check(os.MkdirAll(filepath.Dir(f.savedPath()), 0o700))
		f.check(os.WriteFile(f.savedPath(), []byte(savedV1), 0o600))
		route, err := f.set.ResolveChat(t.Context(), "p-old")
		f.check(err)
		want := providers.Model{ID: "old", ContextWindow: 9, Images: true, Cost: providers.Cost{Multiplier: new(0.0)}, Metadata: []byte(`{"a":1}`)}
		if !reflect.DeepEqual(route.Model, want) {
			t.Errorf("got %+v, want %+v", route.Model, want)
		}
	})
}

func TestAnUnusableSavedListIsReplaced(t *testing.T) {
	for _, content := range []string{"", savedV1[:120], strings.Replace(savedV1, `"version":1`, `"version":2`, 1)} {
		withFixture(t, reusable+"url = 'x'", func(_ *testing.T, f *fixture) {
			f.check(os.MkdirAll(filepath.Dir(f.savedPath()), 0o700))
			f.check(os.WriteFile(f.savedPath(), []byte(content), 0o600))
			f.chat("p-old", time.Second, "model_not_found")
			f.settle(1)
			f.restart(reusable + "url = 'x'")
			f.chat("p-a", 0, "")
		})
	}
}

func TestAListThatMustNotBeReusedIsFetchedForEachChat(t *testing.T) {
	withFixture(t, "", func(_ *testing.T, f *fixture) {
		f.chat("p-a", time.Second, "")
		f.chat("p-a", time.Second, "")
		f.restart("")
		f.chat("p-a", time.Second, "")
	})
}

func TestOverlappingProvidersNeedNoFetchAfterARestart(t *testing.T) {
	const two = reusable + "[providers.p-q]\ntype = 'test'\n" + reusable
	withFixture(t, two, func(t *testing.T, f *fixture) {
		f.serve(upstream{models: "a q-a q-b"})
		f.want("a q-b a q-a q-b", 2)
		f.settle(0)
		f.restart(two)
		f.chat("p-q-b", 0, "")
		f.chat("p-q-a", 0, "")
		if route, _ := f.set.ResolveChat(t.Context(), "p-q-a"); route.Provider.ID != "p-q" {
			t.Errorf("%s got the request", route.Provider.ID)
		}
	})
}
