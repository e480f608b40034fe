package jobs_test

import (
	"context"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

// theirWords stands for what an upstream writes, which no log or file may hold.
const theirWords = "the upstream's own words"

func failure(kind providers.ErrorKind) error {
	return &providers.Error{Kind: kind, Code: "fake_" + string(kind), Message: "it failed", Detail: theirWords}
}

// fixture is a gateway's jobs with fake providers. Its clock starts at midnight UTC.
type fixture struct {
	t     *testing.T
	dir   string
	slept atomic.Int64

	host    *catalog.Host
	keeper  *jobs.Keeper
	stopRun func()

	mu        sync.Mutex
	set       *catalog.Set
	users     *sync.WaitGroup
	calls     []string // as "provider key method"
	answer    func(ctx context.Context, call string) error
	remaining *float64
	logged    strings.Builder
}

// run gives test a running scheduler. Its provider p has the key a, and the jobs that are named.
func run(t *testing.T, jobs string, test func(*fixture)) {
	t.Setenv("HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		w := &fixture{t: t, dir: t.TempDir(), answer: func(context.Context, string) error { return nil }}
		w.configure(declare("p", jobs))
		w.start()
		defer func() { w.stop() }()
		test(w)
		stored, _ := os.ReadFile(w.path("jobs.json"))
		claims, _ := os.ReadFile(w.path("claims.json"))
		if all := w.log() + string(stored) + string(claims); strings.Contains(all, theirWords) {
			t.Errorf("an upstream's words were kept:\n%s", all)
		}
	})
}

func declare(id, lines string) string {
	for _, job := range []string{"quota", "catalog", "probe", "checkin"} {
		if !strings.Contains(lines, "jobs."+job) {
			lines += "\njobs." + job + " = 'off'"
		}
	}
	return "[providers." + id + "]\ntype = 'fake'\n" + strings.ReplaceAll(lines, ";", "\n") + "\n"
}

func (w *fixture) path(name string) string { return filepath.Join(w.dir, "state", name) }

func (w *fixture) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *fixture) configure(text string) {
	w.must(os.WriteFile(filepath.Join(w.dir, "config.toml"), []byte("data_dir = '.'\n"+text), 0o600))
}

func (w *fixture) newKeeper() *jobs.Keeper {
	now := func() time.Time { return time.Now().Add(time.Duration(w.slept.Load())) }
	return jobs.New(jobs.Options{DataDir: w.dir, Log: w.host.Log, Now: now})
}

func (w *fixture) start() {
	w.host = &catalog.Host{Log: slog.New(slog.NewTextHandler(w, nil))}
	w.keeper = w.newKeeper()
	w.reload()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		w.keeper.Run(ctx, func() (*catalog.Set, func()) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.users.Add(1)
			return w.set, w.users.Done
		})
	})
	w.stopRun = func() { cancel(); running.Wait() }
	synctest.Wait()
}

func (w *fixture) stop() {
	w.stopRun()
	w.users.Wait()
	w.must(w.set.Close())
	w.set = nil
}

func (w *fixture) reload() {
	type settings struct {
		Keys []string `setting:"keys"`
	}
	open := func(env providers.Env, s settings) (providers.Provider, error) {
		if s.Keys == nil {
			s.Keys = []string{"a"}
		}
		return &fake{fixture: w, id: env.ID, keys: s.Keys}, nil
	}
	defaults := func() settings { return settings{} }
	account := providers.NewFactory("account", defaults, open)
	account.Implicit = true
	cfg, err := config.Load(config.Sources{
		File: filepath.Join(w.dir, "config.toml"), Getenv: func(string) string { return "" },
		Factories: []providers.Factory{account, providers.NewFactory("fake", defaults, open)},
	})
	w.must(err)
	set, err := w.host.Open(cfg)
	w.must(err)
	w.mu.Lock()
	old, users := w.set, w.users
	w.set, w.users = set, &sync.WaitGroup{}
	w.mu.Unlock()
	if w.keeper.Wake(); old != nil {
		go func() { users.Wait(); _ = old.Close() }()
	}
}

func (w *fixture) pass(d time.Duration) { time.Sleep(d); synctest.Wait() }

// sleep moves the wall clock and no timer, as a laptop's sleep does.
func (w *fixture) sleep(d time.Duration) { w.slept.Add(int64(d)) }

func (w *fixture) on(answer func(ctx context.Context, call string) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = answer
}

// fail answers err to the calls that hold part.
func (w *fixture) fail(part string, err error) {
	w.on(func(_ context.Context, call string) error {
		if strings.Contains(call, part) {
			return err
		}
		return nil
	})
}

// want checks the calls since the last check, in any order.
func (w *fixture) want(calls ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	slices.Sort(calls)
	if slices.Sort(w.calls); !slices.Equal(w.calls, calls) {
		w.t.Errorf("calls = %q, want %q", w.calls, calls)
	}
	w.calls = nil
}

func (w *fixture) do(req jobs.Request) jobs.Result {
	w.t.Helper()
	req.Provider = "p"
	report, err := w.keeper.Do(w.t.Context(), w.set, req)
	w.must(err)
	return report.Keys[0]
}

func (w *fixture) job() jobs.JobStatus { return w.keeper.Jobs(w.set)[0] }

func (w *fixture) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.Write(line)
}

func (w *fixture) log() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.String()
}

// fake has every capability.
type fake struct {
	*fixture
	id     string
	keys   []string
	closed atomic.Bool
}

func (f *fake) call(ctx context.Context, key int, method string) error {
	call := f.id + " " + f.keys[key] + " " + method
	f.mu.Lock()
	f.calls = append(f.calls, call)
	answer := f.answer
	f.mu.Unlock()
	err := answer(ctx, call)
	if f.closed.Load() {
		f.t.Errorf("the provider was closed during %q", call)
	}
	return err
}

func (f *fake) Describe() providers.Description {
	return providers.Description{Name: f.id, Keys: f.keys}
}

func (f *fake) Close() error { f.closed.Store(true); return nil }

func (f *fake) Models(ctx context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	return providers.Catalog{Models: []providers.Model{{ID: "m"}}, ValidFor: 24 * time.Hour}, f.call(ctx, query.Key, "models")
}

func (f *fake) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		yield(providers.Event{Kind: providers.Finish}, f.call(ctx, req.Key, "stream"))
	}
}

func (f *fake) Validate(ctx context.Context, key int) error { return f.call(ctx, key, "validate") }

func (f *fake) Quota(ctx context.Context, key int) (providers.Quota, error) {
	err := f.call(ctx, key, "quota")
	f.mu.Lock()
	defer f.mu.Unlock()
	return providers.Quota{Remaining: f.remaining}, err
}

func (f *fake) CheckIn(ctx context.Context, key int) (providers.Reward, error) {
	return providers.Reward{Detail: theirWords}, f.call(ctx, key, "checkin")
}

func (f *fake) Tasks(ctx context.Context, key int) ([]providers.Task, error) {
	return []providers.Task{{ID: "x", Kind: "daily", Title: theirWords}, {ID: "y", Kind: "activity"}}, f.call(ctx, key, "tasks")
}

func (f *fake) ClaimTask(ctx context.Context, key int, task providers.Task) (providers.Reward, error) {
	return providers.Reward{Detail: theirWords}, f.call(ctx, key, "claim "+task.ID)
}

func (f *fake) TaskStatus(ctx context.Context, key int, id string) (providers.TaskStatus, error) {
	return providers.TaskStatus{}, f.call(ctx, key, "status "+id)
}
