package traeaccount

import (
	"path/filepath"
	"testing"
)

func TestImportFindsTheAppOnEachSystem(t *testing.T) {
	for _, c := range []struct{ goos, storage, product string }{
		{"linux", "home/.config/trae", "usr/share/trae/resources"},
		{"linux", "XDG_CONFIG_HOME/Trae", "opt/Trae/resources"},
		{"darwin", "home/Library/Application Support/Trae", "Applications/Trae.app/Contents/Resources"},
		{"darwin", "home/Library/Application Support/TRAE", "home/Applications/TRAE.app/Contents/Resources"},
		{"darwin", "home/Library/Application Support/TRAE SOLO", "Applications/TRAE SOLO.app/Contents/Resources"},
		{"darwin", "home/Library/Application Support/trae-solo", "home/Applications/trae-solo.app/Contents/Resources"},
		{"windows", "home/AppData/Roaming/TRAE SOLO", "ProgramFiles/TRAE SOLO/resources"},
		{"windows", "APPDATA/Trae", "LOCALAPPDATA/Programs/Trae/resources"},
	} {
		account, root := newAccount(t, Global, Overrides{}), t.TempDir()
		inRoot := func(name string) string { return filepath.Join(root, name) }
		account.machine = machine{goos: c.goos, root: root, home: inRoot("home"), getenv: inRoot}
		write(t, inRoot(c.storage+"/User/globalStorage/storage.json"), read(t, sampleStorage))
		write(t, inRoot(c.product+"/app/product.json"), `{"appVersion":"7.7.7"}`)
		if got, err := account.Import(t.Context(), ImportOptions{}); err != nil || got.Product.AppVersion != "7.7.7" {
			t.Errorf("%+v: version %q, %v", c, got.Product.AppVersion, err)
		}

		other := newAccount(t, CN, Overrides{})
		other.machine = account.machine
		_, err := other.Import(t.Context(), ImportOptions{})
		wantCode(t, err, "missing_trae_official_storage")
	}
}

func TestImportExpandsATilde(t *testing.T) {
	account := newAccount(t, Global, Overrides{})
	write(t, filepath.Join(account.machine.home, "copy.json"), read(t, sampleStorage))
	if _, err := account.Import(t.Context(), ImportOptions{Storage: "~/copy.json"}); err != nil {
		t.Error(err)
	}
}

func TestIdentityComesFromSettingsThenTheAppThenTheFallback(t *testing.T) {
	const installed = `{"version":"1.100.0","appVersion":"4.0.0","tronBuildVersion":"2.9.1","traeVersionCode":"20270101","quality":"Beta",
		"iCubeApp":{"authConfig":{"TRAE":{"stable":"stable-id","beta":"beta-id"}}}}`
	for name, c := range map[string]struct {
		manifest string
		set      Overrides
		want     Product
		clientID string
	}{
		"not an object": {"[]", Overrides{}, Product{"3.4.20", "2.3.91092", "20261110", "stable"}, "ono9krqynydwx5"},
		"installed":     {installed, Overrides{}, Product{"4.0.0", "2.9.1", "20261110", "Beta"}, "beta-id"},
		"other quality": {installed, Overrides{Quality: "dev"}, Product{"4.0.0", "2.9.1", "20261110", "dev"}, "stable-id"},
		"all set": {
			installed, Overrides{ClientID: "id", AppVersion: "a", PluginVersion: "p", VersionCode: "c", Quality: "q"},
			Product{"a", "p", "c", "q"}, "id",
		},
	} {
		c.set.ProductPath = write(t, filepath.Join(t.TempDir(), "product.json"), c.manifest)
		if got, clientID := newAccount(t, CN, c.set).identity(ide); got != c.want || clientID != c.clientID {
			t.Errorf("%s: got %+v and %s", name, got, clientID)
		}
	}
}
