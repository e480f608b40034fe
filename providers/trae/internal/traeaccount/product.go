package traeaccount

import (
	"os"
	"strconv"
	"strings"
)

const appID = "6eefa01c-1036-4c7e-9ca5-d891f63bfcd8"

// Product is the build of the official client that a sign-in belongs to. Trae
// decides by it which models an account may call.
type Product struct {
	AppVersion    string `json:"appVersion"`
	PluginVersion string `json:"pluginVersion"`
	VersionCode   string `json:"versionCode"`
	Quality       string `json:"quality"`
}

// versionCode is the newest code that the official client is known to send.
func (r Realm) versionCode() string {
	if r == CN {
		return "20261110"
	}
	return "20260924"
}

// newerCode returns the greater of two version codes. One that is no number is the lesser.
func newerCode(stored, builtIn string) string {
	have, err := strconv.ParseUint(stored, 10, 64)
	least, _ := strconv.ParseUint(builtIn, 10, 64) // a constant
	if err != nil || have < least {
		return builtIn
	}
	return stored
}

func (e edition) fallbackProduct(realm Realm) Product {
	product := Product{AppVersion: "3.6.2", PluginVersion: "2.3.91093", VersionCode: realm.versionCode(), Quality: "stable"}
	if realm == CN {
		product.AppVersion = "3.4.20"
		product.PluginVersion = "2.3.91092"
	}
	if e == solo {
		product.AppVersion = "0.1.69"
	}
	return product
}

// manifest is the official client's public product.json. Its traeVersionCode is not
// read: the client does not send that one, and Trae lists no models for it.
type manifest struct {
	AppVersion    string `json:"appVersion"`
	PluginVersion string `json:"tronBuildVersion"`
	Quality       string `json:"quality"`
	App           struct {
		ClientIDs map[string]map[string]string `json:"authConfig"` // by line, then by quality
	} `json:"iCubeApp"`
}

// identity resolves what a new sign-in is stored with: each value from the
// settings, else from the installed client, else from the fallback.
func (a *Account) identity(app edition) (product Product, clientID string) {
	set := a.overrides
	installed := a.installedManifest(app)
	fallback := app.fallbackProduct(a.realm)
	product = Product{
		AppVersion:    First(set.AppVersion, installed.AppVersion, fallback.AppVersion),
		PluginVersion: First(set.PluginVersion, installed.PluginVersion, fallback.PluginVersion),
		VersionCode:   First(set.VersionCode, fallback.VersionCode),
		Quality:       First(set.Quality, installed.Quality, fallback.Quality),
	}
	ids := installed.App.ClientIDs[app.line]
	return product, First(set.ClientID, ids[strings.ToLower(product.Quality)], ids["stable"], app.clientID)
}

func (a *Account) installedManifest(app edition) manifest {
	for _, path := range append([]string{a.overrides.ProductPath}, a.machine.productPaths(a.realm, app)...) {
		var found manifest
		if data, err := os.ReadFile(path); err == nil && Decode(data, &found) {
			return found
		}
	}
	return manifest{}
}
