package doubao

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
)

const sampleCatalogFile = "e7757eae13b24eb6.models.json"

// menuSite answers in memory, after a second of synctest's clock.
type menuSite struct {
	t            *testing.T
	account      *doubaoaccount.Account
	cache        *catalog
	recent, menu []byte
	lookups      atomic.Int32
}

// withMenuSite runs test with the sample login, at the time of the sample cache file.
func withMenuSite(t *testing.T, test func(*testing.T, *menuSite)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.UnixMilli(1767323045678)))
		s := &menuSite{t: t, cache: &catalog{dir: t.TempDir(), ttl: time.Minute}}
		s.recent, s.menu = s.sample("recent-conv.response.json"), s.sample("catalog.response.json")
		var err error
		s.account, err = doubaoaccount.New(doubaoaccount.Defaults(), t.TempDir(), &http.Client{Transport: s})
		s.check(err)
		s.check(privatefile.Write(s.account.Path(), s.sample("config.json")))
		test(t, s)
	})
}

func (s *menuSite) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *menuSite) sample(name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", "catalog", name))
	s.check(err)
	return data
}

func (s *menuSite) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if r.URL.Path == "/im/chain/recent_conv" {
		s.lookups.Add(1)
		time.Sleep(time.Second)
		reply.Body.Write(s.recent)
	} else if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(`"conversation_id":"10000000000000001"`)) {
		reply.Body.Write(s.menu)
	}
	return reply.Result(), r.Context().Err()
}

func (s *menuSite) ask(ctx context.Context, refresh bool) (providers.Catalog, error) {
	client, err := s.account.Client()
	if err != nil {
		return providers.Catalog{}, err
	}
	return s.cache.models(ctx, client, refresh)
}

// list wants the six models, from the cache or not.
func (s *menuSite) list(refresh, fromCache bool) []providers.Model {
	s.t.Helper()
	got, err := s.ask(s.t.Context(), refresh)
	if err != nil || got.FromCache != fromCache || len(got.Models) != 6 {
		s.t.Fatalf("got %d models, FromCache %v, %v", len(got.Models), got.FromCache, err)
	}
	return got.Models
}

func TestCatalogWritesTheNodeToolsFile(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.list(false, false)
		got, err := os.ReadFile(filepath.Join(s.cache.dir, sampleCatalogFile))
		s.check(err)
		aSecondLater := strings.Replace(string(s.sample(sampleCatalogFile)), "1767323045678", "1767323046678", 1)
		if want := jsonx.Indent(jsonx.Value(aSecondLater)); !bytes.Equal(got, want) {
			t.Errorf("wrote %s\nwant %s", got, want)
		}
	})
}

func TestCatalogReadsTheNodeToolsFile(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.check(privatefile.Write(filepath.Join(s.cache.dir, sampleCatalogFile), s.sample(sampleCatalogFile)))
		if cached, live := s.list(false, true), s.list(true, false); !reflect.DeepEqual(cached, live) {
			t.Errorf("the file has %+v\nDoubao has %+v", cached, live)
		}
	})
}

func TestCatalogIgnoresADamagedFile(t *testing.T) {
	for _, content := range []string{`{"updatedAt":`, `{"updatedAt":1767323045678,"models":[{"id":"work-auto"}]}`} {
		withMenuSite(t, func(_ *testing.T, s *menuSite) {
			s.check(privatefile.Write(filepath.Join(s.cache.dir, sampleCatalogFile), []byte(content)))
			s.list(false, false)
		})
	}
}

func TestCatalogFollowsTheClockAndTheLogin(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.list(false, false)
		s.check(os.RemoveAll(s.cache.dir))
		s.list(false, true)
		s.check(s.account.Save(doubaoaccount.Credential{Cookie: "sessionid=another"}))
		s.list(false, false)

		time.Sleep(s.cache.ttl)
		s.menu = []byte(`{"code":0,"data":{}}`)
		if _, err := s.ask(t.Context(), false); err == nil || providers.AsError(err).Code != "upstream_invalid_response" {
			t.Errorf("with an expired cache and an empty menu: %v", err)
		}
	})
}

func TestCatalogWithoutAConversationIsTheKnownTable(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.recent, s.menu = []byte(`{"status_code":0,"downlink_body":{}}`), nil
		if first := s.list(false, false)[0]; first.ID != "work-auto" || first.DisplayName != "Auto" {
			t.Errorf("got %+v", first)
		}
	})
}

func TestCatalogLookupIsSharedAndSurvivesAHangUp(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := s.ask(impatient, false); err == nil {
			t.Error("the first request outlived its context")
		}
		var requests sync.WaitGroup
		for range 20 {
			requests.Go(func() {
				if _, err := s.ask(t.Context(), false); err != nil {
					t.Error(err)
				}
			})
		}
		if requests.Wait(); s.lookups.Load() != 1 {
			t.Errorf("Doubao was asked %d times", s.lookups.Load())
		}
	})
}

func TestSelectionOf(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		models := s.list(false, false)
		pro, flash := models[2], models[4] // pro has low and medium only
		for effort, want := range map[string][2]int{
			"": {4, 5}, "none": {3, 3}, "minimal": {3, 3}, "low": {3, 3}, "medium": {4, 4}, "high": {4, 5}, "max": {4, 5},
		} {
			if got := selectionOf(&providers.Request{Model: pro, Effort: effort}); got != (completion.Model{Key: "5", Effort: want[0]}) {
				t.Errorf("pro at %q: %+v", effort, got)
			}
			if got := selectionOf(&providers.Request{Model: flash, Effort: effort}); got != (completion.Model{Key: "1946880770", ProviderID: "cis", Effort: want[1]}) {
				t.Errorf("flash at %q: %+v", effort, got)
			}
		}
	})
}
