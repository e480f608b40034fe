package cmd

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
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

func (a *app) config() (cfg *config.Config, err error) {
	if a.cfg == nil {
		a.cfg, err = config.Load(a.sources())
	}
	return a.cfg, err
}

// whereabouts returns enough of the configuration to find the gateway and its
// files, even while config.toml has a fault.
func (a *app) whereabouts() (*config.Config, error) {
	if cfg, err := a.config(); err == nil {
		return cfg, nil
	}
	return config.Salvage(a.sources())
}

// providers opens the providers in this process.
func (a *app) providers() (*catalog.Set, error) {
	cfg, err := a.config()
	if err == nil && a.set == nil {
		a.host.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
		a.host.Transient, a.host.ReadOnly = true, daemon.Owned(cfg.RuntimeDir)
		a.set, err = a.host.Open(cfg)
	}
	return a.set, err
}

func (a *app) provider(id string) (providers.Provider, error) {
	set, err := a.providers()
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

// printable keeps a name or a message from an upstream from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// printableJSON escapes the control codes that JSON lets stand in a string, since a
// pipe often ends at a terminal. The value stays the same.
func printableJSON(text string) string {
	var escaped strings.Builder
	for {
		at := strings.IndexFunc(text, func(r rune) bool { return r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) })
		if at < 0 {
			return escaped.String() + text
		}
		code, size := utf8.DecodeRuneInString(text[at:])
		fmt.Fprintf(&escaped, `%s\u%04x`, text[:at], code)
		text = text[at+size:]
	}
}
