package cmd

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/cli/declare"
)

func (a *app) providerRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "remove ID",
		Short:             "Take a provider out of config.toml, with the key file that `provider add` made",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeDeclared,
		RunE: func(cmd *cobra.Command, args []string) error {
			removed, err := declare.Remove(cmd.Context(), a.sources(), args[0])
			if err != nil {
				return err
			}
			removed.Notes = append(removed.Notes, a.applyEdit(cmd.Context())...)
			removed.Notes = append(removed.Notes, a.strandedClients(removed.Provider)...)
			a.print(removed, func(w io.Writer) {
				fmt.Fprintf(w, "Removed %s from %s.\n", removed.Provider, removed.File)
				if removed.KeyFile != "" {
					fmt.Fprintf(w, "Deleted its key file, %s.\n", removed.KeyFile)
				}
				describeNotes(w, removed.Notes)
			})
			return nil
		},
	}
}

func (a *app) completeDeclared(_ *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if cfg, err := a.loadConfig(); err == nil && len(args) == 0 {
		for _, provider := range cfg.Providers {
			if !provider.Factory.Implicit {
				ids = append(ids, provider.ID)
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// strandedClients has a note for each client whose model belonged to a provider that is gone.
func (a *app) strandedClients(removed string) (notes []string) {
	ids := []string{removed}
	if cfg, err := a.loadConfig(); err == nil {
		ids = append(ids, cfg.ProviderIDs()...)
	}
	for _, client := range connect.Connections(os.Getenv) {
		if declare.OwnerOf(client.Model, ids) == removed {
			notes = append(notes, fmt.Sprintf("%s still asks for %s. To choose another model, run: x-adapter connect %[1]s", client.Client, client.Model))
		}
	}
	return notes
}
