package command

import (
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// inEachRealm asks offer about each realm that has no usable sign-in. replace says that it has an unusable one.
func inEachRealm(offer func(account *traeaccount.Account, replace bool) []providers.Offer) func(providers.Provider) []providers.Offer {
	return func(provider providers.Provider) (offers []providers.Offer) {
		holder, ok := provider.(traeaccount.Holder)
		if !ok {
			return nil
		}
		for _, realm := range realms {
			account, err := holder.Account(realm)
			if err != nil {
				continue
			}
			if _, err := account.LoadUsable(); err != nil {
				offers = append(offers, offer(account, !traeaccount.IsSignedOut(err))...)
			}
		}
		return offers
	}
}

func offerImport(account *traeaccount.Account, replace bool) []providers.Offer {
	apps := strings.Join(account.InstalledApps(), " or ")
	if apps == "" {
		return nil
	}
	offer := providers.Offer{
		Title: apps + ": copy the sign-in of the app on this machine",
		Args:  []string{"--realm", string(account.Realm())},
		Found: true,
		Question: "x-adapter and the app would share one sign-in: when either renews it, the other\n" +
			"may have to sign in again.\nRead the sign-in of " + apps + "?",
	}
	if replace {
		offer.Title = apps + ": copy the app's sign-in again, since the stored one is unusable"
		offer.Args = append(offer.Args, "--force")
	}
	return []providers.Offer{offer}
}

// offerLogin leaves a realm that has an app to the import, which takes no device slot.
func offerLogin(account *traeaccount.Account, _ bool) []providers.Offer {
	if len(account.InstalledApps()) > 0 {
		return nil
	}
	return []providers.Offer{{
		Title:    account.Realm().Name() + ": sign in through the browser",
		Args:     []string{"--realm", string(account.Realm())},
		Question: "No Trae app was found to copy a sign-in from.\nA new one takes one of the account's device slots. Sign in?",
	}}
}
