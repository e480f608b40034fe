package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/cli/foreground"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) launchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "run", Short: "Run a coding client on the gateway, and leave its settings as they are"}
	for _, client := range connect.Clients() {
		cmd.AddCommand(a.launchClientCommand(client))
	}
	return cmd
}

func (a *app) launchClientCommand(client connect.Client) *cobra.Command {
	var model string
	separateArguments := "put -- before the arguments for " + client.Title
	cmd := &cobra.Command{
		Use:         client.Name + " [flags] [-- ARGS]",
		Short:       "Start the gateway if need be, and run " + client.Title + " on it with the arguments after --",
		Annotations: map[string]string{flagHint: separateArguments},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return errors.New(separateArguments)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.launch(cmd.Context(), client, model, args)
			if errors.Is(err, errCancelled) {
				fmt.Fprintln(os.Stderr, "Cancelled.")
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringVar(&model, "model", "", "start with the model that has this `ID`; without it, the connected one, or default_model, or one from a list")
	return cmd
}

func (a *app) launch(ctx context.Context, client connect.Client, model string, args []string) error {
	program, err := client.Locate()
	if err != nil {
		return err
	}
	target, notes, err := a.startFor(ctx, client, model)
	if err != nil {
		return err
	}
	launch, err := client.Prepare(target)
	if err != nil {
		return err
	}
	for _, note := range slices.Concat(notes, launch.Notes) {
		fmt.Fprintln(os.Stderr, "warning:", cell(note))
	}
	ending, err := foreground.Run(launch.Command(program, args))
	if closeErr := launch.Close(); closeErr != nil { // the client's status still counts
		fmt.Fprintln(os.Stderr, "warning:", printable(closeErr.Error()))
	}
	if err != nil {
		return &providers.Error{Code: "client_not_started", Message: err.Error(), Hint: "check that it runs by itself: " + client.Name + " --version", Err: err}
	}
	ending.RepeatInterrupt()
	return exitStatus(ending.Status())
}

// startFor chooses a client's models, and then makes sure that the gateway runs.
func (a *app) startFor(ctx context.Context, client connect.Client, model string) (_ connect.Target, notes []string, err error) {
	set, err := a.openProviders()
	if err != nil {
		return connect.Target{}, nil, err
	}
	for _, usual := range []string{client.Connection(os.Getenv).Model, set.Config.DefaultModel} {
		if model == "" && usual != "" {
			if _, err := set.Resolve(ctx, usual); err == nil {
				model = usual
			}
		}
	}
	target, notes, err := a.chooseTarget(ctx, client, modelChoice{model: model})
	if err != nil {
		return connect.Target{}, nil, err
	}
	const recoverOrphan = false // only `start` ends a gateway, which other clients may be using
	gateway, _, err := a.start(ctx, recoverOrphan)
	if err != nil {
		return connect.Target{}, nil, err
	}
	target.URL = gateway.URL
	if refusesToken(ctx, target) {
		return connect.Target{}, nil, &providers.Error{
			Code: "client_not_started", Message: "the running gateway wants another token",
			Hint: "set it as server.client_token or X_ADAPTER_CLIENT_TOKEN",
		}
	}
	// The client may run for hours, and the providers are the gateway's from here on.
	err = a.close()
	a.set = nil
	return target, notes, errors.Join(err, ctx.Err())
}
