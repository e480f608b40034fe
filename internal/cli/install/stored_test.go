package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/version"
)

// Only a binary for macOS writes or reads a plist, so this fixture is not with the others in internal/test/binary.
func TestStoredPlistOfEveryReleaseIsRead(t *testing.T) {
	const dir, name, home, binary = "testdata/stored", "ai.x-adapter.plist", "/Users/user", "/usr/local/bin/x-adapter"
	current := filepath.Join(dir, version.Number, name)
	if os.Getenv("RECORD_STORED") != "" {
		a := newAccount(t, "darwin")
		a.shell.Port = 10177
		neutral := strings.NewReplacer(a.home, home, a.self, binary).Replace(a.plan().contents[0])
		check(t, os.Mkdir(filepath.Dir(current), 0o755)) // fails for a release that has been recorded
		check(t, os.WriteFile(current, []byte(neutral), 0o644))
	}
	plists, err := filepath.Glob(filepath.Join(dir, "*", name))
	if check(t, err); !slices.Contains(plists, current) {
		t.Fatalf("%s is missing; run this test with RECORD_STORED=1", current)
	}
	for _, path := range plists {
		stored, err := os.ReadFile(path)
		check(t, err)
		a := newAccount(t, "darwin")
		a.write(a.path(), strings.ReplaceAll(string(stored), home, a.home))
		service := a.find(a.runtimeDir())
		if service == nil {
			t.Fatalf("%s is not taken for a service", path)
		}
		got, err := service.Read()
		if err != nil || got.Executable != binary || got.Address.String() != "127.0.0.1:10177" || a.plan().Config.Server.Port != 10177 {
			t.Errorf("%s reads as %+v, %v, or a new install drops its port", path, got, err)
		}
	}
}
