package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
)

type refreshResult struct {
	control.Refreshed `json:",embed"`
	Daemon            string `json:"daemon,omitzero"`
}

// refreshCommand renews the model list of one provider, or of all if provider is empty.
func (a *app) refreshCommand(provider string) *cobra.Command {
	return &cobra.Command{
		Use:   "refresh",
		Short: "Ask for the model list again, in the gateway if it runs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.refreshModels(cmd.Context(), provider)
			if err != nil {
				return err
			}
			a.print(result, result.describe)
			return nil
		},
	}
}

func (a *app) refreshModels(ctx context.Context, provider string) (refreshResult, error) {
	cfg, err := a.loadPaths()
	if err != nil {
		return refreshResult{}, err
	}
	unreachable := awaitGateway(ctx, cfg)
	refreshed, err := control.Client{RuntimeDir: cfg.RuntimeDir}.Refresh(ctx, provider)
	if err == nil {
		return refreshResult{Refreshed: *refreshed}, nil
	}
	if !errors.Is(err, control.ErrNotRunning) {
		return refreshResult{}, err
	}

	set, err := a.openProviders()
	if err != nil {
		return refreshResult{}, err
	}
	if err := set.ForgetAdjustments(provider); err != nil {
		return refreshResult{}, err
	}
	listing := set.List(ctx, catalog.ListOptions{Provider: provider, Refresh: true, Complete: true})
	result := refreshResult{Refreshed: control.Refreshed{Refreshed: true, Providers: listing.Providers}}
	if provider == "" { // the Node tool's output for one provider has no such key
		result.Daemon = "not_running"
		if unreachable != nil || daemon.Owned(cfg.RuntimeDir) {
			result.Daemon = "unreachable"
		}
	}
	return result, ctx.Err()
}

func (r refreshResult) describe(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	for _, status := range r.Providers {
		fmt.Fprintf(table, "%s\tmodels: %d", status.Provider, status.ModelCount)
		if problem := status.LastError; problem != nil {
			fmt.Fprintf(table, "\t%s: %s", problem.Code, cell(problem.Message))
		}
		fmt.Fprintln(table)
	}
}
