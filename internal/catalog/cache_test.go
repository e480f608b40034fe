package catalog_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

const (
	strict  = "cacheable = true\n"
	lenient = strict + "fallback = true\n"
)

var refresh = catalog.ListOptions{Refresh: true}

func TestAListComesFromMemoryOrDiskUntilItExpires(t *testing.T) {
	withFixture(t, strict, func(_ *testing.T, f *fixture) {
		f.want("a", 1)
		f.serve(upstream{models: "b", login: "me"})
		time.Sleep(59 * time.Second)
		f.restart(strict)
		f.want("a", 0)
		f.check(os.RemoveAll(filepath.Join(f.dir, "lists")))
		f.check(f.reload(strict))
		f.want("a", 0)
		time.Sleep(time.Second)
		f.want("b", 1)
	})
}

func TestWithoutFallbackAListIsLiveOrValid(t *testing.T) {
	withFixture(t, strict, func(_ *testing.T, f *fixture) {
		f.want("a", 1)
		f.serve(upstream{login: "me"})
		time.Sleep(time.Minute)
		f.want("", 1)
		f.wantFiles("me.models.json")
		f.wantList(refresh, "", 1)
		f.wantFiles("")
	})
}

func TestTheLastListIsTheFallback(t *testing.T) {
	withFixture(t, lenient, func(_ *testing.T, f *fixture) {
		f.want("a", 1)
		f.serve(upstream{login: "me"})
		time.Sleep(time.Hour)
		f.restart(lenient)
		f.want("a", 1)
		f.want("a", 0)
		f.wantList(refresh, "a", 1)
		f.wantFiles("me.models.json")

		f.serve(upstream{models: "b", login: "me"})
		f.check(f.reload(lenient))
		f.want("b", 1)
	})
}

func TestAListBelongsToItsLogin(t *testing.T) {
	withFixture(t, lenient, func(_ *testing.T, f *fixture) {
		f.want("a", 1)
		f.serve(upstream{login: "you"})
		f.want("built-in", 1)
		f.serve(upstream{models: "b", login: "you"})
		f.wantList(refresh, "b", 1)
		f.wantFiles("you.models.json")
	})
}

func TestAListIsNotCachedIfTheLoginChangesDuringItsFetch(t *testing.T) {
	withFixture(t, strict, func(_ *testing.T, f *fixture) {
		time.AfterFunc(time.Second/2, func() { f.serve(upstream{models: "b", login: "you"}) })
		f.want("a", 1)
		f.wantFiles("")
		f.want("b", 1)
	})
}

func TestAReadOnlyQueryChangesNoFile(t *testing.T) {
	withFixture(t, strict, func(t *testing.T, f *fixture) {
		f.want("a", 1)
		f.serve(upstream{models: "b", login: "you"})
		_, err := f.set.Entries[0].Models(t.Context(), providers.CatalogQuery{ReadOnly: true, Refresh: true})
		f.check(err)
		f.wantFiles("me.models.json")
	})
}

func TestRequestsShareOneFetchThatSurvivesAHangUp(t *testing.T) {
	withFixture(t, strict, func(t *testing.T, f *fixture) {
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := f.set.Resolve(impatient, "p-a"); err == nil {
			t.Error("the first request outlived its context")
		}
		var requests sync.WaitGroup
		for range 20 {
			requests.Go(func() {
				if _, err := f.set.Resolve(t.Context(), "p-a"); err != nil {
					t.Error(err)
				}
			})
		}
		requests.Wait()
		f.want("a", 1)
	})
}
