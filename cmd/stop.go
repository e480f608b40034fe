package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
)

type stopResult struct {
	Status string `json:"status"`
	PID    int    `json:"pid,omitzero"`
}

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the gateway, once its running requests have ended",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cancelNote := a.noteIfSlow(time.Second, "Waiting for running requests to end…")
			defer cancelNote()
			stopped, pid, err := a.stop(cmd.Context())
			if err != nil {
				return err
			}
			result := stopResult{Status: "not_running"}
			sentence := "x-adapter is not running."
			if stopped {
				result = stopResult{Status: "stopped", PID: pid}
				sentence = "Stopped."
			}
			a.print(result, func(w io.Writer) { fmt.Fprintln(w, sentence) })
			return nil
		},
	}
}

func (a *app) stop(ctx context.Context) (stopped bool, pid int, err error) {
	cfg, err := a.loadPaths()
	if err != nil {
		return false, 0, err
	}
	installed := install.Find(cfg.RuntimeDir)
	unreachable := awaitGateway(ctx, cfg)
	if unreachable != nil && installed == nil { // a service manager needs no control socket
		return false, 0, unreachable
	}
	if installed != nil {
		if running, err := (control.Client{RuntimeDir: cfg.RuntimeDir}).Status(ctx); err == nil {
			pid = running.PID
		}
		stopped, err = installed.Active(ctx)
		if err == nil {
			err = installed.Stop(ctx)
		}
		if err != nil && !errors.Is(err, install.ErrNoManager) {
			return false, 0, err
		}
	}
	// A detached gateway can run beside a service that is installed but stopped.
	detachedPID, err := daemon.Stop(ctx, cfg)
	return stopped || detachedPID != 0, cmp.Or(detachedPID, pid), err
}
