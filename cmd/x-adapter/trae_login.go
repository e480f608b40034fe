package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/traeaccount"
)

func (a *app) traeLoginCommand() *cobra.Command {
	var noBrowser bool
	command := a.traeRealmCommand("login", "Sign in through the browser, as a device of its own", func(cmd *cobra.Command, account *traeaccount.Account) error {
		stored, err := account.Login(cmd.Context(), func(address string) {
			fmt.Fprintf(os.Stderr, "Sign in to %s in a browser on this machine:\n\n%s\n\n", account.Realm().Name(), address)
			if !noBrowser && openBrowser(address) != nil {
				fmt.Fprintln(os.Stderr, "No browser could be opened, so open that address yourself.")
			}
			fmt.Fprintln(os.Stderr, "Waiting for the browser. Ctrl-C cancels.")
		})
		if err != nil {
			return err
		}
		a.print(struct {
			Login    string            `json:"login"`
			Provider string            `json:"provider"`
			Realm    traeaccount.Realm `json:"realm"`
		}{"completed", "trae", stored.Realm}, func(w io.Writer) { describeTraeSignIn(w, stored) })
		return nil
	})
	command.Long = "Sign in through the browser.\n\n" +
		"The first login takes one of the account's device slots. `trae import` takes none,\n" +
		"and is the better proven way."
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address, and open no browser")
	return command
}

// openBrowser does not wait, since xdg-open can last as long as the browser, and
// gives it a session of its own, so that Ctrl-C here does not close it.
func openBrowser(address string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	cmd := exec.Command(opener, address)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

func (a *app) traeRefreshCommand() *cobra.Command {
	command := a.traeRealmCommand("refresh", "Renew the tokens now", func(cmd *cobra.Command, account *traeaccount.Account) error {
		renewed, err := account.Refresh(cmd.Context())
		if err != nil {
			return err
		}
		expires := renewed.Tokens.ExpiresAt
		a.print(struct {
			Refreshed bool               `json:"refreshed"`
			Provider  string             `json:"provider"`
			Realm     traeaccount.Realm  `json:"realm"`
			ExpiresAt traeaccount.Millis `json:"expires_at"`
		}{true, "trae", renewed.Realm, expires}, func(w io.Writer) {
			fmt.Fprintf(w, "Renewed. The new token lasts until %s.\n", expires.Time().Local().Format("2006-01-02 15:04 MST"))
		})
		return nil
	})
	command.Long = "Renew the tokens now. The gateway does so by itself when a request needs it.\n\n" +
		"After an import, the app holds the same refresh token, so this can sign the app out."
	return command
}
