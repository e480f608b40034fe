package traeaccount

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	ideClientID  = "ono9krqynydwx5"
	soloClientID = "en1oxy7wnw8j9n"
)

func wantWords(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%v lacks %q", err, word)
		}
	}
}

func storageWith(t *testing.T, login string) string {
	t.Helper()
	return withValue(plainStorage(t), loginKey, func(jsonx.Value) string {
		return `{"token":"FAKE-a","refreshToken":"FAKE-r","expiresAt":4070908800,` + login + `}`
	})
}

func TestImportTakesTheFirstAppThatIsSignedIn(t *testing.T) {
	signedIn := storageWith(t, `"userId":"1"`)
	const signedOut = `{"theme":"dark"}`
	for name, c := range map[string]struct {
		realm    Realm
		folders  map[string]string
		clientID string
	}{
		"SOLO alone":         {Global, map[string]string{".config/TRAE SOLO": signedIn}, soloClientID},
		"SOLO CN alone":      {CN, map[string]string{".config/trae-solo-cn": signedIn}, soloClientID},
		"both":               {CN, map[string]string{".config/trae-cn": signedIn, "XDG_CONFIG_HOME/TRAE SOLO CN": signedIn}, ideClientID},
		"the IDE signed out": {CN, map[string]string{".config/Trae CN": signedOut, ".config/TRAE SOLO CN": signedIn}, soloClientID},
		"an emptied sign-in": {Global, map[string]string{".config/Trae": `{"` + loginKey + `":""}`, ".config/trae-solo": signedIn}, soloClientID},
		"a leftover folder":  {Global, map[string]string{"XDG_CONFIG_HOME/Trae": signedOut, ".config/trae": signedIn}, ideClientID},
	} {
		account := newAccount(t, c.realm, Overrides{})
		home := filepath.Join(t.TempDir(), "solomon")
		account.machine.home = home
		account.machine.getenv = func(name string) string { return filepath.Join(home, name) }
		for folder, content := range c.folders {
			write(t, filepath.Join(home, folder, "User/globalStorage/storage.json"), content)
		}
		got, err := account.Import(t.Context(), ImportOptions{})
		if err != nil || got.Tokens.ClientID != c.clientID || (got.Product.AppVersion == "0.1.69") != (c.clientID == soloClientID) {
			t.Errorf("%s: client %q of version %s, %v", name, got.Tokens.ClientID, got.Product.AppVersion, err)
		}
	}
}

func TestAGivenStorageIsOfTheEditionThatItsFolderNames(t *testing.T) {
	root := t.TempDir()
	stored := func(name string) string { return write(t, filepath.Join(root, name), plainStorage(t)) }
	link := filepath.Join(root, "link.json")
	if err := os.Symlink(stored("TRAE SOLO/User/globalStorage/storage.json"), link); err != nil {
		t.Fatal(err)
	}
	paths := map[string]string{
		stored("My Solo copy/User/globalStorage/storage.json"): soloClientID,
		stored("solo/Trae/User/globalStorage/storage.json"):    ideClientID,
		stored("solo/storage.json"):                            ideClientID,
		link:                                                   soloClientID,
		"storage.json":                                         soloClientID,
	}
	t.Chdir(filepath.Join(root, "TRAE SOLO/User/globalStorage"))
	for path, want := range paths {
		got, err := newAccount(t, Global, Overrides{}).Import(t.Context(), ImportOptions{Storage: path})
		if err != nil || got.Tokens.ClientID != want {
			t.Errorf("%s: client %q, %v", path, got.Tokens.ClientID, err)
		}
	}
}

func TestEachEditionHasItsLineInTheManifest(t *testing.T) {
	manifest := write(t, filepath.Join(t.TempDir(), "product.json"),
		`{"iCubeApp":{"authConfig":{"scope":"odd","TRAE":{"stable":"one"},"SOLO":{"stable":"two"}}}}`)
	for app, want := range map[edition]string{ide: "one", solo: "two"} {
		if _, got := newAccount(t, CN, Overrides{ProductPath: manifest}).identity(app); got != want {
			t.Errorf("%s has the client %q, want %q", app.line, got, want)
		}
	}
}

func TestTheDeviceInUse(t *testing.T) {
	const aha = "aha-00112233445566778899aabbccddeeff"
	for _, c := range []struct {
		inUse  string
		others []string
		words  string
	}{
		{inUse: "7", others: []string{aha, "aha-2", ""}},
		{inUse: aha},
		{inUse: "7", others: []string{"8", aha}, words: "3 device keys, 2 of them with an all-digit ID"},
		{inUse: aha, others: []string{"aha-2"}, words: "2 device keys, 0 of them"},
	} {
		storage := replace(t, plainStorage(t), sampleDeviceKey, deviceKeyPrefix+c.inUse)
		for _, id := range c.others {
			storage = replace(t, storage, "{", `{"`+deviceKeyPrefix+id+`":"not to be decoded!",`)
		}
		got, err := importText(t, newAccount(t, Global, Overrides{}), storage, false)
		if c.words != "" {
			wantCode(t, err, "invalid_trae_official_device")
			wantWords(t, err, c.words, "trae login")
		} else if err != nil || got.Device.DeviceID != c.inUse {
			t.Errorf("beside %q: device %q, %v", c.others, got.Device.DeviceID, err)
		}
	}
}

func TestUnsupportedAccountsAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		realm              Realm
		login, kind, found string
	}{
		{Global, `"host":"https://grow-normal.traeapi.us"`, "US cluster", "(grow-normal.traeapi.us)"},
		{Global, `"loginHost":"HTTPS://FAKE-user@New.TraeAPI.us:8443/a?FAKE-b"`, "US cluster", "(new.traeapi.us)"},
		{Global, `"host":"growsg-normal.trae.ai","loginHost":"traeapi.us"`, "US cluster", "(traeapi.us)"},
		{Global, `"userRegion":"usttp"`, "US cluster", "US-TTP"},
		{Global, `"userRegion":{"region":"US","_aiRegion":"US-TTP"}`, "US cluster", "US-TTP"},
		{Global, `"account":{"storeRegion":"us_ttp"}`, "US cluster", "US-TTP"},
		{CN, `"host":"https://console.enterprise.trae.cn"`, "enterprise", "(console.enterprise.trae.cn)"},
		{CN, `"loginHost":"enterprise.trae.cn/"`, "enterprise", "(enterprise.trae.cn)"},
	} {
		account := newAccount(t, c.realm, Overrides{})
		_, err := importText(t, account, storageWith(t, c.login), false)
		wantCode(t, err, "unsupported_trae_account")
		wantWords(t, err, c.kind, c.found, "signing in again will not help")
		if _, err := account.Load(); !IsSignedOut(err) {
			t.Errorf("%s was stored: %v", c.login, err)
		}
	}
	_, err := importText(t, newAccount(t, Global, Overrides{}), storageWith(t, `"host":"https://nottraeapi.us/FAKE-a"`), false)
	wantCode(t, err, "invalid_trae_host")
	wantWords(t, err, "(nottraeapi.us)")
}

func TestAStoredUnsupportedAccountSendsNothingAndCanBeReplaced(t *testing.T) {
	for _, host := range []string{"grow-normal.traeapi.us", "console.enterprise.trae.cn"} {
		account, network := renewable(t, answers(200, "{}"))
		write(t, account.Path(), replace(t, read(t, account.Path()), "growsg-normal.trae.ai", host))
		_, err := account.Access()
		wantCode(t, err, "unsupported_trae_account")
		wantWords(t, err, host)
		_, err = account.Refresh(t.Context())
		wantCode(t, err, "unsupported_trae_account")
		network.wantExchanges(t, 0)
		if _, err := importText(t, account, plainStorage(t), true); err != nil {
			t.Error(err)
		}
	}
}

func TestWSLIsToldTheWindowsPath(t *testing.T) {
	account := newAccount(t, CN, Overrides{})
	_, err := account.Import(t.Context(), ImportOptions{})
	if strings.Contains(err.Error(), "/mnt/c") {
		t.Errorf("outside WSL: %v", err)
	}
	account.machine.getenv = func(name string) string { return map[string]string{"WSL_DISTRO_NAME": "Ubuntu"}[name] }
	for _, given := range []string{"", `C:\Users\me\storage.json`} {
		_, err := account.Import(t.Context(), ImportOptions{Storage: given})
		wantCode(t, err, "missing_trae_official_storage")
		wantWords(t, err, "--storage '/mnt/c/Users/<Windows user>/AppData/Roaming/Trae CN/User/globalStorage/storage.json'", "TRAE SOLO CN")
	}
}

func TestASignInOfANewFormIsDescribedWithoutItsValues(t *testing.T) {
	_, err := importText(t, newAccount(t, Global, Overrides{}), replace(t, plainStorage(t), `"token"`, `"jwt"`), false)
	wantCode(t, err, "invalid_trae_official_credentials")
	wantWords(t, err, "accessToken is missing", "login.jwt:string")
}

func TestTheVersionCodeSent(t *testing.T) {
	for _, c := range []struct{ stored, set, want string }{
		{"20250325", "", "20260924"},
		{"20260917", "", "20260924"},
		{"9", "", "20260924"},
		{"latest", "", "20260924"},
		{"20270101", "", "20270101"},
		{"20270101", " 20260811 ", "20260811"},
	} {
		account := newAccount(t, Global, Overrides{VersionCode: c.set})
		file := replace(t, read(t, "testdata/auth.json"), "20260924", c.stored)
		write(t, account.Path(), file)
		header := access(t, account).Header("*/*")
		if header.Get("X-Ide-Version-Code") != c.want || header.Get("X-App-Version-Code") != c.want || read(t, account.Path()) != file {
			t.Errorf("%+v: sent %v", c, header)
		}
	}
}

func TestARefusedRenewalIsExplained(t *testing.T) {
	refusal := func(code string) string { return `{"ResponseMetadata":{"Error":{"Code":` + code + `}}}` }
	for reply, words := range map[string][]string{
		refusal(`"10101"`): {"10101", "TRAE SOLO", soloClientID},
		refusal(`20403`):   {"20403", "another device"},
		refusal(`"20405"`): {"20405", "proof"},
		refusal(`"20101"`): {"20101", "spent"},
		"<html>":           {"web page", "proxy"},
	} {
		account, host := renewable(t, answers(403, reply))
		_, err := account.Refresh(t.Context())
		wantCode(t, err, "expired_trae_credentials")
		wantWords(t, err, words...)
		host.wantExchanges(t, 1)
	}
}

func TestImportingAgainCorrectsTheEdition(t *testing.T) {
	account, _ := renewable(t, func(body []byte) (int, string) {
		if !strings.Contains(string(body), soloClientID) || !strings.Contains(string(body), `"SOLO_PC"`) {
			return 400, `{"Error":{"Code":"10101"}}`
		}
		return 200, `{"Token":"new"}`
	})
	_, err := account.Refresh(t.Context())
	wantCode(t, err, "expired_trae_credentials")

	account.overrides.ClientID = soloClientID
	if _, err := importText(t, account, plainStorage(t), true); err != nil {
		t.Fatal(err)
	}
	if _, err := account.Refresh(t.Context()); err != nil {
		t.Error(err)
	}
}
