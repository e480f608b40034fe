// Package connect points a coding client at the gateway: for good, by editing the client's own
// configuration, or for one run. It also takes an edit back, and reads where each client points now.
package connect

import (
	"cmp"
	"path/filepath"
	"strings"
)

const (
	// providerID is the gateway's name in a client's list of providers.
	providerID = "x-adapter"
	// noToken is written when the gateway needs no token, since every client requires one.
	noToken = "no-token-needed"
)

// Client is a coding agent whose configuration we know.
type Client struct {
	// Name is the client's command, and Title what people call it.
	Name, Title string
	// HasSmallModel says that the client can give titles and other small jobs to a second model.
	HasSmallModel bool

	// npmPackage installs it.
	npmPackage string
	// minWindow holds its first request and a reply.
	minWindow int
	proxy     proxyRules

	paths func(getenv func(string) string) []string
	// settings and read have one element for each of paths.
	settings func(Target) [][]setting
	read     func([]*document) Connection
	// launch hands the settings of the first file to one run of the client, above the user's own.
	launch func(*Launch, Target, []setting) error
	// commands work only as the first argument. They ask no model, so launch's arguments are left out for them.
	commands []string
	// advise, if set, adds the notes that concern this client alone. doc is its last file.
	advise func(report *Report, target Target, doc *document)

	// picked are the keys, in the last of the files, in which the client's picker saves a choice. The first holds the model.
	picked []key
	// overrides are the user's keys, in that file, that take precedence over ours.
	overrides []key
	// fetchesList means that the client asks the gateway for the models, so that none is in its files.
	fetchesList bool
	// plainJSON means that the client ignores that file if it has a comment or a trailing comma.
	plainJSON bool
}

// Clients lists the clients that can be connected.
func Clients() []Client { return []Client{claude(), codex(), pi(), openCode()} }

// directory returns what a variable names, or else a directory under the home.
func directory(getenv func(string) string, variable, underHome string) string {
	dir := cmp.Or(getenv(variable), "~/"+underHome)
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		return filepath.Join(getenv("HOME"), rest)
	}
	return dir
}
