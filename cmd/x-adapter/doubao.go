package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) doubaoCommand() *cobra.Command {
	doubao := &cobra.Command{
		Use:   "doubao",
		Short: "Manage the login to Doubao Work",
		Args:  cobra.NoArgs, // with RunE, this makes a mistyped subcommand an error
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	doubao.AddCommand(a.doubaoLoginCommand(), a.doubaoRefreshCommand(), a.modelsCommand("doubao"))
	return doubao
}

func (a *app) doubaoAccount() (*doubaoaccount.Account, error) {
	provider, err := a.provider("doubao")
	if err != nil {
		return nil, err
	}
	holder, ok := provider.(doubaoaccount.Holder)
	if !ok {
		return nil, &providers.Error{Code: "provider_not_found", Message: `the provider "doubao" is not Doubao Work`}
	}
	return holder.Account(), nil
}

// credentialSummary is all that the output says of a Doubao credential.
type credentialSummary struct {
	CookieCount int      `json:"cookieCount"`
	CookieBytes int      `json:"cookieBytes"`
	QueryKeys   []string `json:"queryKeys"`
}

func summarize(c doubaoaccount.Credential) credentialSummary {
	return credentialSummary{c.CookieCount(), len(c.Cookie), c.Query.Keys()}
}

func warnAbout(credential doubaoaccount.Credential) {
	if warning := credential.Warning(); warning != "" {
		fmt.Fprintln(os.Stderr, "Warning: "+warning)
	}
}

func (a *app) doubaoRefreshCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "refresh",
		Short: "Ask Doubao Work whether it still accepts the login",
		Long: "Ask Doubao Work whether it still accepts the login.\n\n" +
			"Its cookies cannot be renewed. Once they have expired, run: x-adapter doubao login",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			account, err := a.doubaoAccount()
			if err != nil {
				return err
			}
			credential, err := account.Credential()
			if err != nil {
				return err
			}
			if err := account.ClientWith(credential).Check(cmd.Context()); err != nil {
				return err
			}
			warnAbout(credential)
			source, place := "config_file", account.Path()
			if account.Overridden() {
				source, place = "env", "the cookie setting"
			}
			type described struct {
				Present bool   `json:"present"`
				Source  string `json:"source"`
				credentialSummary
			}
			a.print(struct {
				Refreshed  bool      `json:"refreshed"`
				Provider   string    `json:"provider"`
				Credential described `json:"credential"`
			}{true, "doubao", described{true, source, summarize(credential)}}, func(w io.Writer) {
				fmt.Fprintf(w, "Doubao Work accepts the login in %s.\n", place)
			})
			return nil
		},
	}
}
