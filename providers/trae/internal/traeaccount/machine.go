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
func (m machine) productPaths(realm Realm, app edition) []string {
	names := app.folders(realm)
	switch {
	case m.goos == "darwin":
		var bundles []string
		for _, name := range names {
			bundles = append(bundles, "Applications/"+name+".app")
		}
		return under([]string{m.root, m.home}, bundles, "Contents/Resources/app/product.json")
	case m.goos == "windows":
		dirs := append(under([]string{"Programs"}, names, ""), names...)
		return under([]string{m.getenv("LOCALAPPDATA"), m.getenv("ProgramFiles")}, dirs, "resources/app/product.json")
	case app == ide:
		return under([]string{m.root}, []string{"opt/trae", "opt/Trae", "usr/share/trae", "usr/lib/trae"}, "resources/app/product.json")
	default:
		return nil // no place is known for SOLO on Linux
	}
}

const storageFile = "User/globalStorage/storage.json"

// storagePaths lists where a client's storage.json may be: the IDE's places, then SOLO's.
func (m machine) storagePaths(realm Realm) []string {
	var roots []string
	switch m.goos {
	case "darwin":
		roots = []string{m.expand("~/Library/Application Support")}
	case "windows":
		roots = []string{m.getenv("APPDATA"), m.expand("~/AppData/Roaming")}
	default:
		roots = []string{m.getenv("XDG_CONFIG_HOME"), m.expand("~/.config")}
	}
	return append(under(roots, ide.folders(realm), storageFile), under(roots, solo.folders(realm), storageFile)...)
}

func (m machine) isWSL() bool { return m.goos == "linux" && m.getenv("WSL_DISTRO_NAME") != "" }

// windowsStorage is where WSL sees the Windows app's storage. It is only shown,
// since a search would open the profiles of other people.
func windowsStorage(realm Realm) string {
	return "/mnt/c/Users/<Windows user>/AppData/Roaming/" + ide.folders(realm)[0] + "/" + storageFile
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
