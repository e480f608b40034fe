package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

var errDown = &providers.Error{Kind: providers.KindServer, Code: "down", Message: "the list is down"}

// fixture is a host with one provider, "p", whose upstream takes a second to list its models.
type fixture struct {
	t    *testing.T
	dir  string
	host *catalog.Host
	set  *catalog.Set

	mu       sync.Mutex
	upstream upstream
	fetches  int
}

type upstream struct {
	// models are IDs with spaces between them. Without any, the list fails.
	models string
	login  string
}

type testSettings struct {
	URL     string        `setting:"url"`
	Keys    []string      `setting:"keys" catalog:"ignore"`
	Timeout time.Duration `setting:"timeout" catalog:"ignore"`

	ValidFor  time.Duration `setting:"valid_for"`
	Cacheable bool          `setting:"cacheable"`
	Fallback  bool          `setting:"fallback"`
	Broken    bool          `setting:"broken"`
}

func withFixture(t *testing.T, settings string, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, dir: t.TempDir(), upstream: upstream{models: "a", login: "me"}}
		f.restart(settings)
		defer func() { f.check(f.set.Close()) }()
		test(t, f)
	})
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// restart keeps the files only.
func (f *fixture) restart(settings string) {
	f.host = &catalog.Host{Log: slog.New(slog.DiscardHandler)}
	f.check(f.reload(settings))
}

func (f *fixture) reload(settings string) error {
	factory := providers.NewFactory("test", func() testSettings { return testSettings{} },
		func(_ providers.Env, s testSettings) (providers.Provider, error) {
			plain := plainProvider{fixture: f, settings: s}
			if s.Broken {
				return nil, errors.New("it is broken")
			}
			if s.Cacheable {
				return cacheableProvider{plain}, nil
			}
			return plain, nil
		})
	f.check(os.WriteFile(filepath.Join(f.dir, "config.toml"), []byte("[providers.p]\ntype = 'test'\n"+settings), 0o600))
	env := map[string]string{"X_ADAPTER_DATA_DIR": f.dir}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return env[name] }, Factories: []providers.Factory{factory}})
	f.check(err)
	set, err := f.host.Open(cfg)
	if err != nil {
		return err
	}
	if f.set != nil {
		f.check(f.set.Close())
	}
	f.set = set
	return nil
}

func (f *fixture) serve(next upstream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.upstream = next
}

func (f *fixture) takeFetches() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	fetches := f.fetches
	f.fetches = 0
	return fetches
}

// wantList checks a listing, and how many fetches there were since the last check.
func (f *fixture) wantList(options catalog.ListOptions, models string, fetches int) {
	f.t.Helper()
	var ids []string
	for _, route := range f.set.List(f.t.Context(), options).Routes {
		ids = append(ids, route.Model.ID)
	}
	if got, asked := strings.Join(ids, " "), f.takeFetches(); got != models || asked != fetches {
		f.t.Errorf("listed %q after %d fetches, want %q after %d", got, asked, models, fetches)
	}
}

func (f *fixture) want(models string, fetches int) {
	f.t.Helper()
	f.wantList(catalog.ListOptions{}, models, fetches)
}

func (f *fixture) wantFiles(names string) {
	f.t.Helper()
	files, _ := os.ReadDir(filepath.Join(f.dir, "lists"))
	var got []string
	for _, file := range files {
		got = append(got, file.Name())
	}
	if strings.Join(got, " ") != names {
		f.t.Errorf("the files are %q, want %q", got, names)
	}
}

// plainProvider uses only the contract of 0.2.0.
type plainProvider struct {
	providers.Provider
	fixture  *fixture
	settings testSettings
}

func (plainProvider) Close() error { return nil }

func (p plainProvider) Describe() providers.Description {
	return providers.Description{Name: "P", Off: providers.OffBut("it only lists"), Keys: p.settings.Keys}
}

func (p plainProvider) Models(ctx context.Context, _ providers.CatalogQuery) (providers.Catalog, error) {
	p.fixture.mu.Lock()
	p.fixture.fetches++
	ids := p.fixture.upstream.models
	p.fixture.mu.Unlock()
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return providers.Catalog{}, ctx.Err()
	}
	if ids == "" && p.settings.Fallback {
		return providers.Catalog{Models: modelsOf("built-in"), Warning: errDown}, nil
	}
	if ids == "" {
		return providers.Catalog{}, errDown
	}
	encoded := fmt.Appendf(nil, "%s|%s", time.Now().Format(time.RFC3339Nano), ids)
	return providers.Catalog{Models: modelsOf(ids), ValidFor: p.settings.ValidFor, Encoded: encoded}, nil
}

type cacheableProvider struct{ plainProvider }

func (p cacheableProvider) CachePolicy(string) providers.CachePolicy {
	p.fixture.mu.Lock()
	defer p.fixture.mu.Unlock()
	return providers.CachePolicy{
		Dir: filepath.Join(p.fixture.dir, "lists"), Identity: p.fixture.upstream.login, TTL: time.Minute, Fallback: p.settings.Fallback,
		Ambiguous: p.fixture.upstream.login == "anonymous",
		Decode: func(encoded []byte) ([]providers.Model, time.Time) {
			stamp, ids, _ := strings.Cut(string(encoded), "|")
			fetched, _ := time.Parse(time.RFC3339Nano, stamp)
			return modelsOf(ids), fetched
		},
	}
}

func modelsOf(ids string) (models []providers.Model) {
	for id := range strings.FieldsSeq(ids) {
		models = append(models, providers.Model{ID: id})
	}
	return models
}
