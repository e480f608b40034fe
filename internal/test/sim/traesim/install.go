package traesim

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// StaleVersionCode is what the manifest of each real build holds. The client does not
// send it, and Trae lists no models for it.
const StaleVersionCode = "20250325"

// Install puts the official client, signed in to the account, into a home directory:
// its storage in the usual place, and its manifest. It returns the variable that
// names the manifest, whose usual place is outside any home.
func (a Account) Install(home string) (env string, err error) {
	root := ".config"
	if runtime.GOOS == "darwin" {
		root = "Library/Application Support"
	}
	app := filepath.Join(home, root, a.folder())
	if err := a.WriteStorage(filepath.Join(app, "User/globalStorage/storage.json")); err != nil {
		return "", err
	}
	manifest := filepath.Join(app, "product.json")
	return "X_ADAPTER_TRAE_" + strings.ToUpper(a.Region.Realm()) + "_PRODUCT_PATH=" + manifest, a.WriteManifest(manifest)
}

func (a Account) folder() string {
	name := "Trae"
	if a.Platform == soloPlatform {
		name = "TRAE SOLO"
	}
	if a.Region == CN {
		name += " CN"
	}
	return name
}

// WriteManifest writes the product.json of the account's build.
func (a Account) WriteManifest(path string) error {
	type byQuality struct {
		Stable string `json:"stable"`
	}
	var manifest struct {
		Version       string `json:"version"`
		AppVersion    string `json:"appVersion"`
		PluginVersion string `json:"tronBuildVersion"`
		VersionCode   string `json:"traeVersionCode"`
		Quality       string `json:"quality"`
		App           struct {
			Auth struct{ TRAE, SOLO byQuality } `json:"authConfig"`
		} `json:"iCubeApp"`
	}
	manifest.Version = "1.107.1" // of the editor that Trae is built on
	manifest.AppVersion = a.AppVersion
	manifest.PluginVersion = a.PluginVersion
	manifest.VersionCode = StaleVersionCode
	manifest.Quality = a.Quality
	manifest.App.Auth.TRAE.Stable = ideClientID
	manifest.App.Auth.SOLO.Stable = soloClientID
	return os.WriteFile(path, []byte(sim.JSON(manifest)), 0o600)
}
