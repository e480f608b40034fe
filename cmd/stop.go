package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
			if a.forPerson() {
				defer time.AfterFunc(time.Second, func() { fmt.Fprintln(os.Stderr, "Waiting for running requests to end…") }).Stop()
			}
			stopped, pid, err := a.stop(cmd.Context())
			if err != nil {
				return err
			}
			result, sentence := stopResult{Status: "not_running"}, "x-adapter is not running."
			if stopped {
				result, sentence = stopResult{"stopped", pid}, "Stopped."
			}
			a.print(result, func(w io.Writer) { fmt.Fprintln(w, sentence) })
			return nil
		},
	}
}

func (a *app) stop(ctx context.Context) (stopped bool, pid int, err error) {
	cfg, err := a.whereabouts()
	if err != nil {
		return false, 0, err
	}
	if installed := install.Find(cfg.RuntimeDir); installed != nil {
		if running, err := (control.Client{RuntimeDir: cfg.RuntimeDir}).Status(ctx); err == nil {
			pid = running.PID
		}
		if stopped, err = installed.Active(ctx); err == nil {
			err = installed.Stop(ctx)
		}
		if err != nil && !errors.Is(err, install.ErrNoManager) {
			return false, 0, err
		}
	}
	detached, err := daemon.Stop(ctx, cfg) // one can run beside a service that is installed but stopped
	return stopped || detached != 0, cmp.Or(detached, pid), err
}
