package update

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/cli/install"
)

// owner is a package manager, whose database would be wrong if its file were replaced.
type owner struct {
	name    string
	command []string
	// packageFile is the kind of file to install by hand where no repository has the package.
	packageFile string
}

// ownerOf returns nil for a copy that no manager owns.
func ownerOf(ctx context.Context, b binary) *owner {
	path := string(b)
	if project, inside, found := strings.Cut(path, "/node_modules/"); found {
		return nodeOwner(project, inside)
	}
	if _, keg, found := strings.Cut(path, "/Cellar/"); found {
		formula, _, _ := strings.Cut(keg, "/")
		return &owner{name: "Homebrew", command: []string{"brew", "upgrade", formula}}
	}
	if outputOf(ctx, "dpkg-query", "--search", path) != "" {
		return &owner{name: "apt", command: []string{"sudo", "apt", "install", "--only-upgrade", "x-adapter"}, packageFile: ".deb"}
	}
	if rpmOwns(ctx, path) {
		return &owner{name: "rpm", command: []string{"sudo", rpmFrontEnd(), "update", "x-adapter"}, packageFile: ".rpm"}
	}
	return nil
}

func rpmOwns(ctx context.Context, path string) bool {
	// Where rpm is only a tool, as on Debian, a query would create its database.
	database := outputOf(ctx, "rpm", "--eval", "%_dbpath")
	if _, err := os.Stat(database); err != nil {
		return false
	}
	return outputOf(ctx, "rpm", "--query", "--file", path) != ""
}

// nodeOwner decides by the directory that holds node_modules, and the path inside that.
func nodeOwner(project, inside string) *owner {
	const latest = launcherPackage + "@latest"
	switch {
	case strings.Contains(project, "/_npx/"):
		return &owner{name: "npm", command: []string{"npx", latest, "version"}}
	case strings.Contains(project, "/pnpm/global/"), strings.Contains(project, "/pnpm/store/"): // the store from pnpm 11 on
		return &owner{name: "pnpm", command: []string{"pnpm", "add", "--global", latest}}
	case strings.HasPrefix(inside, ".pnpm/"):
		return &owner{name: "pnpm", command: []string{"pnpm", "add", "--dir", project, latest}}
	case strings.HasSuffix(project, "/yarn/global"):
		return &owner{name: "Yarn", command: []string{"yarn", "global", "add", latest}}
	case strings.HasSuffix(project, "/.bun/install/global"):
		return &owner{name: "Bun", command: []string{"bun", "add", "--global", latest}}
	case strings.HasSuffix(project, "/lib"):
		return &owner{name: "npm", command: []string{"npm", "install", "--global", "--prefix", strings.TrimSuffix(project, "/lib"), latest}}
	}
	return &owner{name: "npm", command: []string{"npm", "install", "--prefix", project, latest}}
}

func rpmFrontEnd() string {
	for _, program := range []string{"dnf", "zypper", "yum"} {
		if _, err := exec.LookPath(program); err == nil {
			return program
		}
	}
	return "dnf"
}

// outputOf runs a program. It returns "" if the program is missing or fails.
func outputOf(ctx context.Context, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, program, args...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

func (o *owner) remedy() string {
	remedy := "run `" + install.ShellLine(o.command...) + "`"
	if o.packageFile != "" {
		remedy += " or install the new " + o.packageFile + " file"
	}
	return remedy + ", then restart the gateway"
}
