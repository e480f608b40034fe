package doubaologin

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestAMacsBrowserIsLookedForInBothApplicationsFolders(t *testing.T) {
	const chrome = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
	if got := usualBrowsers("darwin", "/Users/me"); !slices.Equal(got[:2], []string{chrome, "/Users/me" + chrome}) {
		t.Errorf("it looks for %q", got)
	}
	for _, path := range usualBrowsers("darwin", "") {
		if !filepath.IsAbs(path) {
			t.Errorf("without a home, it would run %s from the current directory", path)
		}
	}
}
