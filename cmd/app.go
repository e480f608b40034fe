package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// app is what the commands share: the global flags, and the user's configuration
// and providers, each opened on first use.
type app struct {
	factories []providers.Factory

	configFile string
	port       int
	json       bool

	cfg  *config.Config
	host catalog.Host
	set  *catalog.Set
}

func (a *app) sources() config.Sources {
	return config.Sources{File: a.configFile, Port: a.port, Getenv: os.Getenv, Factories: a.factories}
}

// loadConfig reads the configuration once.
func (a *app) loadConfig() (*config.Config, error) {
	if a.cfg != nil {
		return a.cfg, nil
	}
	cfg, err := config.Load(a.sources())
	if err != nil {
		return nil, err
	}
	a.cfg = cfg
	return cfg, nil
}

// loadPaths returns enough of the configuration to find the gateway and its
// files, even while config.toml has an error.
func (a *app) loadPaths() (*config.Config, error) {
	if cfg, err := a.loadConfig(); err == nil {
		return cfg, nil
	}
	return config.Salvage(a.sources())
}

// awaitGateway is daemon.AwaitSocket. It leaves the port of an installed service
// that has no process alone, since a connection would start that service.
func awaitGateway(ctx context.Context, cfg *config.Config) error {
	if (control.Client{RuntimeDir: cfg.RuntimeDir}).Listening() {
		return nil
	}
	if installed := install.Find(cfg.RuntimeDir); installed != nil && !installed.Running(ctx) {
		return nil
	}
	return daemon.AwaitSocket(ctx, cfg)
}

// openProviders opens the providers in this process, once.
func (a *app) openProviders() (*catalog.Set, error) {
	if a.set != nil {
		return a.set, nil
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	a.host.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	a.host.Transient = true
	a.host.ReadOnly = daemon.Owned(cfg.RuntimeDir)
	a.set, err = a.host.Open(cfg)
	return a.set, err
}

func (a *app) openProvider(id string) (providers.Provider, error) {
	set, err := a.openProviders()
	if err != nil {
		return nil, err
	}
	entry := set.Entry(id)
	if entry == nil {
		return nil, &providers.Error{Code: "provider_not_found", Message: fmt.Sprintf("there is no provider %q", id)}
	}
	return entry.Provider, nil
}

func (a *app) close() error {
	if a.set == nil {
		return nil
	}
	return errors.Join(a.set.Close(), a.host.Close())
}

// forPerson reports whether stdout is read by a person rather than a script.
func (a *app) forPerson() bool { return !a.json && isTerminal(os.Stdout) }

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// print writes a command's result: value as JSON for a script, or what human writes.
func (a *app) print(value any, human func(io.Writer)) {
	if !a.forPerson() {
		fmt.Print(printableJSON(string(jsonx.Indent(value))))
		return
	}
	var text strings.Builder
	human(&text)
	fmt.Print(printable(text.String()))
}

// noteIfSlow prints a note for a person after a delay, unless cancel is called first.
func (a *app) noteIfSlow(delay time.Duration, note string) (cancel func()) {
	if !a.forPerson() {
		return func() {}
	}
	timer := time.AfterFunc(delay, func() { fmt.Fprintln(os.Stderr, note) })
	return func() { timer.Stop() }
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// printable replaces control characters, so that an upstream's text cannot control the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && isControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// printableJSON escapes the control characters that JSON allows in a string, since a
// pipe often ends at a terminal. The value stays the same.
func printableJSON(text string) string {
	var escaped strings.Builder
	for {
		at := strings.IndexFunc(text, func(r rune) bool { return r > '~' && isControl(r) })
		if at < 0 {
			return escaped.String() + text
		}
		code, size := utf8.DecodeRuneInString(text[at:])
		fmt.Fprintf(&escaped, `%s\u%04x`, text[:at], code)
		text = text[at+size:]
	}
}
