package privatefile

import (
	"os"
	"path/filepath"
)

// LinkTarget returns the file that path leads to, which need not exist yet. A
// rename onto path itself would cut a link into the user's dotfiles.
func LinkTarget(path string) string {
	const longestChain = 40 // beyond it, reading the file fails too
	for range longestChain {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(next) {
			next = filepath.Join(dir, next)
		}
		path = next
	}
	return path
}
