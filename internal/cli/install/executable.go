package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/xadapter/x-adapter/providers"
)

var (
	// inCellar matches one version of a Homebrew formula, which an upgrade deletes.
	inCellar = regexp.MustCompile(`/Cellar/([^/]+)/[^/]+/`)
	// shortLived matches what `go run` builds and caches, the caches of npx and pnpm dlx, and fnm's links for one shell.
	shortLived = regexp.MustCompile(`/(go-build\d*|[0-9a-f]{64}-d|_npx|pnpm/dlx|fnm_multishells)/`)
)

// Executable returns a path of this program that stays valid after an upgrade.
func Executable() (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	return stablePath(os.Args[0], running)
}

// stablePath prefers the name that was typed, since a package manager keeps that
// link and moves its target.
func stablePath(typed, running string) (string, error) {
	var candidates []string
	if found, err := exec.LookPath(typed); err == nil {
		if absolute, err := filepath.Abs(found); err == nil {
			candidates = append(candidates, absolute)
		}
	}
	for _, path := range append(candidates, running) {
		for _, link := range append(pnpmLinks(path), inCellar.ReplaceAllString(path, "/opt/$1/")) {
			if samePlace(link, running) {
				path = link
				break
			}
		}
		if samePlace(path, running) && !shortLived.MatchString(path) {
			return path, nil
		}
	}
	return "", &providers.Error{
		Code: "temporary_executable", Message: running + " is a temporary file, which the service would lose",
		Hint: "install x-adapter, or build it with `make build`, and run that",
	}
}
