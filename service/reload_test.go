package service

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

// fixture is a process without sockets, for synctest's clock. Its provider type
// "test" opens only if its key file exists and the test has not blocked it.
type fixture struct {
	*process
	t     *testing.T
	dir   string
	files *manualWatcher

	opens   atomic.Int32
	blocked atomic.Bool
	dataDir atomic.Value // that of the last open
}

type testSettings struct {
	KeyFile string `setting:"key_file,path"`
}

type idleProvider struct{ providers.Provider }

func (idleProvider) Close() error { return nil }

func (idleProvider) Describe() providers.Description {
	return providers.Description{Name: "Test", Off: providers.OffBut("it does nothing")}
}

const declaration = "[providers.p]\ntype = 'test'\nkey_file = 'key'\n"

func newFixture(t *testing.T, toml string) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), files: &manualWatcher{changed: make(chan struct{})}}
	f.write("config.toml", toml)
	factory := providers.NewFactory("test", func() testSettings { return testSettings{} }, f.open)
	t.Setenv("HOME", f.dir)
	f.process = &process{
		metrics: metrics.New(),
		log:     slog.New(slog.DiscardHandler),
		sources: config.Sources{
			File: filepath.Join(f.dir, "config.toml"), Getenv: f.getenv, Factories: []providers.Factory{factory},
		},
	}
	f.alive, f.end = context.WithCancelCause(t.Context())
	cfg, err := f.locate(false)
	f.check(err)
	f.assemble(cfg)
	// Nothing can be made below a file, so no socket is opened.
	f.runtime = &runtimeDir{path: cfg.RuntimeDir}
	f.server, err = listen(make(pipeListener), "", http.NotFoundHandler(), f.log)
	f.check(err)
	t.Cleanup(func() {
		f.check(f.closeProviders())
		f.logFile.Close()
	})
	return f
}

func (f *fixture) open(env providers.Env, s testSettings) (providers.Provider, error) {
	f.opens.Add(1)
	f.dataDir.Store(env.DataDir)
	if f.blocked.Load() {
		return nil, os.ErrPermission
	}
	_, err := os.Stat(s.KeyFile)
	return idleProvider{}, err
}

func (f *fixture) getenv(name string) string {
	if name == "X_ADAPTER_RUNTIME_DIR" {
		return filepath.Join(f.dir, "config.toml", "runtime")
	}
	return ""
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.check(os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
}

func (f *fixture) startRefused() {
	if f.apply(requested) == nil {
		f.t.Fatal("the configuration was accepted")
	}
	f.background.Go(func() { f.watch(f.files) })
}

// manualWatcher reports a change when the test does.
type manualWatcher struct {
	changed chan struct{}
	refusal error
	// wakeUps counts the calls of Watch.
	wakeUps atomic.Int32
}

func (w *manualWatcher) Changed() <-chan struct{} { return w.changed }
func (w *manualWatcher) Close()                   {}

func (w *manualWatcher) Watch([]string) error {
	w.wakeUps.Add(1)
	return w.refusal
}

// wantAfter waits, and then checks the state and the number of opens so far.
func (f *fixture) wantAfter(wait time.Duration, state string, opens int32) {
	f.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	if got := string(f.Status().State); got != state || f.opens.Load() != opens {
		f.t.Errorf("%s after %d opens, want %s after %d", got, f.opens.Load(), state, opens)
	}
}

func TestABadStartReopensProvidersWhenANamedFileChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, declaration)
		f.startRefused()
		f.wantAfter(30*time.Second, string(control.Refusing), 1)
		f.write("key", "k")
		f.files.changed <- struct{}{}
		f.wantAfter(time.Second, string(control.Serving), 2)

		before := f.files.wakeUps.Load()
		f.wantAfter(10*time.Minute, string(control.Serving), 2)
		if got := f.files.wakeUps.Load() - before; got != 10 {
			t.Errorf("%d wake-ups in ten idle minutes", got)
		}
	})
}

func TestFilesArePolledWhenTheSystemRefusesAWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, declaration)
		f.files.refusal = syscall.EMFILE
		f.startRefused()
		f.wantAfter(5*time.Second, string(control.Refusing), 1)
		f.write("key", "k")
		f.wantAfter(2*time.Second, string(control.Serving), 2)
	})
}

func TestABadStartIsRetriedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, declaration)
		f.write("key", "k")
		f.blocked.Store(true)
		f.startRefused()
		f.wantAfter(3*time.Minute+time.Second, string(control.Refusing), 4)
		f.blocked.Store(false)
		f.wantAfter(time.Minute, string(control.Serving), 5)
	})
}

func TestANewDataDirWaitsForTheNextStart(t *testing.T) {
	f := newFixture(t, "data_dir = 'old'\n"+declaration)
	f.write("key", "k")
	f.check(f.apply(requested))
	before := f.Status()
	old := filepath.Join(f.dir, "old")

	f.write("config.toml", "data_dir = 'new'\ndefault_model = 'p-m'\n"+declaration)
	_, err := f.Reload()
	f.check(err)
	after := f.Status()
	if f.dataDir.Load() != old || after.DataDir != old || after.LogPath != before.LogPath || after.StateDir != before.StateDir {
		t.Errorf("the provider has %v, and the status is %+v", f.dataDir.Load(), after)
	}
	if cfg := f.settings().cfg; cfg.DefaultModel != "p-m" || cfg.VisibilityFile != filepath.Join(old, "config.json") {
		t.Errorf("the settings in force are %+v", cfg)
	}
	want := "data_dir says " + filepath.Join(f.dir, "new") + ", but the gateway uses " + old
	if pending := strings.Join(after.Config.Pending, "\n"); !strings.Contains(pending, want) {
		t.Errorf("pending = %q, want %q", pending, want)
	}

	f.write("config.toml", "data_dir = 'old'\n"+declaration)
	state, err := f.Reload()
	f.check(err)
	if pending := strings.Join(state.Pending, "\n"); strings.Contains(pending, "data_dir") {
		t.Errorf("pending = %q after the change was undone", pending)
	}
}
