package doubaoaccount_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

func TestBaseURL(t *testing.T) {
	for address, want := range map[string]string{
		"":                         "https://www.doubao.com",
		"https://WWW.Doubao.com//": "https://www.doubao.com",
		"https://doubao.com":       "https://doubao.com",
		"http://127.0.0.1:8080/":   "http://127.0.0.1:8080",
		"http://[::1]:8080":        "http://[::1]:8080",
		"https://localhost:8443":   "https://localhost:8443",
	} {
		if got := newAccount(t, doubaoaccount.Settings{BaseURL: address}, nil).BaseURL(); got != want {
			t.Errorf("%q became %q, want %q", address, got, want)
		}
	}
	for _, address := range []string{
		"http://www.doubao.com", "https://notdoubao.com", "https://doubao.com.example", "www.doubao.com", "ftp://localhost",
		"https://me:FAKE-SESSION@www.doubao.com", "https://www.doubao.com/chat", "https://www.doubao.com?a=b", "http://[",
	} {
		_, err := doubaoaccount.New(doubaoaccount.Settings{BaseURL: address}, t.TempDir(), nil)
		wantError(t, err, "invalid_doubao_base_url", 502)
	}
}

func TestTakesOnlyTheCookiesOfTheAPI(t *testing.T) {
	for _, c := range []struct {
		base, domain, path string
		want               bool
	}{
		{"", ".doubao.com", "/", true},
		{"", "WWW.doubao.com", "", true},
		{"", "www.doubao.com", "/chat", false},
		{"", "accounts.doubao.com", "/", false},
		{"", ".notdoubao.com", "/", false},
		{"http://127.0.0.1:1", "127.0.0.1", "/", true},
		{"http://127.0.0.1:1", ".doubao.com", "/", false},
	} {
		if got := newAccount(t, doubaoaccount.Settings{BaseURL: c.base}, nil).TakesCookie(c.domain, c.path); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOpensTheNodeToolsFile(t *testing.T) {
	plain := sample("config.json")
	for name, content := range map[string]string{
		"as written":     plain,
		"BOM":            "\uFEFF" + plain,
		"CRLF":           strings.ReplaceAll(plain, "\n", "\r\n"),
		"padded cookies": strings.Replace(plain, sampleCookie, " "+sampleCookie+`\n`, 1),
		"no-break space": strings.ReplaceAll(plain, "; ", ";\u00a0"),
		"foreign keys":   strings.Replace(plain, `"aid"`, `"msToken": "x", "fp": "", "web_platform": 1, "aid"`, 1),
	} {
		account := newAccount(t, doubaoaccount.Settings{}, nil)
		store(t, account, content)
		client := must(account.Client())
		if id := must(client.DeviceID()); client.Identity() != sampleIdentity || id != "7000000000000000001" || client.AppID() != "497858" {
			t.Errorf("%s: identity %s, device %s, app %s", name, client.Identity(), id, client.AppID())
		}
		if login := must(account.Login()); !login.Configured || login.Stored.IsZero() {
			t.Errorf("%s: %+v", name, login)
		}
	}
}

func TestUnusableFiles(t *testing.T) {
	for _, c := range []struct {
		name, content, code string
		mode                os.FileMode
		configured          bool
	}{
		{name: "absent", code: "missing_doubao_credentials"},
		{"blank", `{"cookies":" "}`, "missing_doubao_credentials", 0o600, false},
		{"cut", sample("config.json")[:40], "missing_doubao_credentials", 0o600, true},
		{"wrong type", `{"cookies":["sessionid=FAKE-SESSION"]}`, "missing_doubao_credentials", 0o600, true},
		{"line break", `{"cookies":"a=FAKE-SESSION\nb=2"}`, "invalid_doubao_credentials", 0o600, true},
		{"open to the group", sample("config.json"), "insecure_doubao_config_permissions", 0o640, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			account := newAccount(t, doubaoaccount.Settings{}, nil)
			if c.content != "" {
				store(t, account, c.content)
				if err := os.Chmod(account.Path(), c.mode); err != nil {
					t.Fatal(err)
				}
			}
			login, err := account.Login()
			wantError(t, err, c.code, 401)
			if login.Configured != c.configured {
				t.Errorf("configured is %v", login.Configured)
			}
		})
	}
}

func TestTheCookieSettingReplacesTheFile(t *testing.T) {
	settings := doubaoaccount.Settings{Cookie: " ", CommonQuery: `{"tea_uuid":"8","web_id":"9"}`, UserAgent: "Mine"}
	account := newAccount(t, settings, nil)
	store(t, account, sample("config.json"))
	if got := must(account.Credential()); got.Cookie != sampleCookie || got.UserAgent == "Mine" || got.Query["web_id"] == "9" {
		t.Errorf("with a blank setting: %+v", got)
	}

	settings.Cookie, settings.DataDir = " a=1 ", account.Dir()
	if got := must(newAccount(t, settings, nil).Credential()); got.Cookie != "a=1" || got.UserAgent != "Mine" || got.Query.DeviceID() != "8" {
		t.Errorf("with the setting: %+v", got)
	}

	settings.CommonQuery = `{"device_id":"7",`
	_, err := must(newAccount(t, settings, nil).Client()).DeviceID()
	if failure := wantError(t, err, "invalid_doubao_credentials", 401); !strings.Contains(failure.Hint, "common_query") {
		t.Errorf("the remedy is %q", failure.Hint)
	}
}

func TestSaveWritesTheNodeToolsFile(t *testing.T) {
	account := newAccount(t, doubaoaccount.Settings{}, nil)
	store(t, account, sample("config.json"))
	if err := account.Save(must(account.Credential())); err != nil {
		t.Fatal(err)
	}
	stamp := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z`)
	if got := string(must(os.ReadFile(account.Path()))); stamp.ReplaceAllString(got, "") != stamp.ReplaceAllString(sample("config.json"), "") {
		t.Errorf("wrote:\n%s", got)
	}
}

func TestSaveLeavesAForeignDirectoryAsItIs(t *testing.T) {
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	account := newAccount(t, doubaoaccount.Settings{ConfigPath: filepath.Join(dir, "doubao.json")}, nil)
	if err := account.Save(doubaoaccount.Credential{Cookie: "a=1"}); err != nil {
		t.Fatal(err)
	}
	if outer, file := must(os.Stat(dir)).Mode().Perm(), must(os.Stat(account.Path())).Mode().Perm(); outer != 0o755 || file != 0o600 {
		t.Errorf("the directory is %o and the file %o", outer, file)
	}
}
