// Package traeaccount keeps a user's Trae sign-ins, one for each realm: the hosts
// that they may be sent to, the auth.json that holds them, their import from the
// official client or login through the browser, and their renewal. The CLI and the
// provider share it.
package traeaccount

import (
	"fmt"
	"path/filepath"

	"github.com/xadapter/x-adapter/providers"
)

// Realm is Trae Global or Trae CN, each with accounts and hosts of its own.
type Realm string

// The realms.
const (
	Global Realm = "global"
	CN     Realm = "cn"
)

// Label is the realm's name for people.
func (r Realm) Label() string {
	if r == CN {
		return "CN"
	}
	return "Global"
}

// Name is the realm's full name for people.
func (r Realm) Name() string { return "Trae " + r.Label() }

// ImportCommand is the command that signs the realm in.
func (r Realm) ImportCommand() string { return "x-adapter trae import --realm " + string(r) }

// Overrides are the user's settings for one realm. An empty field changes nothing.
type Overrides struct {
	ProductPath   string `setting:"product_path,path"`
	ClientID      string `setting:"client_id"`
	AppVersion    string `setting:"app_version"`
	PluginVersion string `setting:"plugin_version"`
	VersionCode   string `setting:"version_code"`
	Quality       string `setting:"quality"`
	WebBaseURL    string `setting:"web_base_url"`
	AuthBaseURL   string `setting:"auth_base_url"`
	DataBaseURL   string `setting:"data_base_url"`
}

// Holder is implemented by the Trae provider, so that commands work on the
// accounts that the configuration describes.
type Holder interface {
	// Account fails for a name that is not a realm.
	Account(realm string) (*Account, error)
}

// Account is the sign-in of one realm, whether or not there is one yet. It holds
// no credential itself, so it sees at once what another process has stored.
type Account struct {
	realm     Realm
	dir       string
	overrides Overrides
	machine   machine
	options   Options
	// readOnly is set in the view that ReadOnly returns.
	readOnly bool
}

// New checks the overrides, and returns the account kept in <dataDir>/<realm>.
func New(realm Realm, dataDir string, overrides Overrides, options Options) (*Account, error) {
	for _, override := range []struct {
		key   string
		role  role
		value *string
	}{
		{"web_base_url", webRole, &overrides.WebBaseURL},
		{"auth_base_url", accountRole, &overrides.AuthBaseURL},
		{"data_base_url", dataRole, &overrides.DataBaseURL},
	} {
		if First(*override.value) == "" {
			*override.value = ""
			continue
		}
		base, ok := realm.baseURL(override.role, *override.value)
		if !ok {
			return nil, realm.invalidHost(fmt.Sprintf("the setting %s.%s", realm, override.key), override.role)
		}
		*override.value = base
	}
	return &Account{realm: realm, dir: filepath.Join(dataDir, string(realm)), overrides: overrides, machine: thisMachine(), options: options}, nil
}

// Realm returns the realm of the account.
func (a *Account) Realm() Realm { return a.realm }

func authError(code, message, hint string) *providers.Error {
	return &providers.Error{Kind: providers.KindAuth, Code: code, Message: message, Hint: hint}
}
