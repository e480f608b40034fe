package traeaccount

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/xadapter/x-adapter/providers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newAccount returns a signed-out account on a Linux machine with nothing installed.
func newAccount(t testing.TB, realm Realm, overrides Overrides) *Account {
	t.Helper()
	account, err := New(realm, t.TempDir(), overrides, quietOptions(t))
	if err != nil {
		t.Fatal(err)
	}
	account.machine = machine{goos: "linux", root: t.TempDir(), home: t.TempDir(), getenv: func(string) string { return "" }}
	return account
}

func quietOptions(t testing.TB) Options {
	vault := NewVault()
	t.Cleanup(func() { _ = vault.Close() })
	return Options{Timeout: time.Minute, Skew: 5 * time.Minute, Log: slog.New(slog.DiscardHandler), Exchanged: func(error) {}, Vault: vault}
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// replace fails the test when there is nothing to replace, which would make a case test nothing.
func replace(t *testing.T, text, old, with string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("the sample has no %q", old)
	}
	return strings.Replace(text, old, with, 1)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok || failure.Code != code {
		t.Fatalf("error = %#v, want the code %s", err, code)
	}
	if failure.Hint == "" {
		t.Errorf("%s has no remedy", code)
	}
	if text := failure.Explain(); strings.Contains(text, "FAKE-") || strings.Contains(text, "PRIVATE KEY") {
		t.Errorf("the error holds a secret: %s", text)
	}
}

// asSaved lists the forms in which an editor can save the same text.
func asSaved(text string) map[string]string {
	utf16 := []byte{0xff, 0xfe}
	for _, r := range text {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	return map[string]string{
		"clean":  text,
		"BOM":    "\uFEFF" + text,
		"CRLF":   strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16": string(utf16),
	}
}
