package binary

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

func TestTraeImport(t *testing.T) {
	h, account := newHome(t), traesim.NewAccount(traesim.CN)
	storage := filepath.Join(h.Dir, "storage.json")
	if err := account.WriteStorage(storage); err != nil {
		t.Fatal(err)
	}
	original := h.read(t, "storage.json")
	h.fails(t, "trae_official_realm_mismatch", "trae", "import", "--realm", "global", "--storage", storage)
	h.fails(t, "missing_trae_storage_path", "trae", "import", "--realm", "cn", "--storage", "")

	command := []string{"trae", "import", "--realm", "cn", "--storage", storage}
	got := string(jsonx.Marshal(parse[jsonx.Value](t, h.ok(t, command...))))
	want := `{"imported":true,"provider":"trae","realm":"cn","region":"cn","source":"official-client","expires_at":4070908800000}`
	if got != want {
		t.Errorf("output = %s\nwant     %s", got, want)
	}
	const saved = ".x-adapter/trae/cn/auth.json"
	wantText(t, h.read(t, saved), account.AccessToken, account.RefreshToken)
	if info, err := os.Stat(filepath.Join(h.Dir, saved)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("auth.json is %v, %v; want the mode 0600", info, err)
	}
	if h.read(t, "storage.json") != original {
		t.Error("the app's storage was changed")
	}

	account.AccessToken, account.RefreshToken = "FAKE-access-2", "FAKE-refresh-2"
	if err := account.WriteStorage(storage); err != nil {
		t.Fatal(err)
	}
	if stderr := h.fails(t, "trae_credentials_exist", command...); strings.Contains(stderr, "FAKE-") {
		t.Errorf("the error holds a token: %s", stderr)
	}
	h.ok(t, append(command, "--force")...)
	wantText(t, h.read(t, saved), "FAKE-access-2")
}
