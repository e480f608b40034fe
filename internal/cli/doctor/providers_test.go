package doctor

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// lister is a provider that only lists.
type lister struct {
	providers.Provider
	catalog providers.Catalog
	err     error
}

func (lister) Describe() providers.Description {
	return providers.Description{Name: "P", Off: providers.OffBut("it only lists")}
}

func (lister) Close() error { return nil }

func (l lister) Models(context.Context, providers.CatalogQuery) (providers.Catalog, error) {
	return l.catalog, l.err
}

func TestAModelListShowsItsShape(t *testing.T) {
	models := []providers.Model{{ID: "m"}}
	failure := &providers.Error{Code: "list_failed", Message: "P sent no list", Hint: "sign in again", UpstreamCode: "7", Shape: "rows=0\nversion=2"}
	for name, c := range map[string]struct {
		provider lister
		verdict  Verdict
		inReport string
	}{
		"failed":   {lister{err: failure}, Fault, "this run, failed model list, list_failed, 7\n  rows=0 version=2\n"},
		"fallback": {lister{catalog: providers.Catalog{Models: models, Warning: failure}}, Warning, "| warning | provider p | an older or built-in model list is in use | list_failed | 7 |"},
		"fetched":  {lister{catalog: providers.Catalog{Models: models, Shape: "rows=1"}}, OK, "this run, model list\n  rows=1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			factory := providers.NewFactory("p", func() struct{} { return struct{}{} },
				func(providers.Env, struct{}) (providers.Provider, error) { return c.provider, nil })
			factory.Implicit = true
			e := checkerOf(t, factory)
			report := Report{factories: []providers.Factory{factory}}
			report.Checks, report.shapes = e.checkProviders(t.Context())

			i := slices.IndexFunc(report.Checks, func(check Check) bool { return check.Verdict == c.verdict })
			if i < 0 || !strings.Contains(report.Markdown(), c.inReport) {
				t.Fatalf("the report is:\n%s", report.Markdown())
			}
			check := report.Checks[i]
			if c.verdict != OK && (check.Shape != "rows=0 version=2" || !strings.Contains(check.Message, "P sent no list") || !strings.HasPrefix(check.Fix, "sign in again")) {
				t.Errorf("the check is %+v", check)
			}
		})
	}
}

func checkerOf(t *testing.T, factory providers.Factory) *checker {
	t.Helper()
	env := map[string]string{"X_ADAPTER_DATA_DIR": t.TempDir()}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return env[name] }, Factories: []providers.Factory{factory}})
	if err != nil {
		t.Fatal(err)
	}
	set, err := (&catalog.Host{Log: slog.New(slog.DiscardHandler)}).Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = set.Close() })
	return &checker{cfg: cfg, set: set}
}
