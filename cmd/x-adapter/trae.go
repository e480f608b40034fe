package main

import (
	"fmt"
	"io"
	"strings"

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
	trae.AddCommand(a.traeImportCommand(), a.traeLoginCommand(), a.traeRefreshCommand(), a.modelsCommand("trae"))
	return trae
}

// traeRealmCommand makes a command that works on the account of one realm.
func (a *app) traeRealmCommand(name, short string, run func(*cobra.Command, *traeaccount.Account) error) *cobra.Command {
	var realm string
	command := &cobra.Command{
		Use:   name + " --realm global|cn",
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !cmd.Flags().Changed("realm") && canPick() {
				if realm, err = pickOne(cmd.Context(), "Which Trae?", choice{id: "global", name: "Trae Global (trae.ai)"}, choice{id: "cn", name: "Trae CN (trae.cn)"}); err != nil {
					return &providers.Error{Code: "missing_trae_realm", Message: "no realm was chosen", Err: err}
				}
			}
			account, err := a.traeAccount(strings.ToLower(strings.TrimSpace(realm)))
			if err != nil {
				return err
			}
			return run(cmd, account)
		},
	}
	command.Flags().StringVar(&realm, "realm", "", "the account's `REALM`: global (trae.ai) or cn (trae.cn)")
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

func (a *app) traeImportCommand() *cobra.Command {
	var options traeaccount.ImportOptions
	command := a.traeRealmCommand("import", "Copy the sign-in of the Trae app on this machine", func(cmd *cobra.Command, account *traeaccount.Account) error {
		// An unset shell variable must not import whichever account the app holds.
		if cmd.Flags().Changed("storage") && options.Storage == "" {
			return &providers.Error{Code: "missing_trae_storage_path", Message: "--storage is empty", Hint: "give the path of a storage.json, or leave the flag out"}
		}
		imported, err := account.Import(cmd.Context(), options)
		if err != nil {
			return err
		}
		a.print(struct {
			Imported  bool               `json:"imported"`
			Provider  string             `json:"provider"`
			Realm     traeaccount.Realm  `json:"realm"`
			Region    traeaccount.Region `json:"region"`
			Source    string             `json:"source"`
			ExpiresAt traeaccount.Millis `json:"expires_at"`
		}{true, "trae", imported.Realm, imported.Region, imported.Source, imported.Tokens.ExpiresAt}, func(w io.Writer) {
			describeTraeSignIn(w, imported)
			fmt.Fprintln(w, "x-adapter and the app now share one sign-in: when either renews it, the other may have to sign in again.")
		})
		return nil
	})
	command.Long = "Copy the sign-in of the Trae app on this machine.\n\n" +
		"Both the Trae IDE and TRAE SOLO are found; if both are signed in, the IDE is taken.\n" +
		"The app's storage is only read, and nothing is sent anywhere. A running gateway\n" +
		"uses the sign-in from its next request on."
	command.Flags().StringVar(&options.Storage, "storage", "", "read the app's storage.json at `PATH`, not in its usual place")
	command.Flags().BoolVar(&options.Force, "force", false, "replace the stored sign-in")
	return command
}

func describeTraeSignIn(w io.Writer, stored traeaccount.Credentials) {
	who := traeaccount.First(stored.User.Nickname, stored.User.UID, "your account")
	fmt.Fprintf(w, "Signed in to %s as %s (region %s). Next: x-adapter models\n", stored.AppName(), cell(who), stored.Region)
}
