package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/providers"
)

// borrowRunning is borrow, but returns no providers once the shutdown has begun.
func (p *process) borrowRunning() (now settings, done func()) {
	now, done = p.borrow()
	if p.alive.Err() != nil {
		now.set = nil
	}
	return now, done
}

// Status implements control.Gateway.
func (p *process) Status() control.Daemon {
	now, done := p.borrowRunning()
	defer done()
	cfg := now.cfg
	address := p.server.address()
	status := control.Daemon{
		Version: version.Number, PID: os.Getpid(), Host: address.IP.String(), Port: address.Port, URL: p.server.url(),
		DataDir: cfg.DataDir, RuntimeDir: p.initial.RuntimeDir,
		SocketPath: control.SocketPath(p.initial.RuntimeDir), LockPath: daemon.LockPath(p.initial.RuntimeDir),
		LogPath: cfg.Log.File, StderrPath: cfg.StderrLog(),
		CacheDir: filepath.Join(cfg.DataDir, "cache"), StateDir: filepath.Join(cfg.DataDir, "state"),
		State: control.Refusing, StartedAt: p.began.UTC().Format(time.RFC3339), Config: p.describe(now),
		LogError: p.logFile.Problem(), UsageError: p.metrics.Ledger.Problem(), Capture: p.recorder.State(),
	}
	status.Executable, _ = os.Executable() // left out if unknown
	if now.set != nil {
		status.State = control.Serving
		status.Providers = now.set.Statuses()
	} else if p.alive.Err() != nil {
		status.State = control.Stopping
	}
	return status
}

// Shutdown implements control.Gateway.
func (p *process) Shutdown() { p.end(stopReason("control")) }

// withProviders runs a command on the providers in force, under a context that the shutdown ends.
func withProviders[T any](ctx context.Context, p *process, command func(context.Context, *catalog.Set) (T, error)) (result T, err error) {
	now, done := p.borrowRunning()
	defer done()
	switch {
	case now.set == nil && now.problem != nil:
		return result, now.problem
	case now.set == nil:
		return result, shuttingDown()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(p.alive, cancel)
	defer stop()
	return command(ctx, now.set)
}

// Refresh implements control.Gateway.
func (p *process) Refresh(ctx context.Context, provider string) ([]catalog.Status, error) {
	return withProviders(ctx, p, func(ctx context.Context, set *catalog.Set) ([]catalog.Status, error) {
		if provider != "" && set.Entry(provider) == nil {
			return nil, &providers.Error{Code: "provider_not_found", Message: fmt.Sprintf("the running gateway has no provider %q", provider), Hint: "run: x-adapter reload"}
		}
		if err := set.ForgetAdjustments(provider); err != nil {
			return nil, err
		}
		return set.List(ctx, catalog.ListOptions{Provider: provider, Refresh: true, Complete: true}).Providers, nil
	})
}

// Providers implements control.Gateway.
func (p *process) Providers() (*jobs.Listing, error) {
	return withProviders(p.alive, p, func(_ context.Context, set *catalog.Set) (*jobs.Listing, error) {
		return jobs.List(set), nil
	})
}

// Operate implements control.Gateway.
func (p *process) Operate(ctx context.Context, req jobs.Request) (*jobs.Report, error) {
	return withProviders(ctx, p, func(ctx context.Context, set *catalog.Set) (*jobs.Report, error) {
		return p.keeper.Do(ctx, set, req)
	})
}

// Jobs implements control.Gateway.
func (p *process) Jobs(resume string) (*jobs.Agenda, error) {
	return withProviders(p.alive, p, func(_ context.Context, set *catalog.Set) (*jobs.Agenda, error) {
		return p.keeper.Agenda(set, resume)
	})
}

// NoteDiagnosis implements control.Gateway.
func (p *process) NoteDiagnosis(found catalog.Diagnosis) {
	now, done := p.borrowRunning()
	defer done()
	if now.set != nil {
		now.set.NoteDiagnosis(found)
	}
}

// Capture implements control.Gateway.
func (p *process) Capture(ctx context.Context, req control.CaptureRequest) (*control.Capturing, error) {
	if req.Stop {
		p.recorder.Stop()
	}
	if req.Discard {
		p.recorder.Discard()
	}
	if req.Millis != 0 {
		if err := p.recorder.Start(time.Duration(req.Millis) * time.Millisecond); err != nil {
			return nil, err
		}
	}
	p.recorder.Flush(ctx)
	state := &control.Capturing{Dir: p.recorder.Dir(), Error: p.recorder.Problem()}
	if running := p.recorder.State(); running != nil {
		state.Until = running.Until
	}
	return state, nil
}

// runJobs returns once the shutdown has interrupted the jobs that were running.
func (p *process) runJobs() {
	p.keeper.Run(p.alive, func() (*catalog.Set, func()) {
		now, done := p.borrowRunning()
		return now.set, done
	})
}
