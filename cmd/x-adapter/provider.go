package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) providerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "provider", Short: "Manage the providers"}
	cmd.AddCommand(a.providerListCommand(), a.jobsCommand())
	cmd.AddCommand(a.operationCommands()...)
	cmd.AddCommand(a.hideCommands(hiddenProviders())...)
	return cmd
}

// addConfiguredProviders gives each provider a command of its name, unless a
// command has that name already. Where args name such a command, it reads nothing.
func (a *app) addConfiguredProviders(root *cobra.Command, args []string) {
	if found, _, _ := root.Find(args); found != root && found.Name() != "help" {
		return
	}
	// Cobra parses flags once it has found the command, which is too late for --config.
	early := pflag.NewFlagSet("", pflag.ContinueOnError)
	early.AddFlagSet(root.PersistentFlags())
	early.BoolP("help", "h", false, "")
	early.ParseErrorsAllowlist.UnknownFlags = true
	early.SetOutput(io.Discard)
	_ = early.Parse(args) // cobra reports any mistake

	var ids []string
	if cfg, err := a.config(); err == nil {
		ids = cfg.ProviderIDs()
	} else if early.Arg(1) == "models" {
		ids = early.Args()[:1] // so that the user hears of the fault in the file, not of an unknown command
	}
	for _, id := range ids {
		if !slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Name() == id }) {
			cmd := &cobra.Command{Use: id, Short: "Work with the provider " + id}
			cmd.AddCommand(a.modelsCommand(id))
			root.AddCommand(cmd)
		}
	}
}
