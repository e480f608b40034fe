package pricelist

import (
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
)

func listWith(price string) string {
	return `{"other":{"models":{"x":{"name":"OTHER"}}},"vendor":{"models":{"m":{"cost":{"input":` + price + `}}}}}`
}

// site serves a list in memory, so that tests can run on fake time.
type site struct {
	delay time.Duration
	body  string
	calls atomic.Int32

	env providers.Env
	log bytes.Buffer
}

func newSite(t *testing.T) *site {
	s := &site{body: listWith("1")}
	s.env = providers.Env{ID: "p", DataDir: t.TempDir(), HTTP: &http.Client{Transport: s}, Log: slog.New(slog.NewTextHandler(&s.log, nil))}
	return s
}

func (s *site) RoundTrip(req *http.Request) (*http.Response, error) {
	s.calls.Add(1)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(s.body))
	_ = packer.Close()
	select {
	case <-time.After(s.delay):
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Encoding": {req.Header.Get("Accept-Encoding")}}, Body: io.NopCloser(&packed)}, nil
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}

func (s *site) open(t *testing.T, source Source) *List {
	source.Address = "http://127.0.0.1/api.json?token=SECRET"
	source.Vendor = "vendor"
	source.Header = http.Header{}
	list := New(s.env, source)
	t.Cleanup(list.Close)
	return list
}

func (s *site) files() []string {
	files, _ := filepath.Glob(filepath.Join(s.env.DataDir, "cache", "prices", "*"))
	return files
}

// outcome is what a catalog gets, and how long it waits for that.
type outcome struct {
	price   string
	pending bool
	waited  time.Duration
}

func wantOutcome(t *testing.T, list *List, query providers.CatalogQuery, want outcome) {
	t.Helper()
	start := time.Now()
	list.Update(query)
	models, pending := list.Models(t.Context(), query)
	got := outcome{pending: pending, waited: time.Since(start)}
	if model := models.Find("m"); model != nil {
		got.price = string(model.Cost.Input)
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	synctest.Wait()
}

var plain providers.CatalogQuery

func TestASlowListIsWaitedForOnceAndArrivesLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.delay = 40 * time.Second
		list := s.open(t, Source{})
		wantOutcome(t, list, plain, outcome{pending: true, waited: 2 * time.Second})
		wantOutcome(t, list, plain, outcome{pending: true})
		time.Sleep(time.Minute)
		wantOutcome(t, list, plain, outcome{price: "1"})

		s.body = listWith("2")
		time.Sleep(6 * time.Hour)
		wantOutcome(t, list, plain, outcome{price: "1", pending: true})
		time.Sleep(time.Minute)
		wantOutcome(t, list, plain, outcome{price: "2"})
	})
}

func TestADeadListIsLeftAloneForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.delay = time.Hour
		list := s.open(t, Source{Needed: true})
		wantOutcome(t, list, plain, outcome{pending: true, waited: 10 * time.Second})
		time.Sleep(29 * time.Minute)
		wantOutcome(t, list, plain, outcome{})
		if log := s.log.String(); !strings.Contains(log, "pricing_url") || strings.Contains(log, "SECRET") {
			t.Errorf("log: %s", log)
		}
		s.delay = time.Second
		time.Sleep(2 * time.Minute)
		wantOutcome(t, list, plain, outcome{price: "1", waited: time.Second})
	})
}

func TestOnlyTheVendorsPartIsSavedAndItServesTheNextProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.delay = time.Second
		wantOutcome(t, s.open(t, Source{}), providers.CatalogQuery{ReadOnly: true}, outcome{price: "1", waited: time.Second})
		if files := s.files(); files != nil {
			t.Fatalf("a read-only query wrote %q", files)
		}
		wantOutcome(t, s.open(t, Source{}), plain, outcome{price: "1", waited: time.Second})
		file := s.files()[0]
		if saved, err := os.ReadFile(file); err != nil || bytes.Contains(saved, []byte("OTHER")) || bytes.Contains(saved, []byte("SECRET")) {
			t.Errorf("saved %s, %v", saved, err)
		}
		wantOutcome(t, s.open(t, Source{}), plain, outcome{price: "1"})
		if s.open(t, Source{}).Held().Find("m") == nil {
			t.Error("the saved part is not held")
		}
		if calls := s.calls.Load(); calls != 2 {
			t.Errorf("%d downloads, want 2", calls)
		}

		s.body = "<html>"
		s.env.Transient = true
		time.Sleep(7 * time.Hour)
		wantOutcome(t, s.open(t, Source{}), plain, outcome{price: "1", waited: time.Second})

		s.body = listWith("2")
		if err := os.WriteFile(file, []byte("{"), 0o600); err != nil {
			t.Fatal(err)
		}
		wantOutcome(t, s.open(t, Source{}), plain, outcome{price: "2", waited: time.Second})
	})
}

func TestAFileOfVersion1IsReadIfItIsFromTheSameSource(t *testing.T) {
	for source, want := range map[string]bool{"6b41933bc49c856e8b8864ba85c9d21f4711475cd4d334afacc0d598bda1c5fa": true, "another": false} {
		s := newSite(t)
		text := `{"version":1,"state":{"source":"` + source + `","fetched":"2020-01-01T00:00:00Z","models":{"m":{"cost":{"input":1}}}}}`
		if err := privatefile.Write(filepath.Join(s.env.DataDir, "cache", "prices", "p.json"), []byte(text)); err != nil {
			t.Fatal(err)
		}
		if got := s.open(t, Source{}).Held().Find("m") != nil; got != want {
			t.Errorf("source %s: read = %t", source, got)
		}
	}
}

func TestReadVendor(t *testing.T) {
	for list, want := range map[string]string{
		"\uFEFF" + listWith("1"):                       "",
		`{"vendor":{"models":{"m":{"cost":"x"}}},"cut`: "",
		`{"vendor":{"models":{"m":{`:                   "not a whole list",
		`{"other":{}`:                                  "not a whole list",
		`[]`:                                           "not a whole list",
		``:                                             "not a whole list",
		`{"vendor":{"models":{}}}`:                     "lists no models",
		`{"vendors":{"models":{"m":{}}},"unrelated":1}`: `near matches: ["vendors"]`,
	} {
		models, err := readVendor(withoutBOM(strings.NewReader(list)), "vendor")
		if want == "" && models.Find("m") == nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: %v, %v; want %q", list, models, err, want)
		}
	}
}
