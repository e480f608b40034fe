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
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/providers"
)

// borrow returns the settings in force, whose providers stay open until done is
// called. Once the shutdown has begun, it returns no providers.
func (p *process) borrow() (now settings, done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now = p.now; now.set == nil || p.alive.Err() != nil {
		now.set = nil
		return now, func() {}
	}
	now.commands.Add(1)
	return now, now.commands.Done
}

// Status implements control.Gateway.
func (p *process) Status() control.Daemon {
	now, done := p.borrow()
	defer done()
	cfg, address := now.cfg, p.server.address()
	status := control.Daemon{
		Version: version.Number, PID: os.Getpid(), Host: address.IP.String(), Port: address.Port, URL: p.server.url(),
		DataDir: cfg.DataDir, RuntimeDir: p.runtimeDir,
		SocketPath: control.SocketPath(p.runtimeDir), LockPath: daemon.LockPath(p.runtimeDir),
		LogPath: cfg.Log.File, StderrPath: cfg.StderrLog(),
		CacheDir: filepath.Join(cfg.DataDir, "cache"), StateDir: filepath.Join(cfg.DataDir, "state"),
		State: control.Refusing, StartedAt: p.began.UTC().Format(time.RFC3339), Config: p.configState(now),
	}
	status.Executable, _ = os.Executable() // left out if unknown
	if now.set != nil {
		status.State, status.Providers = control.Serving, now.set.Statuses()
	} else if p.alive.Err() != nil {
		status.State = control.Stopping
	}
	return status
}

// Shutdown implements control.Gateway.
func (p *process) Shutdown() { p.end(stopReason("control")) }

// Refresh implements control.Gateway.
func (p *process) Refresh(ctx context.Context, provider string) ([]catalog.Status, error) {
	now, done := p.borrow()
	defer done()
	switch {
	case now.set == nil && now.fault != nil:
		return nil, now.fault
	case now.set == nil:
		return nil, shuttingDown()
	case provider != "" && now.set.Entry(provider) == nil:
		return nil, &providers.Error{Code: "provider_not_found", Message: fmt.Sprintf("the running gateway has no provider %q", provider), Hint: "run: x-adapter reload"}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.alive, cancel)()
	return now.set.List(ctx, catalog.ListOptions{Provider: provider, Refresh: true, Complete: true}).Providers, nil
}
