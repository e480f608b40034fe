package declare

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// parseKeys reads what the user typed or piped in: one key a line, as in a key file.
func parseKeys(input string) (keys []string, err error) {
	for line := range strings.Lines(strings.TrimPrefix(input, "\uFEFF")) {
		key := strings.TrimSpace(line)
		if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
			return nil, &providers.Error{
				Code: "invalid_api_key", Message: "the key holds a space, a quote or a character outside ASCII",
				Hint: "give the key alone; nothing was changed",
			}
		}
		if key != "" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// checkKeyFile refuses what the next process could not read, such as /dev/stdin or a shell's <(…).
// Its error does not quote path, which may be a key that was pasted in the wrong place.
func checkKeyFile(path string) error {
	info, err := os.Stat(path)
	isDescriptor := path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
	if err != nil || !info.Mode().IsRegular() || isDescriptor {
		return &providers.Error{
			Code: "invalid_usage", Message: "--key-file does not name a regular file that the gateway can read later",
			Hint: "check the path, or leave the flag out to type the key or to pipe it in",
		}
	}
	return nil
}

func keysDir(cfg *config.Config) string { return filepath.Join(cfg.DataDir, "keys") }

// newKeyFile returns a path with a random part. So it replaces no key of another
// configuration file, and isOwnKeyFile can tell it from a file that the user has put there.
func newKeyFile(cfg *config.Config, id string) string {
	var random [4]byte
	rand.Read(random[:])
	return filepath.Join(keysDir(cfg), fmt.Sprintf("%s.%x.key", id, random))
}

func isOwnKeyFile(cfg *config.Config, path string) bool {
	return filepath.Dir(path) == keysDir(cfg) && regexp.MustCompile(`\.[0-9a-f]{8}\.key$`).MatchString(path)
}

// isInUse reports whether a setting leads to the file at path.
func isInUse(cfg *config.Config, path string) bool {
	return slices.ContainsFunc(cfg.NamedPaths(), func(named string) bool { return SameFile(named, path) })
}

// SameFile reports whether two paths are equal, or lead to one file.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || (firstErr == nil && secondErr == nil && os.SameFile(first, second))
}

// fromHome writes a path with ~, so that a config.toml kept with dotfiles works under another user name.
func fromHome(path string) string {
	home, _ := os.UserHomeDir() // without one, the path stays
	if rest, ok := strings.CutPrefix(path, home+"/"); ok && home != "" {
		return "~/" + rest
	}
	return path
}

// removeKeyFile also removes the directory of keys, if that is then empty.
func removeKeyFile(path string) error {
	err := os.Remove(path)
	_ = syscall.Rmdir(filepath.Dir(path)) // fails while it holds another key
	return err
}
