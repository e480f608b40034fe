package cmd

import (
	"flag"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/xadapter/x-adapter/providers"
)

// providerAnnotation marks the command that holds a provider's commands.
const providerAnnotation = "provider"

// ownCommandNames returns the commands of root that belong to no provider.
func ownCommandNames(root *cobra.Command) (names []string) {
	for _, cmd := range root.Commands() {
		if cmd.Annotations[providerAnnotation] == "" {
			names = append(names, cmd.Name())
		}
	}
	return names
}

// addImplicitProviders needs no configuration, so these commands work while it has an error.
func (a *app) addImplicitProviders(root *cobra.Command) {
	for _, factory := range a.factories {
		if factory.Implicit {
			a.addProvider(root, factory.Type, factory.Commands)
		}
	}
}

// addDeclaredProviders reads the configuration, unless args name a command that exists already.
func (a *app) addDeclaredProviders(root *cobra.Command, args []string) {
	found, _, _ := root.Find(args)
	if found != root && found.Name() != "help" {
		return
	}
	// Cobra parses flags once it has found the command, which is too late for --config.
	early := pflag.NewFlagSet("", pflag.ContinueOnError)
	early.AddFlagSet(root.PersistentFlags())
	early.BoolP("help", "h", false, "")
	early.ParseErrorsAllowlist.UnknownFlags = true
	early.SetOutput(io.Discard)
	_ = early.Parse(args) // cobra reports any mistake

	cfg, err := a.loadConfig()
	if err != nil {
		if early.Arg(1) == "models" {
			a.addProvider(root, early.Arg(0), nil) // so that the user is told of the error in the file, not of an unknown command
		}
		return
	}
	for _, provider := range cfg.Providers {
		a.addProvider(root, provider.ID, provider.Factory.Commands)
	}
}

// addProvider gives a provider a command of its name, unless a command has that name already.
func (a *app) addProvider(root *cobra.Command, id string, commands []providers.Command) {
	if slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Name() == id }) {
		return
	}
	group := &cobra.Command{Use: id, Annotations: map[string]string{providerAnnotation: id}}
	var names []string
	for _, command := range commands {
		group.AddCommand(a.factoryCommand(id, command))
		names = append(names, command.Name)
	}
	group.AddCommand(a.modelsCommand(id))
	group.Short = "Work with the provider " + id + ": " + strings.Join(append(names, "models"), ", ")
	root.AddCommand(group)
}

func (a *app) factoryCommand(id string, command providers.Command) *cobra.Command {
	flags := flag.NewFlagSet(command.Name, flag.ContinueOnError)
	run := command.Setup(flags)
	cmd := &cobra.Command{
		Use:   command.Name,
		Short: command.Summary,
		Long:  strings.TrimSpace(command.Summary + ".\n\n" + command.Details),
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			provider, err := a.openProvider(id)
			if err != nil {
				return err
			}
			return run(cmd.Context(), provider, a.terminal())
		},
	}
	cmd.Flags().AddGoFlagSet(flags)
	for name, words := range command.Completions {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // without the flag there is nothing to complete
	}
	return cmd
}

func (a *app) terminal() providers.Terminal {
	terminal := providers.Terminal{Print: a.print, Stderr: printableWriter{os.Stderr}}
	if canPick() {
		terminal.Choose = choose
	}
	if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		terminal.Confirm = confirm
	}
	return terminal
}

type printableWriter struct{ out io.Writer }

func (w printableWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.out, printable(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
