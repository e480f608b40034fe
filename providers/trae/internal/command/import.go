package command

import (
	"context"
	"flag"
	"fmt"
	"io"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

type importResult struct {
	Imported  bool               `json:"imported"`
	Provider  string             `json:"provider"`
	Realm     traeaccount.Realm  `json:"realm"`
	Region    traeaccount.Region `json:"region"`
	Source    string             `json:"source"`
	ExpiresAt traeaccount.Millis `json:"expires_at"`
}

func setUpImport(flags *flag.FlagSet) action {
	var storage optionalText
	flags.Func("storage", "read the app's storage.json at `PATH`, not in its usual place", storage.set)
	force := flags.Bool("force", false, "replace the stored sign-in")
	return func(ctx context.Context, account *traeaccount.Account, terminal providers.Terminal) error {
		// An unset shell variable must not import whichever account the app holds.
		if storage.given && storage.text == "" {
			return &providers.Error{Code: "missing_trae_storage_path", Message: "--storage is empty", Hint: "give the path of a storage.json, or leave the flag out"}
		}
		stored, err := account.Import(ctx, traeaccount.ImportOptions{Storage: storage.text, Force: *force})
		if err != nil {
			return err
		}
		result := importResult{
			Imported: true, Provider: "trae", Realm: stored.Realm, Region: stored.Region,
			Source: stored.Source, ExpiresAt: stored.Tokens.ExpiresAt,
		}
		terminal.Print(result, func(w io.Writer) {
			describeSignIn(w, stored)
			fmt.Fprintln(w, "x-adapter and the app now share one sign-in: when either renews it, the other may have to sign in again.")
		})
		return nil
	}
}
