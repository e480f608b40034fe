// Package command holds the commands under `x-adapter trae`.
package command

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// All returns the commands. Each takes a provider that is a traeaccount.Holder.
func All() []providers.Command {
	return []providers.Command{
		withRealm(setUpImport, providers.Command{
			Name: "import", Summary: "Copy the sign-in of the Trae app on this machine", Offers: inEachRealm(offerImport),
			Details: "Both the Trae IDE and TRAE SOLO are found; if both are signed in, the IDE is taken.\n" +
				"The app's storage is only read, and nothing is sent anywhere. A running gateway\n" +
				"uses the sign-in from its next request on.",
		}),
		withRealm(setUpLogin, providers.Command{
			Name: "login", Summary: "Sign in through the browser, as a device of its own", Offers: inEachRealm(offerLogin),
			Details: "The first login takes one of the account's device slots. `trae import` takes none,\n" +
				"and is the better proven way.",
		}),
		withRealm(func(*flag.FlagSet) action { return refresh }, providers.Command{
			Name: "refresh", Summary: "Renew the tokens now",
			Details: "The gateway does so by itself when a request needs it.\n" +
				"After an import, the app holds the same refresh token, so this can sign the app out.",
		}),
	}
}

// action is a command's work on the account of one realm.
type action func(context.Context, *traeaccount.Account, providers.Terminal) error

var realms = []string{string(traeaccount.Global), string(traeaccount.CN)}

// withRealm gives a command the flag --realm. Without the flag, a person is asked.
func withRealm(setUp func(*flag.FlagSet) action, command providers.Command) providers.Command {
	command.Completions = map[string][]string{"realm": realms}
	command.Setup = func(flags *flag.FlagSet) func(context.Context, providers.Provider, providers.Terminal) error {
		var realm optionalText
		flags.Func("realm", "the account's `REALM`: global (trae.ai) or cn (trae.cn)", realm.set)
		run := setUp(flags)
		return func(ctx context.Context, provider providers.Provider, terminal providers.Terminal) error {
			if !realm.given && terminal.Choose != nil {
				chosen, err := terminal.Choose(ctx, "Which Trae?", "Trae Global (trae.ai)", "Trae CN (trae.cn)")
				if err != nil {
					return &providers.Error{Code: "missing_trae_realm", Message: "no realm was chosen", Err: err}
				}
				realm.text = realms[chosen]
			}
			holder, ok := provider.(traeaccount.Holder)
			if !ok {
				return &providers.Error{Code: "provider_not_found", Message: `the provider "trae" is not Trae`}
			}
			account, err := holder.Account(strings.ToLower(strings.TrimSpace(realm.text)))
			if err != nil {
				return err
			}
			return run(ctx, account, terminal)
		}
	}
	return command
}

// optionalText tells an empty value from a flag that was left out.
type optionalText struct {
	text  string
	given bool
}

func (o *optionalText) set(text string) error {
	*o = optionalText{text: text, given: true}
	return nil
}

func describeSignIn(w io.Writer, stored traeaccount.Credentials) {
	who := traeaccount.First(stored.User.Nickname, stored.User.UID, "your account")
	onOneLine := strings.Join(strings.Fields(who), " ")
	fmt.Fprintf(w, "Signed in to %s as %s (region %s). `x-adapter models` lists its models.\n", stored.AppName(), onOneLine, stored.Region)
}
