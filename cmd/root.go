package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/version"
)

// run carries out one command line.
func (a *app) run(ctx context.Context, args []string) error {
	root := a.rootCommand()
	// Cobra would add these two later, after a provider could have taken their names.
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	a.addDeclaredProviders(root, args)
	explainMisuse(root)
	addCompletions(root)
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "x-adapter",
		Short:         "Use the models of your own accounts and endpoints from any coding client",
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.PersistentFlags().StringVar(&a.configFile, "config", "", "read settings from `FILE` in place of <data>/config.toml")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON on a terminal too")
	root.AddCommand(
		a.setupCommand(),
		a.serveCommand(),
		a.daemonCommand(),
		a.startCommand(),
		a.stopCommand(),
		a.statusCommand(),
		a.reloadCommand(),
		a.capabilitiesCommand(),
		a.connectCommand(),
		a.launchCommand(),
		a.installCommand(),
		a.uninstallCommand(),
		a.modelsCommand(""),
		a.providerCommand(),
		a.configCommand(),
		a.logsCommand(),
		a.captureCommand(),
		a.inspectCommand(),
		a.usageCommand(),
		a.doctorCommand(),
		a.updateCommand(),
		versionCommand(),
	)
	a.addImplicitProviders(root)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println(version.Number) },
	}
}
