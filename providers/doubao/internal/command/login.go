package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaologin"
)

type loginFlags struct {
	browser                       string
	timeout                       time.Duration
	noSave, verbose, createBridge bool
}

type loginResult struct {
	Provider string `json:"provider"`
	Login    string `json:"login"`
	OK       bool   `json:"ok"`
	credentialSummary
	ConfigPath string                `json:"configPath,omitempty"`
	Bridge     *doubaoaccount.Bridge `json:"bridge,omitzero"`
}

func setUpLogin(set *flag.FlagSet) action {
	var flags loginFlags
	set.StringVar(&flags.browser, "chrome", "", "use the Chrome, Chromium or Edge at `PATH`")
	set.Func("timeout-ms", "give up after `N` milliseconds, in place of the setting login_timeout", flags.setTimeout)
	set.BoolVar(&flags.noSave, "no-save", false, "try the login, and keep nothing")
	set.BoolVar(&flags.verbose, "verbose", false, "also print the failures that keep the login waiting")
	set.BoolVar(&flags.createBridge, "create-bridge", false, "add the tool bridge's connector to your account (experimental; tools work without it; asks first)")
	return func(ctx context.Context, provider providers.Provider, terminal providers.Terminal) error {
		return login(ctx, provider, terminal, flags)
	}
}

func (f *loginFlags) setTimeout(text string) error {
	milliseconds, err := strconv.ParseInt(text, 0, 64)
	if err != nil || milliseconds <= 0 {
		return errors.New("it must be above zero, and a whole number")
	}
	f.timeout = time.Duration(min(milliseconds, math.MaxInt32)) * time.Millisecond
	return nil
}

func login(ctx context.Context, provider providers.Provider, terminal providers.Terminal, flags loginFlags) error {
	account, err := accountOf(provider)
	if err != nil {
		return err
	}
	if flags.createBridge {
		if err := confirmBridge(ctx, terminal); err != nil {
			return err
		}
	}
	credential, err := doubaologin.Run(ctx, account, doubaologin.Options{
		Browser:  flags.browser,
		Timeout:  cmp.Or(flags.timeout, account.LoginTimeout()),
		Progress: loginProgress(terminal, flags.verbose),
	})
	if err != nil {
		return err
	}

	result := loginResult{Provider: "doubao", Login: "completed", OK: true, credentialSummary: summarize(credential)}
	if !flags.noSave {
		if err := account.Save(credential); err != nil {
			return err
		}
		result.ConfigPath = account.Path()
		if account.Overridden() {
			fmt.Fprintln(terminal.Stderr, "This login is not used while the cookie setting (X_ADAPTER_DOUBAO_COOKIE) is set.")
		}
	}
	warnAbout(credential, terminal)
	if flags.createBridge {
		bridge, err := account.ClientWith(credential).EnsureConnector(ctx)
		if err != nil {
			result.describeLogin(terminal.Stderr) // the login itself has succeeded
			return err
		}
		result.Bridge = &bridge
	}
	terminal.Print(result, result.describe)
	return nil
}

func loginProgress(terminal providers.Terminal, verbose bool) func(doubaologin.Wait) {
	var last string
	return func(wait doubaologin.Wait) {
		if wait.For != last {
			last = wait.For
			fmt.Fprintf(terminal.Stderr, "Waiting for %s…\n", wait.For)
		}
		if verbose && wait.Cause != "" {
			fmt.Fprintln(terminal.Stderr, "  "+wait.Cause)
		}
	}
}

// confirmBridge takes nothing but a typed yes, since a connector changes the account.
func confirmBridge(ctx context.Context, terminal providers.Terminal) error {
	if terminal.Confirm == nil {
		return &providers.Error{Code: "terminal_required", Message: "--create-bridge has to ask you first", Hint: "run it in a terminal, with no pipe"}
	}
	question := fmt.Sprintf("Tools work without the bridge, which is experimental. It needs a personal connector, %q,\n"+
		"which stays in your account until you remove it there.\n"+
		"Create it after the login, if it is missing?", doubaoaccount.ConnectorName)
	if terminal.Confirm(ctx, question) {
		return nil
	}
	return &providers.Error{Code: "doubao_bridge_declined", Message: "nothing was changed", Hint: "to sign in without the connector, leave out --create-bridge"}
}

func (r loginResult) describeLogin(w io.Writer) {
	if r.ConfigPath == "" {
		fmt.Fprintln(w, "Doubao Work accepted the login. It was not saved.")
	} else {
		fmt.Fprintf(w, "Signed in to Doubao Work, and saved the login in %s. `x-adapter models` lists its models.\n", r.ConfigPath)
	}
}

func (r loginResult) describe(w io.Writer) {
	r.describeLogin(w)
	if r.Bridge == nil {
		return
	}
	switch {
	case !r.Bridge.Created:
		fmt.Fprintf(w, "The connector %q was there already.\n", doubaoaccount.ConnectorName)
	case r.Bridge.Listed:
		fmt.Fprintf(w, "Created the connector %q.\n", doubaoaccount.ConnectorName)
	default:
		fmt.Fprintf(w, "Created the connector %q. Doubao does not list it yet; tools go through the prompt until it does.\n", doubaoaccount.ConnectorName)
	}
}
