package daemon

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/providers"
)

const (
	pollEvery = 5 * time.Millisecond
	// nodeGrace is enough for the Node tool, which drains nothing.
	nodeGrace = time.Second
	killWait  = time.Second
)

// Stop ends the gateway of cfg's runtime directory, and waits until it has gone.
// It returns the process ID, or zero if none was running.
func Stop(ctx context.Context, cfg *config.Config) (pid int, err error) {
	current, err := currentOwner(cfg.RuntimeDir)
	if err != nil {
		return 0, err
	}
	client := control.Client{RuntimeDir: cfg.RuntimeDir}
	pid, err = client.Shutdown(ctx)
	switch {
	case err != nil && !current.alive:
		return 0, ctx.Err()
	case err != nil:
		return current.pid, terminate(ctx, cfg, current)
	}

	patience := cfg.StopTimeout()
	if current.node {
		patience = 5 * time.Second
	}
	gone := func() bool {
		if current.alive {
			return hasGone(cfg.RuntimeDir, current)
		}
		_, err := client.Status(ctx) // it answered, but its lock is not one that we can read
		return err != nil
	}
	if await(ctx, patience, gone) {
		return pid, nil
	}
	return pid, signalUntilGone(ctx, cfg.RuntimeDir, current, nodeGrace)
}

// terminate ends a gateway that cannot be asked to.
func terminate(ctx context.Context, cfg *config.Config, current owner) error {
	grace := cfg.StopTimeout()
	if current.node {
		grace = nodeGrace
	}
	return signalUntilGone(ctx, cfg.RuntimeDir, current, grace)
}

func signalUntilGone(ctx context.Context, runtimeDir string, current owner, grace time.Duration) error {
	if current.pid == 0 {
		return &providers.Error{
			Code: "daemon_lock_owner_unverified", Message: "the process that holds " + LockPath(runtimeDir) + " cannot be identified from here",
			Hint: "stop it where it was started",
		}
	}
	gone := func() bool { return hasGone(runtimeDir, current) }
	for _, step := range []struct {
		signal syscall.Signal
		wait   time.Duration
	}{{syscall.SIGTERM, 0}, {syscall.SIGCONT, grace}, {syscall.SIGKILL, killWait}} { // a frozen process cannot act on SIGTERM
		if err := ctx.Err(); err != nil || gone() { // so the identity is checked before each signal
			return err
		}
		_ = syscall.Kill(current.pid, step.signal) // whether it worked shows in the lock
		if await(ctx, step.wait, gone) {
			return nil
		}
	}
	return &providers.Error{Code: "daemon_stop_timeout", Message: fmt.Sprintf("the gateway with pid %d did not stop", current.pid), Hint: "check that it is yours to stop"}
}

func hasGone(runtimeDir string, earlier owner) bool {
	now, err := currentOwner(runtimeDir)
	return err == nil && now != earlier
}

// await polls until done is true, and reports whether that came in time.
func await(ctx context.Context, limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(pollEvery) {
		if ctx.Err() != nil || !time.Now().Before(deadline) {
			return false
		}
	}
	return true
}
