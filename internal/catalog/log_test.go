package catalog_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/providers"
)

// lister is a provider that only lists, and is asked on every request.
type lister struct {
	providers.Provider
	catalog providers.Catalog
	err     error
}

func (*lister) Describe() providers.Description {
	return providers.Description{Name: "P", Realms: []string{"cn"}, Off: providers.OffBut("it only lists")}
}

func (*lister) Close() error { return nil }

func (l *lister) Models(context.Context, providers.CatalogQuery) (providers.Catalog, error) {
	return l.catalog, l.err
}

func open(t *testing.T, host *catalog.Host, provider *lister) *catalog.Set {
	t.Helper()
	factory := providers.NewFactory("p", func() struct{} { return struct{}{} },
		func(providers.Env, struct{}) (providers.Provider, error) { return provider, nil })
	factory.Implicit = true
	env := map[string]string{"X_ADAPTER_DATA_DIR": t.TempDir()}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return env[name] }, Factories: []providers.Factory{factory}})
	if err != nil {
		t.Fatal(err)
	}
	set, err := host.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = set.Close() })
	return set
}

func TestAFetchIsLoggedWhenItDiffersFromTheLast(t *testing.T) {
	models := []providers.Model{{ID: "m"}}
	fetched := func(shape string) lister { return lister{catalog: providers.Catalog{Models: models, Shape: shape}} }
	failure := &providers.Error{Code: "refused", Message: "no list", Detail: "PRIVATE", UpstreamCode: "7", Shape: "rows=0\n"}
	const failed = `provider=p realm=cn error_cause_code=refused error="no list" upstream_error_code=7 shape="rows=0"`

	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		provider := &lister{}
		set := open(t, &catalog.Host{Log: slog.New(logfile.NewHandler(&log))}, provider)
		for i, step := range []struct {
			after  time.Duration
			answer lister
			want   string
		}{
			{0, fetched(""), ""},
			{0, fetched("rows=1"), `INFO  catalog.fetched provider=p realm=cn shape="rows=1"`},
			{0, lister{catalog: providers.Catalog{Models: models, FromCache: true}}, ""},
			{2 * time.Hour, fetched("rows=1"), ""},
			{0, fetched("rows=2"), `INFO  catalog.fetched provider=p realm=cn shape="rows=2"`},
			{0, lister{err: failure}, "WARN  catalog.fetch_failed " + failed},
			{59 * time.Minute, lister{err: failure}, ""},
			{time.Minute, lister{err: failure}, "WARN  catalog.fetch_failed " + failed},
			{0, lister{catalog: providers.Catalog{Models: models, FromCache: true, Warning: failure}}, "WARN  catalog.fallback_used " + failed},
			{0, fetched("rows=2"), `INFO  catalog.fetched provider=p realm=cn shape="rows=2"`},
		} {
			time.Sleep(step.after)
			*provider = step.answer
			log.Reset()
			for range 3 {
				set.List(t.Context(), catalog.ListOptions{})
			}
			var got []string
			for line := range strings.Lines(log.String()) {
				got = append(got, logfile.Readable([]byte(line), time.UTC)[len(time.DateTime)+1:])
			}
			if strings.Join(got, "\n") != step.want {
				t.Errorf("step %d logged %q, want %q", i, got, step.want)
			}
		}
	})
}

func TestACommandDoesNotLogTheFailureThatItPrints(t *testing.T) {
	var log strings.Builder
	host := &catalog.Host{Log: slog.New(logfile.NewHandler(&log)), Transient: true}
	listing := open(t, host, &lister{err: &providers.Error{Code: "refused"}}).List(t.Context(), catalog.ListOptions{})
	if listing.Providers[0].LastError == nil || log.Len() > 0 {
		t.Errorf("got %+v, and the log %s", listing.Providers, &log)
	}
}
