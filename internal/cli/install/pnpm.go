package install

import (
	"os"
	"path/filepath"
	"regexp"
)

// Each pattern matches a file in one version of a package, and captures pnpm's directory
// and the path from the package's name on.
var (
	// inPnpmProject is the layout of a project, and up to pnpm 10 of the global packages too.
	inPnpmProject = regexp.MustCompile(`^(.*/\.pnpm)/[^/]+/node_modules/(.+)$`)
	// inPnpmStore is the layout of the global packages from pnpm 11 on.
	inPnpmStore = regexp.MustCompile(`^(.*)/v\d+/links/.+/node_modules/(.+)$`)
)

func inPnpmVersion(path string) bool {
	return inPnpmProject.MatchString(path) || inPnpmStore.MatchString(path)
}

// pnpmLinks returns the paths without a version that may lead to the same file. They go
// through .pnpm/node_modules, where pnpm links the current version of each indirect dependency.
func pnpmLinks(path string) (links []string) {
	if found := inPnpmProject.FindStringSubmatch(path); found != nil {
		return []string{filepath.Join(found[1], "node_modules", found[2])}
	}
	found := inPnpmStore.FindStringSubmatch(path)
	if found == nil {
		return nil
	}
	store, file := found[1], found[2]
	for _, home := range []string{filepath.Dir(store), os.Getenv("PNPM_HOME")} {
		if filepath.IsAbs(home) {
			for _, project := range pnpmGlobalProjects(home) {
				links = append(links, filepath.Join(project, "node_modules/.pnpm/node_modules", file))
			}
		}
	}
	return links
}

// pnpmGlobalProjects returns the link of each global package. An upgrade keeps the link, and replaces its directory.
func pnpmGlobalProjects(home string) (projects []string) {
	global := filepath.Join(home, "global")
	layouts, _ := os.ReadDir(global) // without it, there are none
	for _, layout := range layouts {
		entries, _ := os.ReadDir(filepath.Join(global, layout.Name()))
		for _, entry := range entries {
			if entry.Type() == os.ModeSymlink {
				projects = append(projects, filepath.Join(global, layout.Name(), entry.Name()))
			}
		}
	}
	return projects
}
