package traeaccount

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// machine knows where the official client keeps its files.
type machine struct {
	goos   string
	root   string // of the file system
	home   string
	getenv func(string) string
}

func thisMachine() machine {
	home, _ := os.UserHomeDir() // without one, nothing is looked for there
	return machine{goos: runtime.GOOS, root: "/", home: home, getenv: os.Getenv}
}

// system is an operating system in Trae's words.
type system struct{ kind, brand, version string }

func (m machine) system() system {
	switch m.goos {
	case "darwin":
		return system{"mac", "Apple", "macOS"}
	case "windows":
		return system{"windows", "Microsoft", "Windows"}
	default:
		return system{"linux", "Linux", "Linux"}
	}
}

// productPaths lists where the public product.json may be, likeliest first.
func (m machine) productPaths(realm Realm) []string {
	names := []string{"Trae", "TRAE"}
	if realm == CN {
		names = []string{"Trae CN", "TRAE CN"}
	}
	switch m.goos {
	case "darwin":
		bundles := []string{"Applications/" + names[0] + ".app", "Applications/" + names[1] + ".app"}
		return under([]string{m.root, m.home}, bundles, "Contents/Resources/app/product.json")
	case "windows":
		dirs := append([]string{"Programs/" + names[0], "Programs/" + names[1]}, names...)
		return under([]string{m.getenv("LOCALAPPDATA"), m.getenv("ProgramFiles")}, dirs, "resources/app/product.json")
	default:
		return under([]string{m.root}, []string{"opt/trae", "opt/Trae", "usr/share/trae", "usr/lib/trae"}, "resources/app/product.json")
	}
}

// storagePaths lists where the client's storage.json may be, likeliest first.
func (m machine) storagePaths(realm Realm) []string {
	names := []string{"Trae", "TRAE", "trae"}
	if realm == CN {
		names = []string{"Trae CN", "TRAE CN", "trae-cn"}
	}
	var roots []string
	switch m.goos {
	case "darwin":
		roots = []string{m.expand("~/Library/Application Support")}
	case "windows":
		roots = []string{m.getenv("APPDATA"), m.expand("~/AppData/Roaming")}
	default:
		roots = []string{m.getenv("XDG_CONFIG_HOME"), m.expand("~/.config")}
	}
	return under(roots, names, "User/globalStorage/storage.json")
}

// expand replaces a leading "~/", which a shell leaves alone in quotes and after "=".
func (m machine) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && m.home != "" {
		return filepath.Join(m.home, rest)
	}
	return path
}

// under lists every <root>/<dir>/<file>, leaving out the roots that are not set.
func under(roots, dirs []string, file string) []string {
	var paths []string
	for _, root := range roots {
		if root == "" {
			continue
		}
		for _, dir := range dirs {
			paths = append(paths, filepath.Join(root, dir, file))
		}
	}
	return paths
}
