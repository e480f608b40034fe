package command

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

type loginResult struct {
	Login    string            `json:"login"`
	Provider string            `json:"provider"`
	Realm    traeaccount.Realm `json:"realm"`
}

func setUpLogin(flags *flag.FlagSet) action {
	noBrowser := flags.Bool("no-browser", false, "print the address, and open no browser")
	return func(ctx context.Context, account *traeaccount.Account, terminal providers.Terminal) error {
		stored, err := account.Login(ctx, func(address string) {
			fmt.Fprintf(terminal.Stderr, "Sign in to %s in a browser on this machine:\n\n%s\n\n", account.Realm().Name(), address)
			if !*noBrowser {
				if err := openBrowser(address); err != nil {
					fmt.Fprintln(terminal.Stderr, "No browser could be opened, so open that address yourself.")
				}
			}
			fmt.Fprintln(terminal.Stderr, "Waiting for the browser. Ctrl-C cancels.")
		})
		if err != nil {
			return err
		}
		result := loginResult{Login: "completed", Provider: "trae", Realm: stored.Realm}
		terminal.Print(result, func(w io.Writer) { describeSignIn(w, stored) })
		return nil
	}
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
