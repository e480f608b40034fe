package cmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) installCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "install-service",
		Short: "Run the gateway as a service of your user, now and after each login",
		Long: "Run the gateway as a service of your user, now and after each login.\n\n" +
			"Run it again to apply a changed port or binary. The service reads config.toml, and of\n" +
			"this shell's variables it gets only the port, the data and the runtime directory.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "output"); err != nil {
				return err
			}
			installed, err := a.install(cmd.Context(), output)
			if err != nil {
				return err
			}
			a.print(installed, func(w io.Writer) { describeInstalled(w, installed) })
			printWarnings(installed.Warnings)
			return nil
		},
	}
	a.addPortFlag(cmd)
	cmd.Flags().StringVar(&output, "output", "", "only write the unit or plist, to `PATH`")
	return cmd
}

func (a *app) install(ctx context.Context, output string) (*install.Installed, error) {
	platform, err := install.Native()
	if err != nil {
		return nil, err
	}
	executable, err := install.Executable()
	if err != nil {
		return nil, err
	}
	plan, err := platform.Plan(executable, a.sources())
	if err != nil {
		return nil, err
	}
	if output != "" {
		return plan.Write(output)
	}
	// Some errors show only when the providers open. Find them before the old gateway is stopped.
	a.cfg = plan.Config
	if _, err := a.openProviders(); err != nil {
		return nil, err
	}
	cancelNote := a.noteIfSlow(2*time.Second, "Waiting for the service; running requests end first…")
	defer cancelNote()
	return plan.Install(ctx)
}

func describeInstalled(w io.Writer, installed *install.Installed) {
	if installed.URL == "" {
		fmt.Fprintf(w, "Wrote %s. To start it:\n", installed.Path)
	} else {
		fmt.Fprintf(w, "x-adapter is serving on %s, as a %s service (%s).\n", installed.URL, installed.Kind, installed.Path)
		fmt.Fprintf(w, "Its logs are in %s. To look at it:\n", installed.Logs)
	}
	for _, step := range installed.NextSteps {
		fmt.Fprintln(w, " ", step)
	}
}

func (a *app) uninstallCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "uninstall-service",
		Short: "Stop the service and remove it; your settings, logins and logs stay",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "path", "output"); err != nil {
				return err
			}
			platform, err := install.Native()
			if err != nil {
				return err
			}
			result, err := platform.Uninstall(cmd.Context(), path)
			if err != nil {
				return err
			}
			a.print(result, func(w io.Writer) {
				if result.Removed {
					fmt.Fprintf(w, "Removed %s. Your settings, logins and logs are still there.\n", result.Path)
				} else {
					fmt.Fprintf(w, "There is no service at %s.\n", result.Path)
				}
			})
			printWarnings(result.Warnings)
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "path", "", "remove the unit or plist that was written to `PATH`")
	cmd.Flags().StringVar(&path, "output", "", "the same as --path `PATH`")
	return cmd
}

// refuseEmpty catches an unset shell variable. An empty path would make the command act on the real service,
// and an empty address would send a key to another host.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return &providers.Error{Code: "invalid_usage", Message: "--" + name + " is empty", Hint: "give it a value, or leave the flag out"}
		}
	}
	return nil
}

func printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", printable(warning))
	}
}
