package traeaccount

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	sampleStorage   = "testdata/storage.json"
	sampleDeviceKey = deviceKeyPrefix + "2000000000000002"
)

// plainStorage is the sample with its two values unwrapped, for cases to edit.
func plainStorage(t *testing.T) string {
	t.Helper()
	var values map[string]struct {
		Decoded jsonx.Value `json:"decoded"`
	}
	if err := jsonx.Unmarshal([]byte(read(t, "testdata/storage.decoded.json")), &values); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{%q:%q,%q:%s,%q:%s}`, machineIDKey, strings.Repeat("ab", 32),
		loginKey, jsonx.Marshal(values[loginKey].Decoded), sampleDeviceKey, jsonx.Marshal(values[sampleDeviceKey].Decoded))
}

// withValue returns a storage in which one value has been changed.
func withValue(storage, key string, change func(old jsonx.Value) string) string {
	members := jsonx.Members([]byte(storage))
	for i, member := range members {
		if member.Name == key {
			members[i].Value = jsonx.Value(change(member.Value))
		}
	}
	return string(jsonx.Object(members))
}

func withKeys(storage, public, private string) string {
	return withValue(storage, sampleDeviceKey, func(jsonx.Value) string {
		return `{"publicKeyPEM":` + quote(public) + `,"privateKeyPEM":` + quote(private) + `}`
	})
}

// newKeys returns a pair whose private key is in SEC 1.
func newKeys(t *testing.T, curve elliptic.Curve) (public, private string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(curve, rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	publicDER, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	privateDER, _ := x509.MarshalECPrivateKey(key)
	return pemText("PUBLIC KEY", publicDER), pemText("EC PRIVATE KEY", privateDER)
}

func importText(t *testing.T, account *Account, storage string, force bool) (Credentials, error) {
	t.Helper()
	path := write(t, filepath.Join(t.TempDir(), "storage.json"), storage)
	return account.Import(t.Context(), ImportOptions{Storage: path, Force: force})
}

func TestImportWritesTheSampleAuthFile(t *testing.T) {
	stamp := regexp.MustCompile(`"updatedAt": "\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"`)
	want := stamp.ReplaceAllString(read(t, "testdata/auth.json"), "")
	forms := asSaved(read(t, sampleStorage))
	forms["objects"] = plainStorage(t)
	forms["JSON text"] = withValue(plainStorage(t), loginKey, func(old jsonx.Value) string { return quote(string(old)) })
	for name, storage := range forms {
		t.Run(name, func(t *testing.T) {
			account := newAccount(t, Global, Overrides{})
			if _, err := importText(t, account, storage, false); err != nil {
				t.Fatal(err)
			}
			if got := stamp.ReplaceAllString(read(t, account.Path()), ""); got != want {
				t.Errorf("auth.json is\n%s\nwant\n%s", got, want)
			}
			if _, err := account.Load(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestImportReadsEverySpelling(t *testing.T) {
	const sg, expiry = "https://growsg-normal.trae.ai", Millis(4070908800000)
	jwt := "h." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4070908800}`)) + ".s"
	for _, c := range []struct {
		login   string
		realm   Realm
		region  Region
		authURL string
	}{
		{`"accessToken":"a","expiresAt":4070908800`, Global, regionSG, sg},
		{`"token":"Cloud-IDE-JWT a","expiredAt":"4070908800000","userId":7,"account":"odd"`, Global, regionSG, sg},
		{`"token":"` + jwt + `","userRegion":"US-East"`, Global, regionUS, sg},
		{`"token":"a","expiredAt":"2099-01-01T08:00:00+08:00","userRegion":{"_aiRegion":"US"}`, Global, regionUS, sg},
		{`"token":"a","expiresAt":4070908800,"host":"grow-normal.trae.ai"`, Global, regionSG, "https://grow-normal.trae.ai"},
		{`"token":"a","expiresAt":4070908800,"host":"https://api-sg-central.trae.ai"`, Global, regionSG, sg},
		{`"token":"a","expiresAt":4070908800,"loginHost":"https://api-us-east.trae.ai/"`, Global, regionUS, sg},
		{`"token":"a","expiresAt":4070908800,"account":{"userTag":"CN"}`, CN, regionCN, "https://api.trae.cn"},
		{`"token":"a","expiresAt":4070908800,"host":"https://api.trae.com.cn"`, CN, regionCN, "https://api.trae.com.cn"},
	} {
		storage := withValue(plainStorage(t), loginKey, func(jsonx.Value) string { return `{"refreshToken":"r",` + c.login + `}` })
		got, err := importText(t, newAccount(t, c.realm, Overrides{}), storage, false)
		if tokens := got.Tokens; err != nil || got.Region != c.region || tokens.AuthBaseURL != c.authURL || tokens.ExpiresAt != expiry ||
			tokens.AccessToken != "a" && tokens.AccessToken != jwt || got.User != (User{}) {
			t.Errorf("%s\ngives %+v in %s, %v", c.login, got.Tokens, got.Region, err)
		}
	}
}

func TestImportStoresASEC1KeyAsPKCS8(t *testing.T) {
	public, private := newKeys(t, elliptic.P256())
	got, err := importText(t, newAccount(t, Global, Overrides{}), withKeys(plainStorage(t), public, private), false)
	if err != nil {
		t.Fatal(err)
	}
	if key, err := x509.ParsePKCS8PrivateKey(pemBytes(got.Device.PrivateKey)); err != nil || !parsePrivateKey(pemBytes(private)).Equal(key) {
		t.Errorf("the stored key is not the same key in PKCS #8: %v", err)
	}
}

func TestARefusedImportChangesNothing(t *testing.T) {
	sample, plain := read(t, sampleStorage), plainStorage(t)
	envelope := func(change func([]byte) []byte) string {
		return withValue(sample, loginKey, func(old jsonx.Value) string {
			data, _ := base64.StdEncoding.DecodeString(jsonx.Text(old))
			return quote(base64.StdEncoding.EncodeToString(change(data)))
		})
	}
	flip := func(at int) string {
		return envelope(func(data []byte) []byte { data[(at+len(data))%len(data)] ^= 1; return data })
	}
	public, private := newKeys(t, elliptic.P256())
	strangerPublic, _ := newKeys(t, elliptic.P256())
	public384, private384 := newKeys(t, elliptic.P384())

	for code, cases := range map[string]map[string]string{
		"invalid_trae_official_storage": {
			"empty":        "",
			"half written": sample[:len(sample)/2],
			"an array":     "[]",
			"too large":    sample + strings.Repeat(" ", maxStorageBytes),
			"signed out":   replace(t, sample, loginKey, "other"),
			"not base64":   withValue(sample, loginKey, func(jsonx.Value) string { return `"FAKE-!"` }),
			"not JSON":     withValue(sample, loginKey, func(jsonx.Value) string { return `"{FAKE-"` }),
			"short":        envelope(func(data []byte) []byte { return data[:102] }),
			"ragged":       envelope(func(data []byte) []byte { return data[:len(data)-1] }),
			"header":       flip(0),
			"padding":      flip(-1),
			"digest":       flip(150),
			"empty device": withValue(sample, sampleDeviceKey, func(jsonx.Value) string { return "null" }),
		},
		"invalid_trae_official_device": {
			"no device":   replace(t, plain, sampleDeviceKey, "other"),
			"two devices": replace(t, plain, "{", `{"`+deviceKeyPrefix+`3":{},`),
			"bad ID":      replace(t, plain, sampleDeviceKey, deviceKeyPrefix+"a b"),
			"no PEM":      withKeys(plain, "x", "y"),
			"P-384":       withKeys(plain, public384, private384),
			"not a pair":  withKeys(plain, strangerPublic, private),
		},
		"trae_official_realm_mismatch": {"CN account": replace(t, plain, `"region":"SG"`, `"region":"CN"`)},
		"invalid_trae_host": {
			"foreign":   replace(t, plain, "growsg-normal.trae.ai", "example.invalid"),
			"data host": replace(t, plain, "growsg-normal", "coresg-normal"),
		},
		"invalid_trae_official_credentials": {
			"no token":         replace(t, plain, `"token"`, `"other"`),
			"no refresh token": replace(t, plain, `"refreshToken"`, `"other"`),
			"no expiry":        replace(t, plain, `"expiredAt"`, `"other"`),
			"no machine ID":    replace(t, plain, machineIDKey, "other"),
			"no private key":   withKeys(plain, public, ""),
		},
		"trae_official_credentials_unchanged": {"same refresh token": sample},
	} {
		for name, storage := range cases {
			t.Run(code+"/"+name, func(t *testing.T) {
				account, before := newAccount(t, Global, Overrides{}), read(t, "testdata/auth.json")
				write(t, account.Path(), before)
				_, err := importText(t, account, storage, true)
				wantCode(t, err, code)
				if read(t, account.Path()) != before {
					t.Error("auth.json changed")
				}
			})
		}
	}
}

func TestImportRefusesAGlobalAccountAsCN(t *testing.T) {
	account := newAccount(t, CN, Overrides{})
	_, err := account.Import(t.Context(), ImportOptions{Storage: sampleStorage})
	wantCode(t, err, "trae_official_realm_mismatch")
	if _, err := os.Stat(account.dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the realm's directory was made: %v", err)
	}
}

func TestImportNeedsAFile(t *testing.T) {
	account := newAccount(t, Global, Overrides{})
	for path, code := range map[string]string{
		"":                   "missing_trae_official_storage",
		"testdata/none.json": "missing_trae_official_storage",
		"testdata":           "invalid_trae_official_storage",
	} {
		_, err := account.Import(t.Context(), ImportOptions{Storage: path})
		wantCode(t, err, code)
	}
}

func TestAStorageThatChangesDuringTheReadIsNotTrusted(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "storage.json"), "{}")
	before, _ := os.Stat(path)
	file, err := os.Open(write(t, path, `{"a":1}`))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := readUnchanged(file, before); !errors.Is(err, errChanged) {
		t.Errorf("error = %v", err)
	}
}

func TestOnlyForceReplacesWhatIsStored(t *testing.T) {
	older := replace(t, read(t, "testdata/auth.json"), "refresh-token-1", "refresh-token-0")
	for _, c := range []struct {
		code, content string
		mode          os.FileMode
	}{
		{"trae_credentials_exist", older, 0o600},
		{"invalid_trae_credentials", "{", 0o600},
		{"insecure_trae_credentials", older, 0o644},
	} {
		account := newAccount(t, Global, Overrides{})
		if err := errors.Join(os.Chmod(write(t, account.Path(), c.content), c.mode), os.Chmod(account.dir, c.mode|0o100)); err != nil {
			t.Fatal(err)
		}
		_, err := account.Import(t.Context(), ImportOptions{Storage: "testdata/none.json"})
		wantCode(t, err, c.code)
		if _, err := account.Import(t.Context(), ImportOptions{Storage: sampleStorage, Force: true}); err != nil {
			t.Fatal(err)
		}
		if got, err := account.Load(); err != nil || got.Tokens.RefreshToken != "FAKE-refresh-token-1" {
			t.Errorf("after %s and --force: %v", c.code, err)
		}
	}
}

func TestOfSimultaneousImportsOneWins(t *testing.T) {
	account, results := newAccount(t, Global, Overrides{}), make([]error, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { _, results[i] = account.Import(t.Context(), ImportOptions{Storage: sampleStorage}) })
	}
	group.Wait()
	won := 0
	for _, err := range results {
		if err == nil {
			won++
		} else {
			wantCode(t, err, "trae_credentials_exist")
		}
	}
	if won != 1 {
		t.Errorf("%d imports succeeded", won)
	}
}

func TestAnInterruptedImportSavesNothing(t *testing.T) {
	account := newAccount(t, Global, Overrides{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := account.Import(ctx, ImportOptions{Storage: sampleStorage})
	wantCode(t, err, "trae_credentials_not_saved")
	_, err = account.Load()
	wantCode(t, err, "missing_trae_credentials")
}
