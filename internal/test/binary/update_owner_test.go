package binary

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// wantManaged checks that a copy is left to the manager with this command.
func (w *updateFixture) wantManaged(command string) {
	w.t.Helper()
	registry := releaseOf(scriptedBinary(""))
	w.use(registry)
	if got := strings.Join(w.update("update_available", "", "--check").InstallCommand, " "); got != command {
		w.t.Errorf("the command is %q, want %q", got, command)
	}
	wantText(w.t, w.update("update_failed", "managed_install").Error, command, "restart the gateway")
	if registry.Downloads.Load() > 0 {
		w.t.Error("the package was downloaded")
	}

	w.check(os.Remove(w.path(".npmrc")))
	wantText(w.t, strings.Join(w.update("check_failed", "no_registry").Notes, "\n"), command)
}

func TestUpdateKnowsAManagerByThePath(t *testing.T) {
	w := newUpdateFixture(t)
	const bin, latest = "/node_modules/@xadapter/x-adapter-linux-x64/bin", " @xadapter/x-adapter@latest"
	for dir, command := range map[string]string{
		"brew/Cellar/x-adapter/1.0.0/bin":                      "brew upgrade x-adapter",
		"node/lib/node_modules/@xadapter/x-adapter" + bin: "npm install --global --prefix " + w.path("node") + latest,
		"project" + bin:                              "npm install --prefix " + w.path("project") + latest,
		"other/node_modules/.pnpm/x@1" + bin:         "pnpm add --dir " + w.path("other") + latest,
		".npm/_npx/0123abcd" + bin:                   "npx" + latest + " version",
		"pnpm/store/v11/links/@s/x/1/14dd" + bin:     "pnpm add --global" + latest,
		".local/share/pnpm/global/5/.pnpm/x@1" + bin: "pnpm add --global" + latest,
		".config/yarn/global" + bin:                  "yarn global add" + latest,
		".bun/install/global" + bin:                  "bun add --global" + latest,
	} {
		copied := w.in(t)
		copied.Binary = w.path(dir + "/x-adapter")
		w.check(os.MkdirAll(filepath.Dir(copied.Binary), 0o700))
		w.check(os.Link(w.Binary, copied.Binary))
		copied.wantManaged(command)
	}
}

func TestUpdateAsksDpkg(t *testing.T) {
	query, err := exec.LookPath("dpkg-query")
	if err != nil {
		t.Skip("dpkg is not installed")
	}
	w := newUpdateFixture(t)
	w.link(query, "tools/dpkg-query")
	w.Env = append(w.Env, "DPKG_ADMINDIR="+w.path("dpkg"))
	w.write(t, "dpkg/status", "Package: x-adapter\nStatus: install ok installed\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\n")
	w.write(t, "dpkg/info/x-adapter.list", w.Binary+"\n")
	w.wantManaged("sudo apt install --only-upgrade x-adapter")

	w.write(t, "dpkg/info/x-adapter.list", w.path("another/x-adapter")+"\n")
	w.use(releaseOf(scriptedBinary("")))
	w.update("updated", "")
}

func TestUpdateAsksRpmOnlyIfItHasADatabase(t *testing.T) {
	w := newUpdateFixture(t)
	w.writeProgram("tools/rpm", shellProgram(`case "$*" in
		"--eval %_dbpath") echo "$HOME/rpmdb" ;;
		"--query --file `+w.Binary+`") echo x-adapter-1-1 ;;
		*) exit 1 ;;
	esac`))
	w.writeProgram("tools/zypper", shellProgram(""))
	w.write(t, "rpmdb/rpmdb.sqlite", "")
	w.wantManaged("sudo zypper update x-adapter")

	w.check(os.RemoveAll(w.path("rpmdb")))
	w.use(releaseOf(scriptedBinary("")))
	w.update("updated", "")
}
