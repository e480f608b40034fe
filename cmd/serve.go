package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/service"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway in the foreground",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The service handles signals itself.
			return service.Run(context.WithoutCancel(cmd.Context()), service.Options{Providers: a.factories, ConfigFile: a.configFile, Port: a.port})
		},
	}
	a.addPortFlag(cmd)
	return cmd
}

// daemonCommand is serve under the name that the Node tool's units and plugins use.
func (a *app) daemonCommand() *cobra.Command {
	cmd := a.serveCommand()
	cmd.Use = "__daemon__"
	cmd.Hidden = true
	return cmd
}

func (a *app) addPortFlag(cmd *cobra.Command) {
	cmd.Flags().IntVar(&a.port, "port", 0, "listen on port `N` in place of the configured one")
}
