package traeaccount

import (
	"os"
	"strings"
)

const (
	appID            = "6eefa01c-1036-4c7e-9ca5-d891f63bfcd8"
	fallbackClientID = "ono9krqynydwx5"
)

// Product is the build of the official client that a sign-in belongs to. Trae
// decides by it which models an account may call.
type Product struct {
	AppVersion    string `json:"appVersion"`
	PluginVersion string `json:"pluginVersion"`
	VersionCode   string `json:"versionCode"`
	Quality       string `json:"quality"`
}

func (r Realm) fallbackProduct() Product {
	if r == CN {
		return Product{AppVersion: "3.4.2", PluginVersion: "2.3.91092", VersionCode: "20260917", Quality: "stable"}
	}
	return Product{AppVersion: "3.6.2", PluginVersion: "2.3.91093", VersionCode: "20260917", Quality: "stable"}
}

// manifest is the official client's public product.json.
type manifest struct {
	AppVersion    string `json:"appVersion"`
	PluginVersion string `json:"tronBuildVersion"`
	VersionCode   string `json:"traeVersionCode"`
	Quality       string `json:"quality"`
	App           struct {
		Auth struct {
			ClientIDs map[string]string `json:"TRAE"` // by quality
		} `json:"authConfig"`
	} `json:"iCubeApp"`
}

// identity resolves what a new sign-in is stored with: each value from the
// settings, else from the installed client, else from the fallback.
func (a *Account) identity() (product Product, clientID string) {
	set, installed, fallback := a.overrides, a.installedManifest(), a.realm.fallbackProduct()
	product = Product{
		AppVersion:    First(set.AppVersion, installed.AppVersion, fallback.AppVersion),
		PluginVersion: First(set.PluginVersion, installed.PluginVersion, fallback.PluginVersion),
		VersionCode:   First(set.VersionCode, installed.VersionCode, fallback.VersionCode),
		Quality:       First(set.Quality, installed.Quality, fallback.Quality),
	}
	ids := installed.App.Auth.ClientIDs
	return product, First(set.ClientID, ids[strings.ToLower(product.Quality)], ids["stable"], fallbackClientID)
}

func (a *Account) installedManifest() manifest {
	for _, path := range append([]string{a.overrides.ProductPath}, a.machine.productPaths(a.realm)...) {
		var found manifest
		if data, err := os.ReadFile(path); err == nil && Decode(data, &found) {
			return found
		}
	}
	return manifest{}
}
