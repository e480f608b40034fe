package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/internal/doubaologin"
	"github.com/xadapter/x-adapter/providers"
)

type doubaoLoginFlags struct {
	browser                       string
	timeout                       time.Duration
	noSave, verbose, createBridge bool
}

type doubaoLoginResult struct {
	Provider string `json:"provider"`
	Login    string `json:"login"`
	OK       bool   `json:"ok"`
	credentialSummary
	ConfigPath string                `json:"configPath,omitempty"`
	Bridge     *doubaoaccount.Bridge `json:"bridge,omitzero"`
}

func (a *app) doubaoLoginCommand() *cobra.Command {
	var (
		flags     doubaoLoginFlags
		timeoutMS int
	)
	command := &cobra.Command{
		Use:   "login",
		Short: "Sign in through a browser window",
		Long: "Sign in through a browser window.\n\n" +
			"The browser has a profile of its own, which is deleted afterwards. Only Doubao's\n" +
			"cookies are kept, and a running gateway uses them from its next request on.\n" +
			"On a machine with no display, set X_ADAPTER_DOUBAO_COOKIE instead.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("timeout-ms") && timeoutMS <= 0 {
				return &providers.Error{Code: "invalid_usage", Message: "--timeout-ms must be above zero"}
			}
			flags.timeout = time.Duration(min(timeoutMS, math.MaxInt32)) * time.Millisecond
			return a.doubaoLogin(cmd.Context(), flags)
		},
	}
	set := command.Flags()
	set.StringVar(&flags.browser, "chrome", "", "use the Chrome, Chromium or Edge at `PATH`")
	set.IntVar(&timeoutMS, "timeout-ms", 0, "give up after `N` milliseconds, in place of the setting login_timeout")
	set.BoolVar(&flags.noSave, "no-save", false, "try the login, and keep nothing")
	set.BoolVar(&flags.verbose, "verbose", false, "also print the failures that keep the login waiting")
	set.BoolVar(&flags.createBridge, "create-bridge", false, "add the tool bridge's connector to your account (experimental; tools work without it; asks first)")
	return command
}

func (a *app) doubaoLogin(ctx context.Context, flags doubaoLoginFlags) error {
	// A closed terminal must not leave the profile behind.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	account, err := a.doubaoAccount()
	if err != nil {
		return err
	}
	if flags.createBridge {
		if err := confirmBridge(ctx); err != nil {
			return err
		}
	}
	credential, err := doubaologin.Run(ctx, account, doubaologin.Options{
		Browser:  flags.browser,
		Timeout:  cmp.Or(flags.timeout, account.LoginTimeout()),
		Progress: loginProgress(flags.verbose),
	})
	if err != nil {
		return err
	}

	result := doubaoLoginResult{Provider: "doubao", Login: "completed", OK: true, credentialSummary: summarize(credential)}
	if !flags.noSave {
		if err := account.Save(credential); err != nil {
			return err
		}
		result.ConfigPath = account.Path()
		if account.Overridden() {
			fmt.Fprintln(os.Stderr, "This login is not used while the cookie setting (X_ADAPTER_DOUBAO_COOKIE) is set.")
		}
	}
	warnAbout(credential)
	if flags.createBridge {
		bridge, err := account.ClientWith(credential).EnsureConnector(ctx)
		if err != nil {
			result.describeLogin(os.Stderr) // it stands, whatever became of the connector
			return err
		}
		result.Bridge = &bridge
	}
	a.print(result, result.describe)
	return nil
}

func loginProgress(verbose bool) func(doubaologin.Wait) {
	var last string
	return func(wait doubaologin.Wait) {
		if wait.For != last {
			last = wait.For
			fmt.Fprintf(os.Stderr, "Waiting for %s…\n", wait.For)
		}
		if verbose && wait.Cause != "" {
			fmt.Fprintln(os.Stderr, "  "+printable(wait.Cause))
		}
	}
}

// confirmBridge takes nothing but a typed yes, since a connector changes the account.
func confirmBridge(ctx context.Context) error {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return &providers.Error{Code: "terminal_required", Message: "--create-bridge has to ask you first", Hint: "run it in a terminal, with no pipe"}
	}
	fmt.Printf("Tools work without the bridge, which is experimental. It needs a personal connector, %q,\n"+
		"which stays in your account until you remove it there.\n"+
		"Create it after the login, if it is missing? [y/N] ", doubaoaccount.ConnectorName)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of input is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Println()
	}
	return &providers.Error{Code: "doubao_bridge_declined", Message: "nothing was changed", Hint: "to sign in without the connector, leave out --create-bridge"}
}

func (r doubaoLoginResult) describeLogin(w io.Writer) {
	if r.ConfigPath == "" {
		fmt.Fprintln(w, "Doubao Work accepted the login. It was not saved.")
	} else {
		fmt.Fprintf(w, "Signed in to Doubao Work, and saved the login in %s. Next: x-adapter models\n", r.ConfigPath)
	}
}

func (r doubaoLoginResult) describe(w io.Writer) {
	r.describeLogin(w)
	switch {
	case r.Bridge == nil:
	case !r.Bridge.Created:
		fmt.Fprintf(w, "The connector %q was there already.\n", doubaoaccount.ConnectorName)
	case r.Bridge.Listed:
		fmt.Fprintf(w, "Created the connector %q.\n", doubaoaccount.ConnectorName)
	default:
		fmt.Fprintf(w, "Created the connector %q. Doubao does not list it yet; tools fail until it does.\n", doubaoaccount.ConnectorName)
	}
}
