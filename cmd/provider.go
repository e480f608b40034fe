package cmd

import (
	"github.com/spf13/cobra"
)

func (a *app) providerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "provider", Short: "Manage the providers"}
	cmd.AddCommand(a.providerAddCommand(), a.providerRemoveCommand(), a.providerListCommand(), a.jobsCommand())
	cmd.AddCommand(a.operationCommands()...)
	cmd.AddCommand(a.hideCommands(hiddenProviders())...)
	return cmd
}
