package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/internal/version"
)

func (a *app) startCommand() *cobra.Command {
	var keepOrphan bool
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start the gateway in the background, or its service if that is installed",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			keepOrphanByVariable, _ := config.Switch(os.Getenv("X_ADAPTER_NO_ORPHAN_RECOVERY"))
			recoverOrphan := !keepOrphan && !keepOrphanByVariable
			running, started, err := a.start(cmd.Context(), recoverOrphan)
			if err != nil {
				return err
			}
			if a.port != 0 && a.port != running.Port {
				fmt.Fprintf(os.Stderr, "warning: the gateway is on port %d, not %d\n", running.Port, a.port)
			}
			result := struct {
				Status string          `json:"status"`
				Daemon *control.Daemon `json:"daemon"`
				PID    int             `json:"pid,omitzero"`
			}{Status: "already_running", Daemon: running}
			lead := "Already running"
			if started {
				result.Status = "started"
				result.PID = running.PID
				lead = "Started"
			}
			a.print(result, func(w io.Writer) { describeDaemon(w, lead, running) })
			return nil
		},
	}
	a.addPortFlag(cmd)
	cmd.Flags().BoolVar(&keepOrphan, "no-orphan-recovery", false, "fail rather than end a gateway that has lost its control socket")
	return cmd
}

func (a *app) start(ctx context.Context, recoverOrphan bool) (running *control.Daemon, started bool, err error) {
	cfg, err := a.loadPaths()
	if err != nil {
		return nil, false, err
	}
	if err := awaitGateway(ctx, cfg); err != nil {
		return nil, false, err
	}
	if running, err := (control.Client{RuntimeDir: cfg.RuntimeDir}).Status(ctx); err == nil && running.State != control.Stopping {
		return running, false, nil
	}
	if installed := install.Find(cfg.RuntimeDir); installed != nil {
		err := installed.Start(ctx)
		if err == nil {
			running, err := installed.Await(ctx, cfg.RuntimeDir)
			return running, err == nil, err
		}
		if !errors.Is(err, install.ErrNoManager) {
			return nil, false, err
		}
	}

	// The user can fix an error now, which is better than a gateway that answers 503.
	if _, err := a.openProviders(); err != nil {
		return nil, false, err
	}
	if warning := cfg.BlankFileWarning(); warning != "" {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	options := daemon.StartOptions{RecoverOrphan: recoverOrphan}
	if a.configFile != "" {
		options.Args = append(options.Args, "--config", cfg.File)
	}
	if a.port != 0 {
		options.Args = append(options.Args, "--port", strconv.Itoa(a.port))
	}
	return daemon.Start(ctx, cfg, options)
}

// capabilitiesCommand lets a program that shares the gateway check that it can start one without ending another.
func (a *app) capabilitiesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "capabilities",
		Short: "Print what programs that start the gateway can rely on",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.json = true
			a.print(struct {
				Version  string `json:"version"`
				Variable bool   `json:"noOrphanRecovery"`
				Flag     bool   `json:"startNoOrphanRecoveryFlag"`
			}{Version: version.Number, Variable: true, Flag: true}, nil)
		},
	}
}
