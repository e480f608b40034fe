package traeaccount

import (
	"os"
	"path/filepath"
	"testing"
)

func load(t *testing.T, content string) (Credentials, error) {
	t.Helper()
	account := newAccount(t, Global, Overrides{})
	write(t, account.Path(), content)
	stored, err := account.Load()
	if read(t, account.Path()) != content {
		t.Error("reading changed the file")
	}
	return stored, err
}

func TestLoadIsLenientAboutForm(t *testing.T) {
	sample := read(t, "testdata/auth.json")
	want, err := load(t, sample)
	if err != nil || want.User.Nickname != "sample-用户" || want.Tokens.ExpiresAt != 4070908800000 {
		t.Fatalf("the sample gives %+v, %v", want, err)
	}
	forms := asSaved(sample)
	forms["padded"] = replace(t, sample, `"FAKE-access-token-1"`, `" FAKE-access-token-1\n"`)
	forms["time in a string"] = replace(t, sample, `4070908800000`, `"4070908800000"`)
	forms["time with a fraction"] = replace(t, sample, `4070908800000`, `4070908800000.5`)
	forms["unknown field"] = replace(t, sample, `"version": 1,`, `"version": 1, "solo": {"a": []},`)
	forms["trailing slash"] = replace(t, sample, `trae.ai"`, `trae.ai/"`)
	for name, content := range forms {
		if got, err := load(t, content); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, expiry := range []string{`"soon"`, `-5`, `null`, `{}`, `1e300`} {
		if got, err := load(t, replace(t, sample, `4070908800000`, expiry)); err != nil || got.Tokens.ExpiresAt != 0 {
			t.Errorf("the expiry %s reads as %d, %v", expiry, got.Tokens.ExpiresAt, err)
		}
	}
}

func TestLoadRefusesBadContent(t *testing.T) {
	sample := read(t, "testdata/auth.json")
	cases := map[string]string{
		"empty":            "",
		"half written":     sample[:len(sample)/2],
		"an array":         "[" + sample + "]",
		"single token":     `{"token":"FAKE-access-token-1"}`,
		"later version":    replace(t, sample, `"version": 1`, `"version": 2`),
		"other realm":      replace(t, sample, `"realm": "global"`, `"realm": "cn"`),
		"other region":     replace(t, sample, `"region": "sg"`, `"region": "cn"`),
		"foreign host":     replace(t, sample, `growsg-normal.trae.ai`, `example.invalid`),
		"blank token":      replace(t, sample, `FAKE-refresh-token-1`, ` `),
		"mistyped version": replace(t, sample, `"20260924"`, `20260917`),
	}
	for _, field := range []string{
		"accessToken", "refreshToken", "clientId", "appVersion", "pluginVersion", "versionCode", "quality",
		"machineId", "deviceId", "publicKey", "privateKey",
	} {
		cases["no "+field] = replace(t, sample, quote(field), `"other"`)
	}
	for name, content := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, content)
			wantCode(t, err, "invalid_trae_credentials")
			if IsSignedOut(err) {
				t.Error("a broken realm passes for a signed-out one")
			}
		})
	}
}

func TestLoadRefusesWhatOthersCanReach(t *testing.T) {
	for name, mode := range map[string]os.FileMode{"auth.json": 0o640, ".": 0o701} {
		account := newAccount(t, Global, Overrides{})
		write(t, account.Path(), read(t, "testdata/auth.json"))
		if err := os.Chmod(filepath.Join(account.dir, name), mode); err != nil {
			t.Fatal(err)
		}
		_, err := account.Load()
		wantCode(t, err, "insecure_trae_credentials")
	}
}

func TestSettingsOverrideStoredVersionsAndDataHost(t *testing.T) {
	account := newAccount(t, Global, Overrides{AppVersion: "9.9.9", VersionCode: "20990101", DataBaseURL: "https://coreva-normal.trae.ai/"})
	write(t, account.Path(), replace(t, read(t, "testdata/auth.json"), `"uid"`, `"other"`))
	access, err := account.Access()
	if err != nil {
		t.Fatal(err)
	}
	if access.BaseURL != "https://coreva-normal.trae.ai" {
		t.Errorf("BaseURL = %s", access.BaseURL)
	}
	header := access.Header("application/json")
	for name, want := range map[string]string{
		"user-agent": "Trae/9.9.9", "x-ide-version": "9.9.9", "x-app-version-code": "20990101", "x-ide-version-type": "stable",
	} {
		if got := header.Get(name); got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if header.Values("x-uid") != nil {
		t.Error("x-uid is sent for an unknown user")
	}
}
