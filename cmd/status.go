package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/providers"
)

type statusResult struct {
	Running bool            `json:"running"`
	Healthy bool            `json:"healthy"`
	Daemon  *control.Daemon `json:"daemon"`
	Service *serviceStatus  `json:"service,omitzero"`
	// Error is set for a gateway that answers only on its port.
	Error *catalog.Problem `json:"error,omitzero"`
}

type serviceStatus struct {
	Kind string `json:"kind"`
	Path string `json:"path"`
	// Active and Running are nil when the service manager cannot be asked. An active service may have no process.
	Active  *bool `json:"active"`
	Running *bool `json:"running"`
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show whether the gateway runs, and the state of its providers",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.loadPaths()
			if err != nil {
				return err
			}
			unreachable := awaitGateway(cmd.Context(), cfg)
			result := statusOf(cmd.Context(), cfg.RuntimeDir)
			if unreachable != nil && !result.Running {
				problem := providers.AsError(unreachable)
				result.Running = true
				result.Error = &catalog.Problem{Code: problem.Code, Message: problem.Explain()}
			}
			a.print(result, func(w io.Writer) {
				result.describe(w)
				if !result.Running {
					a.describeStoredStates(w)
				}
			})
			return nil
		},
	}
}

// describeStoredStates is for a gateway that is not running. It leaves an invalid configuration to `start` and `doctor`.
func (a *app) describeStoredStates(w io.Writer) {
	cfg, err := a.loadConfig()
	if err != nil {
		return
	}
	host := catalog.Host{Log: slog.New(slog.DiscardHandler), Transient: true, ReadOnly: true}
	defer host.Close()
	set, err := host.Open(cfg)
	if err != nil {
		return
	}
	defer set.Close()
	fmt.Fprintln(w)
	describeStates(w, set.Statuses())
}

func statusOf(ctx context.Context, runtimeDir string) (result statusResult) {
	running, err := control.Client{RuntimeDir: runtimeDir}.Status(ctx)
	if err == nil {
		result = statusResult{Running: true, Healthy: running.Healthy(), Daemon: running}
	} else {
		result.Running = daemon.Owned(runtimeDir)
	}
	if installed := install.Find(runtimeDir); installed != nil {
		result.Service = &serviceStatus{Kind: installed.Kind, Path: installed.Path}
		if active, err := installed.Active(ctx); err == nil {
			result.Service.Active = &active
			result.Service.Running = new(active && installed.Running(ctx))
		}
	}
	return result
}

func (r statusResult) describe(w io.Writer) {
	switch {
	case r.Daemon != nil:
		describeDaemon(w, "Running", r.Daemon)
	case r.Error != nil:
		fmt.Fprintln(w, r.Error.Message)
	case r.Running:
		fmt.Fprintln(w, "x-adapter is running, but does not answer. Run: x-adapter stop, then x-adapter start")
	default:
		fmt.Fprintln(w, "x-adapter is not running. Run: x-adapter start")
	}
	if s := r.Service; s != nil {
		fmt.Fprintf(w, "\nInstalled as a %s service (%s): %s\n", s.Kind, s.state(), s.Path)
	}
}

func (s *serviceStatus) state() string {
	switch {
	case s.Active == nil:
		return "its manager cannot be reached"
	case *s.Running:
		return "active"
	case *s.Active:
		return "loaded, but not running; run: x-adapter doctor"
	default:
		return "stopped"
	}
}

func describeDaemon(w io.Writer, lead string, d *control.Daemon) {
	fmt.Fprintf(w, "%s: x-adapter %s on %s (pid %d)\n", lead, d.Version, d.URL, d.PID)
	fmt.Fprintf(w, "Status page: %s/ui\n", d.URL)
	switch {
	case d.State == control.Stopping:
		fmt.Fprintln(w, "It is finishing its running requests, and will then stop.")
	case d.State == control.Refusing && d.Config.Error != nil:
		fmt.Fprintf(w, "\nRequests get 503 until this is fixed:\n%s\n", d.Config.Error.Message)
	case d.Config.Error != nil:
		fmt.Fprintf(w, "\nThe last valid settings stay in use until this is fixed:\n%s\n", d.Config.Error.Message)
	}
	describePending(w, d.Config)
	if c := d.Capture; c != nil {
		describeCapture(w, c.Until, c.Error)
	}
	if len(d.Providers) > 0 {
		fmt.Fprintln(w)
		describeStates(w, d.Providers)
	}
}

func describePending(w io.Writer, state control.ConfigState) {
	for _, pending := range state.Pending {
		fmt.Fprintln(w, "Note:", pending)
	}
}

func (a *app) reloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Apply the configuration to the running gateway now",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.loadPaths()
			if err != nil {
				return err
			}
			if err := awaitGateway(cmd.Context(), cfg); err != nil {
				return err
			}
			result, err := control.Client{RuntimeDir: cfg.RuntimeDir}.Reload(cmd.Context())
			if errors.Is(err, control.ErrNotRunning) && daemon.Owned(cfg.RuntimeDir) {
				return &providers.Error{Code: "daemon_not_responding", Message: "the gateway has no control socket", Hint: "run: x-adapter stop, then x-adapter start"}
			}
			if errors.Is(err, control.ErrNotRunning) {
				return &providers.Error{Code: "daemon_not_running", Message: err.Error(), Hint: "run: x-adapter start"}
			}
			if err != nil {
				return err
			}
			a.print(result, func(w io.Writer) {
				fmt.Fprintln(w, "Reloaded", result.Config.File)
				describePending(w, result.Config)
			})
			return nil
		},
	}
}
