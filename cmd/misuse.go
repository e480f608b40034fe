package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/suggest"
	"github.com/xadapter/x-adapter/providers"
)

// flagHint is the annotation of a command that has its own remedy for a wrong flag.
const flagHint = "flag-hint"

// explainMisuse makes every mistake on the command line a coded error, for cmd and
// all below it. By default, cobra exits with 0 for a mistyped subcommand.
func explainMisuse(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if before := cmd.Flags().Args(); cmd.HasSubCommands() && len(before) > 0 {
			return refuseUnknownCommand(cmd, before) // the flag may be right for the command that was meant
		}
		failure := misuse(cmd, err.Error())
		failure.Hint = cmp.Or(cmd.Annotations[flagHint], failure.Hint)
		return failure
	})
	if cmd.HasSubCommands() {
		cmd.Args = refuseUnknownCommand
	} else if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return misuse(cmd, err.Error())
			}
			return nil
		}
	}
	if !cmd.Runnable() {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		explainMisuse(sub)
	}
}

func misuse(cmd *cobra.Command, problem string) *providers.Error {
	return &providers.Error{Code: "invalid_usage", Message: problem, Hint: "see: " + cmd.CommandPath() + " --help"}
}

func refuseUnknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	fmt.Print(parent.UsageString())
	failure := misuse(parent, fmt.Sprintf("%s has no command %q", parent.CommandPath(), args[0]))
	failure.Code = "unknown_command"
	var names []string
	for _, sub := range parent.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	if near := suggest.Near(args[0], names, 2); len(near) > 0 {
		failure.Hint = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return failure
}

// addCompletions turns off the completion of file names, for cmd and all below it.
// No completion asks an upstream.
func addCompletions(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}
