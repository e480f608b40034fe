//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/version"
)

func distNpm(t *testing.T, r release) {
	h, tarballs := newHome(t), r.tarballs()
	h.npmInstall(t, tarballs.launcher, tarballs.platform)
	wantWorkingCopy(t, h)

	wantAll(t, "the platform's tarball", h.run(t, ".", "tar", "-tzf", tarballs.platform), "package/bin/x-adapter\n")
	for tarball, name := range map[string]string{tarballs.launcher: npmPackage, tarballs.platform: npmPackage + "-" + npmPlatform()} {
		m := gjson.Parse(h.run(t, ".", "tar", "-xzOf", tarball, "package/package.json"))
		if m.Get("name").Str != name || m.Get("version").Str != version.Number || m.Get("scripts").Exists() || m.Get("private").Exists() {
			t.Errorf("want %s@%s, public and with no scripts:\n%s", name, version.Number, m)
		}
	}

	recorded, upgrade := h.programOfService(t), r.packScript(t, "echo upgraded")
	h.npmInstall(t, upgrade.launcher, upgrade.platform)
	if got := h.run(t, ".", recorded); got != "upgraded\n" {
		t.Errorf("after an upgrade, the service's %s printed %q", recorded, got)
	}
}

func distNpmLauncher(t *testing.T, r release) {
	h := newHome(t)
	tarballs := r.packScript(t, `case $1 in
		streams) cat; echo "$2" >&2; exit 7 ;;
		killed) kill -TERM $$ ;;
		signals)
			trap 'echo HUP' HUP; trap 'echo INT' INT; trap 'echo TERM; exit 0' TERM
			echo ready; for _ in $(seq 1800); do sleep 0.1; done; exit 1 ;;
	esac`)
	h.npmInstall(t, tarballs.launcher, tarballs.platform)

	for name, prelude := range map[string]string{"NewNode": "", "NodeWithoutExecve": "delete process.execve"} {
		t.Run(name, func(t *testing.T) {
			var stderr strings.Builder
			cmd := h.launcher(t, prelude, "streams", "two $words")
			cmd.Stdin, cmd.Stderr = strings.NewReader("input"), &stderr
			if stdout, err := cmd.Output(); string(stdout) != "input" || stderr.String() != "two $words\n" || cmd.ProcessState.ExitCode() != 7 {
				t.Errorf("stdout %q, stderr %q, %v; want the input, the argument and status 7", stdout, &stderr, err)
			}

			cmd = h.launcher(t, prelude, "killed")
			if err := cmd.Run(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
				t.Errorf("the launcher ended with %v, want the binary's SIGTERM", err)
			}
			wantSignalsPassedOn(t, h.launcher(t, prelude, "signals"))
		})
	}
}

func wantSignalsPassedOn(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	lines := bufio.NewReader(stdout)
	await := func(want string) {
		if got, err := lines.ReadString('\n'); got != want+"\n" {
			t.Fatalf("the binary printed %q (%v), want %s", got, err, want)
		}
	}
	await("ready")
	check(t, cmd.Process.Signal(syscall.SIGHUP))
	await("HUP")
	check(t, cmd.Process.Signal(syscall.SIGINT))
	await("INT")
	check(t, cmd.Process.Signal(syscall.SIGTERM))
	await("TERM")
	_, err = io.Copy(io.Discard, lines)
	check(t, err)
	check(t, cmd.Wait())
}

func distNpmRefusals(t *testing.T, r release) {
	h := newHome(t)
	wantRefusal := func(prelude string, words ...string) {
		t.Helper()
		cmd := h.launcher(t, prelude, "version")
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 1 || strings.Count(string(out), "\n") != 1 {
			t.Errorf("want one line and status 1, got %v:\n%s", err, out)
		}
		wantAll(t, "the refusal", string(out), words...)
	}
	platformPackage := npmPackage + "-" + npmPlatform()

	h.npmInstall(t, r.tarballs().launcher)
	wantRefusal("", "platform_package_missing", platformPackage+"@"+version.Number, "--include=optional")
	wantRefusal(`Object.defineProperty(process, "platform", {value: "win32"})`,
		"unsupported_platform", "win32", "darwin-arm64, darwin-x64, linux-arm64, linux-x64")

	h.npmInstall(t, r.tarballs().platform)
	check(t, os.Chmod(filepath.Join(h.Dir, "npm/lib/node_modules", platformPackage, "bin/x-adapter"), 0o644))
	wantRefusal("", "binary_not_runnable", "EACCES")
}

// The extension must start the binary of its own package, since PATH has none.
func distNpmPiExtension(t *testing.T, r release) {
	npm := newHome(t)
	npm.npmInstall(t, r.tarballs().launcher, r.tarballs().platform)
	u := newPiUser(t, sim.Say(piAnswer))
	u.run(t, ".", u.pi, "remove", piPackage(t))
	check(t, os.Remove(u.path("bin/x-adapter")))
	u.run(t, ".", u.pi, "install", filepath.Join(npm.Dir, "npm/lib/node_modules", npmPackage))
	wantAll(t, "Pi's output", u.ask(t), piAnswer)
}

// launcher prepares the installed launcher, in a Node.js that first runs prelude.
func (h *home) launcher(t *testing.T, prelude string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	t.Cleanup(cancel)
	return h.Command(ctx, "node", append([]string{"--import", "data:text/javascript," + url.PathEscape(prelude), h.Binary}, args...)...)
}
