// Package command holds the commands under `x-adapter doubao`.
package command

import (
	"context"
	"flag"
	"fmt"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

// action is the work of one command.
type action = func(context.Context, providers.Provider, providers.Terminal) error

// All returns the commands. Each takes a provider that is a doubaoaccount.Holder.
func All() []providers.Command {
	return []providers.Command{
		{
			Name: "login", Summary: "Sign in through a browser window", Setup: setUpLogin, Offers: offerLogin,
			Details: "The browser has a profile of its own, which is deleted afterwards. Only Doubao's\n" +
				"cookies are kept, and a running gateway uses them from its next request on.\n" +
				"On a machine with no display, set X_ADAPTER_DOUBAO_COOKIE instead.",
		},
		{
			Name: "refresh", Summary: "Ask Doubao Work whether it still accepts the login", Setup: func(*flag.FlagSet) action { return refresh },
			Details: "Its cookies cannot be renewed. Once they have expired, run: x-adapter doubao login",
		},
	}
}

func accountOf(provider providers.Provider) (*doubaoaccount.Account, error) {
	holder, ok := provider.(doubaoaccount.Holder)
	if !ok {
		return nil, &providers.Error{Code: "provider_not_found", Message: `the provider "doubao" is not Doubao Work`}
	}
	return holder.Account(), nil
}

func offerLogin(provider providers.Provider) []providers.Offer {
	account, err := accountOf(provider)
	if err != nil || account.Overridden() {
		return nil
	}
	if _, err := account.Login(); err == nil {
		return nil
	}
	return []providers.Offer{{Title: "Doubao Work: sign in through a browser window"}}
}

// credentialSummary is all that the output says of a Doubao credential.
type credentialSummary struct {
	CookieCount int      `json:"cookieCount"`
	CookieBytes int      `json:"cookieBytes"`
	QueryKeys   []string `json:"queryKeys"`
}

func summarize(c doubaoaccount.Credential) credentialSummary {
	return credentialSummary{CookieCount: c.CookieCount(), CookieBytes: len(c.Cookie), QueryKeys: c.Query.Keys()}
}

func warnAbout(credential doubaoaccount.Credential, terminal providers.Terminal) {
	if warning := credential.Warning(); warning != "" {
		fmt.Fprintln(terminal.Stderr, "Warning: "+warning)
	}
}
