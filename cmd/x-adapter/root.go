package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "x-adapter",
		Short:         "Use the models of your own accounts and endpoints from any coding client",
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return &providers.Error{Code: "invalid_usage", Message: err.Error(), Hint: "see: " + cmd.CommandPath() + " --help"}
	})
	root.PersistentFlags().StringVar(&a.configFile, "config", "", "read settings from `FILE` in place of <data>/config.toml")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON on a terminal too")
	root.AddCommand(
		a.traeCommand(),
		a.serveCommand(),
		a.modelsCommand(""),
		versionCommand(),
	)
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
