// Package traeaccount keeps a user's Trae sign-ins, one for each realm: the hosts
// that they may be sent to, the auth.json that holds them, their import from the
// official client or login through the browser, and their renewal. The CLI and the
// provider share it.
package traeaccount

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/google/uuid"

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

// Access is what a request to the data host needs.
type Access struct {
	// BaseURL is on the allowlist, and has no trailing slash.
	BaseURL string
	// UID is empty when it is not known.
	UID     string
	Product Product

	tokens Tokens
	device Device
	readAt time.Time
}

// Access reads the stored credentials, which may be due for Fresh. The error is a *providers.Error.
func (a *Account) Access() (Access, error) {
	stored, err := a.Load()
	if err != nil {
		return Access{}, err
	}
	return a.accessOf(stored), nil
}

// effective applies the user's versions. Trae lists no models for an old version code,
// and raising it must not take a new sign-in.
func (a *Account) effective(product Product) Product {
	product.AppVersion = First(a.overrides.AppVersion, product.AppVersion)
	product.PluginVersion = First(a.overrides.PluginVersion, product.PluginVersion)
	product.VersionCode = First(a.overrides.VersionCode, newerCode(product.VersionCode, a.realm.versionCode()))
	return product
}

func (a *Account) accessOf(stored Credentials) Access {
	return Access{
		BaseURL: cmp.Or(a.overrides.DataBaseURL, stored.Region.dataURL()),
		UID:     stored.User.UID,
		Product: a.effective(stored.Product),
		tokens:  stored.Tokens,
		device:  stored.Device,
		readAt:  time.Now(),
	}
}

// Edition is "ide" or "solo".
func (a Access) Edition() string {
	if editionOfClient(a.tokens.ClientID) == solo {
		return "solo"
	}
	return "ide"
}

// Secrets lists what must be removed from anything that Trae says.
func (a Access) Secrets() []string { return []string{a.tokens.AccessToken, a.tokens.RefreshToken} }

// Header returns the headers for one request, whose reply is of the type accept.
func (a Access) Header(accept string) http.Header {
	header := http.Header{
		"Accept":             {accept},
		"Content-Type":       {"application/json"},
		"User-Agent":         {"Trae/" + a.Product.AppVersion},
		"Authorization":      {tokenScheme + a.tokens.AccessToken},
		"X-Cloudide-Token":   {a.tokens.AccessToken},
		"X-Ide-Token":        {a.tokens.AccessToken},
		"X-App-Id":           {appID},
		"X-Device-Id":        {a.device.DeviceID},
		"X-Machine-Id":       {a.device.MachineID},
		"X-Request-Id":       {uuid.NewString()},
		"X-App-Version":      {a.Product.AppVersion},
		"X-Ide-Version":      {a.Product.AppVersion},
		"X-App-Version-Code": {a.Product.VersionCode},
		"X-Ide-Version-Code": {a.Product.VersionCode},
		"X-Ide-Version-Type": {a.Product.Quality},
	}
	if a.UID != "" {
		header.Set("X-Uid", a.UID)
	}
	return header
}

func authError(code, message, hint string) *providers.Error {
	return &providers.Error{Kind: providers.KindAuth, Code: code, Message: message, Hint: hint}
}
