package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/cli/declare"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/providers"
)

// maxKeyInput is far more than any list of keys.
const maxKeyInput = 1 << 20

func (a *app) providerAddCommand() *cobra.Command {
	var add declare.Addition
	cmd := &cobra.Command{
		Use:   "add [PRESET]",
		Short: "Test a vendor or a server, and declare it in config.toml; without PRESET, list the presets",
		Long: "Test a vendor or a server, and declare it in config.toml. Without PRESET, list the presets.\n\n" +
			"The API key is asked for, or read from standard input if that is no terminal. It is saved\n" +
			"in a file that only you can read, not in config.toml. A failure changes nothing.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("it takes one preset; a key is asked for, or read from standard input, and is never an argument")
			}
			return nil
		},
		ValidArgsFunction: a.completePresets,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				return a.listPresets(cmd)
			}
			if err := refuseEmpty(cmd, "name", "base-url", "key-file"); err != nil {
				return err
			}
			add.Preset, err = declare.FindPreset(a.factories, args[0])
			if err != nil {
				return err
			}
			added, err := a.addDeclared(cmd.Context(), add)
			if errors.Is(err, errCancelled) {
				return &providers.Error{Code: "interrupted", Message: "no key was given", Hint: "nothing was changed"}
			}
			if err != nil {
				return err
			}
			a.print(added, func(w io.Writer) {
				describeAdded(w, added)
				fmt.Fprintln(w, "Next: x-adapter models, or x-adapter connect CLIENT")
			})
			return nil
		},
	}
	cmd.Flags().StringVar(&add.ID, "name", "", "call it `ID`, which starts the IDs of its models; the default is the preset's name")
	cmd.Flags().StringVar(&add.BaseURL, "base-url", "", "use the API at `URL` in place of the preset's")
	cmd.Flags().StringVar(&add.KeyFile, "key-file", "", "use the key in your own file at `PATH`, and ask for none")
	cmd.Flags().StringSliceVar(&add.Models, "models", nil, "serve the models with these `IDs`, separated by commas, and do not ask the endpoint for its list")
	cmd.Flags().BoolVar(&add.NoTest, "no-test", false, "add it without asking the endpoint anything")
	return cmd
}

func (a *app) completePresets(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, preset := range declare.Presets(a.factories) {
			names = append(names, cobra.CompletionWithDesc(preset.Name, preset.Title))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) listPresets(cmd *cobra.Command) error {
	for _, flag := range []string{"name", "base-url", "key-file", "models", "no-test"} {
		if cmd.Flags().Changed(flag) { // a script must not take the list for success
			return &providers.Error{Code: "invalid_usage", Message: "--" + flag + " needs a preset", Hint: "to list them, run: x-adapter provider add"}
		}
	}
	presets := declare.Presets(a.factories)
	a.print(struct {
		Presets []declare.Preset `json:"presets"`
	}{presets}, func(w io.Writer) {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "PRESET\tFOR\tADDRESS")
		for _, preset := range presets {
			fmt.Fprintf(table, "%s\t%s\t%s\n", preset.Name, preset.Title, cmp.Or(preset.BaseURL, "give it with --base-url"))
		}
		table.Flush()
		fmt.Fprintln(w, "\nTo add one, run: x-adapter provider add PRESET")
	})
	return nil
}

// addDeclared asks for the key, adds the provider, and has a running gateway serve it.
func (a *app) addDeclared(ctx context.Context, add declare.Addition) (*declare.Added, error) {
	add.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	add.AskKey = func() (string, error) { return askKey(ctx, add.Preset) }
	added, err := declare.Add(ctx, a.sources(), add)
	if err != nil {
		return nil, err
	}
	added.Notes = append(added.Notes, a.applyEdit(ctx)...)
	return added, nil
}

func askKey(ctx context.Context, preset declare.Preset) (string, error) {
	switch {
	case !isTerminal(os.Stdin):
		return untilCancelled(ctx, readPipedKeys)
	case preset.Key == declare.KeyOptional:
		return askSecret(ctx, "API key (not shown; just Enter if it needs none): ")
	default:
		return askSecret(ctx, "API key for "+preset.Title+" (not shown): ")
	}
}

func readPipedKeys() (string, error) {
	input, err := io.ReadAll(io.LimitReader(os.Stdin, maxKeyInput+1))
	if err != nil {
		return "", &providers.Error{Code: "missing_api_key", Message: err.Error(), Hint: "name the key's file with --key-file", Err: err}
	}
	if len(input) > maxKeyInput {
		return "", &providers.Error{Code: "invalid_api_key", Message: "standard input holds more than 1 MiB", Hint: "send the key alone"}
	}
	return string(input), nil
}

func describeAdded(w io.Writer, added *declare.Added) {
	fmt.Fprintf(w, "Added %s (%s) to %s.\n", added.Provider, added.BaseURL, added.File)
	if added.KeyFile != "" {
		fmt.Fprintf(w, "Its key is in %s.\n", added.KeyFile)
	}
	const shown = 3
	switch count := len(added.Models); {
	case !added.Tested:
		fmt.Fprintln(w, "It was not tested. To test it, run: x-adapter provider test", added.Provider)
	case count > shown:
		fmt.Fprintf(w, "Models: %s and %d more\n", cell(strings.Join(added.Models[:shown], ", ")), count-shown)
	default:
		fmt.Fprintln(w, "Models:", cell(strings.Join(added.Models, ", ")))
	}
	describeNotes(w, added.Notes)
}

func describeNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(w, "Note:", cell(note))
	}
}

// applyEdit has a running gateway read config.toml now. The notes say why it has not.
func (a *app) applyEdit(ctx context.Context) (notes []string) {
	if err := a.forgetConfig(); err != nil {
		notes = append(notes, err.Error())
	}
	cfg, err := a.loadPaths()
	if err != nil {
		return append(notes, err.Error())
	}
	_ = awaitGateway(ctx, cfg) // one that is not up yet reads the file when it is
	client := control.Client{RuntimeDir: cfg.RuntimeDir}
	gateway, err := client.Status(ctx)
	switch {
	case errors.Is(err, control.ErrNotRunning):
		return notes
	case err != nil:
	case gateway.Config.File != "" && !declare.SameFile(gateway.Config.File, cfg.File):
		return append(notes, "The running gateway reads another file, "+gateway.Config.File+", so nothing changes there.")
	case cfg.Server.ClientToken == "" && gateway.Config.Error != nil && refusesToken(ctx, connect.Target{URL: gateway.URL}):
		// The gateway holds back a file that has lost client_token, and a reload would overrule that.
		return append(notes, "The running gateway has not applied the file: "+gateway.Config.Error.Message)
	default:
		_, err = client.Reload(ctx)
	}
	if err != nil {
		notes = append(notes, "The running gateway has not applied the file: "+providers.AsError(err).Explain())
	}
	return notes
}

// forgetConfig makes the next use read the configuration, and open the providers, again.
func (a *app) forgetConfig() error {
	err := a.close()
	a.cfg = nil
	a.set = nil
	a.host = catalog.Host{}
	return err
}
