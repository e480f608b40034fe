package main

import (
	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/providers/builtin"
	"github.com/xadapter/x-adapter/service"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway in the foreground",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return service.Run(cmd.Context(), service.Options{Providers: builtin.Factories(), ConfigFile: a.configFile, Port: a.port})
		},
	}
	cmd.Flags().IntVar(&a.port, "port", 0, "listen on port `N` in place of the configured one")
	return cmd
}
