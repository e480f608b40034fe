// Package conformance tests the three client protocols from outside: over loopback
// sockets, with the official SDKs reading the replies.
package conformance

import (
	"context"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/xadapter/x-adapter/gateway"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/internal/statuspage"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/openai"
)

const (
	upstreamKey = "sk-conformance"
	model       = "mock-" + openaisim.Model
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a running gateway.
type rig struct {
	*httptest.Server
	// readSize, unless it is zero, bounds each read of the upstream's reply. A socket
	// joins small writes, so only the reading side can split bytes for certain.
	readSize atomic.Int64
}

// start wires a gateway as package service does.
func (g *rig) start(t *testing.T, settings string, factories ...providers.Factory) *rig {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "config.toml"), []byte(settings), 0o600))
	environment := map[string]string{"X_ADAPTER_DATA_DIR": dir}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return environment[name] }, Factories: factories})
	check(t, err)

	log, counters := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})), metrics.New()
	host := &catalog.Host{Log: log, Observer: counters}
	set, err := host.Open(cfg)
	check(t, err)
	page := statuspage.New(jobs.New(jobs.Options{DataDir: cfg.DataDir, Log: log}), func() control.ConfigState { return control.ConfigState{} })
	handler := gateway.New(log, counters, page)
	handler.Use(set)
	g.Server = httptest.NewServer(handler)
	t.Cleanup(func() {
		g.Close()
		check(t, set.Close())
		check(t, host.Close())
	})
	return g
}

// before starts a gateway in front of an OpenAI-compatible upstream. settings join the provider's table.
func before(t *testing.T, upstream http.Handler, settings string) *rig {
	t.Helper()
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)

	g, factory := &rig{}, openai.Factory()
	open := factory.Open
	factory.Open = func(env providers.Env, settings any) (providers.Provider, error) {
		client := *env.HTTP
		client.Transport = splitter{client.Transport, &g.readSize}
		env.HTTP = &client
		return open(env, settings)
	}
	const table = "[providers.mock]\ntype = 'openai'\nbase_url = '%s/v1'\napi_key = %q\n%s"
	return g.start(t, fmt.Sprintf(table, server.URL, upstreamKey, settings), factory)
}

type splitter struct {
	next http.RoundTripper
	size *atomic.Int64
}

func (s splitter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.next.RoundTrip(req)
	if size := int(s.size.Load()); err == nil && size > 0 {
		resp.Body = shortReads{resp.Body, size}
	}
	return resp, err
}

type shortReads struct {
	io.ReadCloser
	size int
}

func (r shortReads) Read(p []byte) (int, error) { return r.ReadCloser.Read(p[:min(len(p), r.size)]) }

// scripted is a provider whose one model, "<id>-model", replies with the stored events.
type scripted struct {
	events atomic.Pointer[[]providers.Event]
	asked  atomic.Pointer[providers.Request]
}

func (s *scripted) factory(id string) providers.Factory {
	factory := providers.NewFactory(id, func() struct{} { return struct{}{} },
		func(providers.Env, struct{}) (providers.Provider, error) { return s, nil })
	factory.Implicit = true
	return factory
}

func (*scripted) Describe() providers.Description {
	return providers.Description{Name: "Scripted", Off: providers.OffBut("it is a script")}
}

func (*scripted) Close() error { return nil }

func (*scripted) Models(context.Context, providers.CatalogQuery) (providers.Catalog, error) {
	return providers.Catalog{Models: []providers.Model{{ID: "model"}}}, nil
}

func (s *scripted) Stream(_ context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		s.asked.Store(req)
		for _, event := range *s.events.Load() {
			if !yield(event, nil) {
				return
			}
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must(t *testing.T, holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Fatalf("%.3000s", fmt.Sprintf(format, args...))
	}
}
