package cmd

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/cli/update"
)

func (a *app) updateCommand() *cobra.Command {
	var checkOnly bool
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Install the latest version, and restart the gateway if it runs",
		Long: "Install the latest version, and restart the gateway if it runs.\n\n" +
			"It comes from the npm registry in update.registry, or else in your npm configuration. If it\n" +
			"does not become healthy, the old version comes back. For a copy that a package manager\n" +
			"owns, the command to use is printed.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := &progressLine{out: io.Discard}
			if isTerminal(os.Stderr) {
				progress.out = os.Stderr
			}
			result, err := update.Run(cmd.Context(), update.Options{Config: a.loadConfig, Factories: a.factories, CheckOnly: checkOnly, Reporter: progress})
			progress.end()
			a.print(result, func(w io.Writer) { describeUpdate(w, result) })
			return err
		},
	}
	cmd.Flags().BoolVar(&checkOnly, "check", false, "only say whether there is a higher version")
	return cmd
}

// describeUpdate says nothing of a failure, which Run prints.
func describeUpdate(w io.Writer, result update.Result) {
	switch result.Status {
	case update.UpToDate:
		fmt.Fprintf(w, "x-adapter %s is up to date; the registry's latest is %s.\n", result.CurrentVersion, *result.LatestVersion)
	case update.Available:
		fmt.Fprintf(w, "Version %s is out, and this is %s. To install it:\n  %s\n", *result.LatestVersion, result.CurrentVersion, install.ShellLine(result.InstallCommand...))
	case update.Updated:
		fmt.Fprintf(w, "Updated from %s to %s.\n", result.CurrentVersion, *result.LatestVersion)
		if *result.Restarted {
			fmt.Fprintln(w, "The gateway was restarted, and is healthy.")
		}
	}
	for _, note := range result.Notes {
		fmt.Fprintln(w, note)
	}
}
