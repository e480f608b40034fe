package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/traeaccount"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) traeCommand() *cobra.Command {
	trae := &cobra.Command{
		Use:   "trae",
		Short: "Manage the sign-ins to Trae Global and Trae CN",
		Args:  cobra.NoArgs, // with RunE, this makes a mistyped subcommand an error
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	trae.AddCommand(a.traeImportCommand(), a.modelsCommand("trae"))
	return trae
}

func (a *app) traeImportCommand() *cobra.Command {
	var realm string
	var options traeaccount.ImportOptions
	command := &cobra.Command{
		Use:   "import --realm global|cn",
		Short: "Copy the sign-in of the Trae app on this machine",
		Long: "Copy the sign-in of the Trae app on this machine.\n\n" +
			"The app's storage is only read, and nothing is sent anywhere. A running gateway\n" +
			"uses the sign-in from its next request on.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An unset shell variable must not import whichever account the app holds.
			if cmd.Flags().Changed("storage") && options.Storage == "" {
				return &providers.Error{Code: "missing_trae_storage_path", Message: "--storage is empty", Hint: "give the path of a storage.json, or leave the flag out"}
			}
			account, err := a.traeAccount(realm)
			if err != nil {
				return err
			}
			imported, err := account.Import(cmd.Context(), options)
			if err != nil {
				return err
			}
			a.printTraeImport(imported)
			return nil
		},
	}
	command.Flags().StringVar(&realm, "realm", "", "the account's `REALM`: global (trae.ai) or cn (trae.cn)")
	command.Flags().StringVar(&options.Storage, "storage", "", "read the app's storage.json at `PATH`, not in its usual place")
	command.Flags().BoolVar(&options.Force, "force", false, "replace the stored sign-in")
	return command
}

func (a *app) traeAccount(realm string) (*traeaccount.Account, error) {
	provider, err := a.provider("trae")
	if err != nil {
		return nil, err
	}
	holder, ok := provider.(traeaccount.Holder)
	if !ok {
		return nil, &providers.Error{Code: "provider_not_found", Message: `the provider "trae" is not Trae`}
	}
	return holder.Account(realm)
}

func (a *app) printTraeImport(imported traeaccount.Credentials) {
	a.print(struct {
		Imported  bool               `json:"imported"`
		Provider  string             `json:"provider"`
		Realm     traeaccount.Realm  `json:"realm"`
		Region    traeaccount.Region `json:"region"`
		Source    string             `json:"source"`
		ExpiresAt traeaccount.Millis `json:"expires_at"`
	}{true, "trae", imported.Realm, imported.Region, imported.Source, imported.Tokens.ExpiresAt}, func(w io.Writer) {
		who := traeaccount.First(imported.User.Nickname, imported.User.UID, "your account")
		_, _ = fmt.Fprintf(w, "Signed in to %s as %s (region %s).\n", imported.Realm.Name(), who, imported.Region)
		if expires := imported.Tokens.ExpiresAt.Time(); time.Now().Before(expires) {
			_, _ = fmt.Fprintf(w, "The token lasts until %s. Next: x-adapter models\n", expires.Local().Format("2006-01-02 15:04 MST"))
		} else {
			_, _ = fmt.Fprintf(w, "The token has expired. Open the app so that it renews it, then run: %s --force\n", imported.Realm.ImportCommand())
		}
	})
}
