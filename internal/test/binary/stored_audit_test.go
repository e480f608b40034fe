package binary

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
)

// A recording holds only what useEverything brings about, so a source file that starts
// to write files must be looked at: either it joins the recording, or it keeps nothing.
func TestStoredFilesHaveNoUnknownWriter(t *testing.T) {
	t.Parallel()
	recorded := []string{
		"internal/capture/store.go",
		"internal/catalog/cache.go", "internal/catalog/findings.go", "internal/catalog/saved.go",
		"internal/cli/connect/editor.go", "internal/cli/connect/files.go",
		"internal/cli/declare/add.go", "internal/cli/declare/file.go",
		"internal/cli/install/files.go",
		"internal/daemon/lock.go", "internal/daemon/start.go",
		"internal/jobs/keeper.go", "internal/jobs/ledger.go",
		"internal/keypool/pool.go",
		"internal/ledger/file.go",
		"internal/logfile/writer.go",
		"internal/visibility/visibility.go",
		"providers/doubao/internal/doubaoaccount/credential.go",
		"providers/internal/adjust/memory.go",
		"providers/internal/endpoint/signaturestore.go",
		"providers/internal/pricelist/pricelist.go",
		"providers/trae/internal/traeaccount/pause.go", "providers/trae/internal/traeaccount/store.go",
	}
	neverReadBack := []string{
		"internal/privatefile/privatefile.go", "internal/statefile/statefile.go", // for the others
		"providers/doubao/workspace.go", "providers/doubao/internal/bridge/workspace.go", // a conversation's workspace
		"providers/doubao/internal/doubaologin/profile.go", // a throwaway browser profile
		"internal/cli/connect/launch.go",                   // the settings of one run
		"internal/cli/update/binary.go",                    // the binary
	}
	writes := regexp.MustCompile(`\b(os\.(WriteFile|Create|CreateTemp|MkdirTemp|O_CREATE)|privatefile\.(Write|Replace)|statefile\.File|renameio\.\w+)\b`)
	notShipped := regexp.MustCompile(`^(internal/test|docs)$|(^|/)(\.\w+|node_modules|testdata)$`)

	source, writers := os.DirFS("../../.."), map[string]bool{}
	mustWork(t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && notShipped.MatchString(name):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		code, err := fs.ReadFile(source, name)
		if writes.Match(code) {
			writers[name] = true
		}
		return err
	}))
	for _, known := range slices.Concat(recorded, neverReadBack) {
		if !writers[known] {
			t.Errorf("%s is listed, and writes no file", known)
		}
		delete(writers, known)
	}
	for writer := range writers {
		t.Errorf("%s writes files: have useEverything store them, and list it here", writer)
	}
}

func TestStoredFilesHoldNothingOfTheRecordingMachine(t *testing.T) {
	t.Parallel()
	rules := []struct{ what, found, allowed string }{
		{"a path", `[\s"'=](/[\w.-]+){2,}`, `^.(` + storedHome + `/|` + storedBinary + `$|/bin/sh$|/v1/|` + doubaosim.CatalogPath + `$)`},
		{"a host", `://[\w.-]+`, `^://(127\.0\.0\.1|relay\.example|vendor\.test|opencode\.ai|[\w.-]+\.trae\.(ai|cn))$`},
		{"a secret", `-----BEGIN|sk-[\w-]+|(Token|cookies)": "[^"]*`, `^sk-relay-\w+-0123456789$|FAKE`},
	}
	releases, err := os.ReadDir(storedDir)
	mustWork(t, err)
	for _, release := range releases {
		for name, content := range readRelease(t, release.Name()) {
			for _, rule := range rules {
				for _, found := range regexp.MustCompile(rule.found).FindAllString(content, -1) {
					if !regexp.MustCompile(rule.allowed).MatchString(found) {
						t.Errorf("%s of %s holds %s: %s", name, release.Name(), rule.what, found)
					}
				}
			}
		}
	}
}
