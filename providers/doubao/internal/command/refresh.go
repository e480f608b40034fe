package command

import (
	"context"
	"fmt"
	"io"

	"github.com/xadapter/x-adapter/providers"
)

type refreshResult struct {
	Refreshed  bool             `json:"refreshed"`
	Provider   string           `json:"provider"`
	Credential storedCredential `json:"credential"`
}

type storedCredential struct {
	Present bool   `json:"present"`
	Source  string `json:"source"`
	credentialSummary
}

func refresh(ctx context.Context, provider providers.Provider, terminal providers.Terminal) error {
	account, err := accountOf(provider)
	if err != nil {
		return err
	}
	credential, err := account.Credential()
	if err != nil {
		return err
	}
	if err := account.ClientWith(credential).Check(ctx); err != nil {
		return err
	}
	warnAbout(credential, terminal)

	stored := storedCredential{Present: true, Source: "config_file", credentialSummary: summarize(credential)}
	place := account.Path()
	if account.Overridden() {
		stored.Source = "env"
		place = "the cookie setting"
	}
	terminal.Print(refreshResult{Refreshed: true, Provider: "doubao", Credential: stored}, func(w io.Writer) {
		fmt.Fprintf(w, "Doubao Work accepts the login in %s.\n", place)
	})
	return nil
}
