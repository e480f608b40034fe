package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/providers"
)

const (
	startTimeout = 10 * time.Second
	// orphanAfter is how long the owner of the lock may lack a control socket.
	orphanAfter = 750 * time.Millisecond
)

// StartOptions says how to start a gateway.
type StartOptions struct {
	// Args follow __daemon__ on its command line.
	Args []string
	// RecoverOrphan ends a gateway that holds the lock but has lost its control socket.
	RecoverOrphan bool
	// Executable, Env and Dir are this process's own unless they are set.
	Executable string
	Env        []string
	Dir        string
	// KillSilent ends the new process if it does not answer in time.
	KillSilent bool
}

// Start runs this program as a detached gateway, unless one is running, and waits until it answers.
func Start(ctx context.Context, cfg *config.Config, options StartOptions) (running *control.Daemon, started bool, err error) {
	if err := PrivateDirs(cfg.DataDir, cfg.RuntimeDir, cfg.LogDir()); err != nil {
		return nil, false, err
	}
	// One start at a time, so that all but the first find a gateway that answers.
	unlock, err := filelock.Dir(ctx, cfg.RuntimeDir)
	if err != nil {
		return nil, false, err
	}
	defer unlock()

	running, err = findOrClear(ctx, cfg, options.RecoverOrphan)
	if running != nil || err != nil {
		return running, false, err
	}
	running, err = spawn(ctx, cfg, options)
	return running, err == nil, err
}

// findOrClear returns the gateway that is running, or nil once the way is free for a new one.
func findOrClear(ctx context.Context, cfg *config.Config, recoverOrphan bool) (*control.Daemon, error) {
	began := time.Now()
	for lastHeard := began; ctx.Err() == nil; time.Sleep(pollEvery) {
		running, statusErr := control.Client{RuntimeDir: cfg.RuntimeDir}.Status(ctx)
		if statusErr == nil {
			if running.State != control.Stopping {
				return running, nil
			}
			lastHeard = time.Now()
		}
		current, err := currentOwner(cfg.RuntimeDir)
		switch {
		case err != nil || !current.alive:
			return nil, err
		case time.Since(began) > cfg.StopTimeout():
			return nil, held(current.pid)
		case time.Since(lastHeard) < orphanAfter:
			continue // it is starting, or stopping
		case recoverOrphan && errors.Is(statusErr, control.ErrNotRunning):
			return nil, terminate(ctx, cfg, current)
		default:
			return nil, held(current.pid)
		}
	}
	return nil, ctx.Err()
}

func spawn(ctx context.Context, cfg *config.Config, options StartOptions) (*control.Daemon, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	output, err := os.OpenFile(cfg.StderrLog(), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	before, err := output.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(cmp.Or(options.Executable, executable), append([]string{"__daemon__"}, options.Args...)...)
	cmd.Env, cmd.Dir = options.Env, options.Dir
	cmd.Stderr, cmd.SysProcAttr = output, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	waiting, exited := context.WithCancel(ctx)
	defer exited()
	go func() {
		_ = cmd.Wait() // its stderr says more than its exit status
		exited()
	}()

	running, err := Await(waiting, cfg.RuntimeDir)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		said, _ := io.ReadAll(io.NewSectionReader(output, before, 2048)) // the error stands without it
		return nil, &providers.Error{
			Code: "daemon_exited", Message: "the gateway exited at once",
			Detail: strings.TrimPrefix(strings.TrimSpace(string(said)), "x-adapter: "),
		}
	}
	if err != nil && options.KillSilent {
		_ = cmd.Process.Kill() // fails only if it has gone
	}
	return running, err
}

// Await waits until a gateway that has been started answers on its control socket.
func Await(ctx context.Context, runtimeDir string) (running *control.Daemon, err error) {
	answers := func() bool {
		running, err = control.Client{RuntimeDir: runtimeDir}.Status(ctx)
		return err == nil && running.State != control.Stopping
	}
	if !await(ctx, startTimeout, answers) {
		return nil, &providers.Error{
			Code: "daemon_startup_timeout", Message: "the gateway did not answer within " + startTimeout.String(), Hint: "see: x-adapter logs",
		}
	}
	return running, nil
}
