package binary

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/test/sim/npmsim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/internal/version"
)

// newerVersion is what npmsim.Renumber makes of this one.
var newerVersion = "9" + version.Number[1:]

// builtProgram has no race detector, which would double what each test packs, downloads and copies.
var builtProgram = sync.OnceValues(func() ([]byte, error) {
	path, err := releaseBuild()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// newerProgram is the built binary under a higher number.
var newerProgram = sync.OnceValues(func() ([]byte, error) {
	program, err := builtProgram()
	program, _ = npmsim.Renumber(program, version.Number)
	if err != nil || runtime.GOOS != "darwin" {
		return program, err
	}
	path := filepath.Join(buildDir, "newer") // macOS runs no program whose signature is stale
	if err := os.WriteFile(path, program, 0o700); err != nil {
		return nil, err
	}
	if out, err := exec.Command("codesign", "--force", "--sign", "-", path).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("codesign: %w: %s", err, out)
	}
	return os.ReadFile(path)
})

var newerTarball = sync.OnceValue(func() []byte {
	program, _ := newerProgram() // newUpdateFixture has checked it
	return npmsim.Pack(npmsim.Binary(program))
})

// updateFixture is a home with its own copy of the binary. Its PATH has no Node.js and no
// package manager, so nothing leads to the machine's npm configuration, and its proxy
// takes whatever is not meant for loopback.
type updateFixture struct {
	*home
	t          *testing.T
	old, newer []byte
}

func newUpdateFixture(t *testing.T) *updateFixture {
	t.Helper()
	t.Parallel()
	w := &updateFixture{home: daemonHome(t), t: t}
	var err error
	w.old, err = builtProgram()
	w.check(err)
	w.newer, err = newerProgram()
	w.check(err)
	w.Binary = w.writeProgram("bin/x-adapter", w.old)

	outside, err := simnet.Start(nil)
	w.check(err)
	t.Cleanup(func() {
		if outside.Close(); len(outside.Refused()) > 0 {
			t.Errorf("it asked for %q", outside.Refused())
		}
	})
	w.Env = append(w.Env, "PATH="+w.path("tools"), "HTTP_PROXY="+outside.ProxyURL(), "HTTPS_PROXY="+outside.ProxyURL())
	if runtime.GOOS == "darwin" {
		w.link("/bin/ps", "tools/ps")
	}
	return w
}

// in returns the fixture for a subtest, whose variables end with it.
func (w *updateFixture) in(t *testing.T, env ...string) *updateFixture {
	h := *w.home
	h.Env = append(append([]string{}, h.Env...), env...)
	return &updateFixture{home: &h, t: t, old: w.old, newer: w.newer}
}

func (w *updateFixture) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// path has no link in it, like those that the program prints.
func (w *updateFixture) path(name string) string {
	dir, err := filepath.EvalSymlinks(w.Dir)
	w.check(err)
	return filepath.Join(dir, name)
}

func (w *updateFixture) writeProgram(name string, content []byte) string {
	w.t.Helper()
	w.check(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	syscall.ForkLock.RLock() // in a fork of a parallel test, our descriptor would make it "text file busy"
	defer syscall.ForkLock.RUnlock()
	w.check(os.WriteFile(w.path(name), content, 0o700))
	return w.path(name)
}

func (w *updateFixture) link(target, name string) string {
	w.t.Helper()
	w.check(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.check(os.Symlink(target, w.path(name)))
	return w.path(name)
}

func (w *updateFixture) listen(handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	return server.URL
}

// use serves a registry, and names it in ~/.npmrc.
func (w *updateFixture) use(registry http.Handler) (url string) {
	url = w.listen(registry)
	w.write(w.t, ".npmrc", "registry="+url+"/\n")
	return url
}

func newerRelease() *npmsim.Registry {
	return &npmsim.Registry{Version: newerVersion, Tarball: newerTarball()}
}

func releaseOf(entries ...npmsim.Entry) *npmsim.Registry {
	return &npmsim.Registry{Version: newerVersion, Tarball: npmsim.Pack(entries...)}
}

func shellProgram(body string) []byte { return []byte("#!/bin/sh\n" + body + "\n") }

// scriptedBinary passes `version`, and runs body as its gateway.
func scriptedBinary(body string) npmsim.Entry {
	return npmsim.Binary(shellProgram("case $1 in\nversion) echo " + newerVersion + " ;;\n__daemon__) " + body + " ;;\nesac"))
}

type updateOutput struct {
	CurrentVersion  string   `json:"currentVersion"`
	LatestVersion   *string  `json:"latestVersion"`
	UpdateAvailable bool     `json:"updateAvailable"`
	InstallCommand  []string `json:"installCommand"`
	Status          string   `json:"status"`
	Restarted       *bool    `json:"restarted"`
	Error           string   `json:"error"`
	Notes           []string `json:"notes"`
}

// update must end with this status, and with this error code or none.
func (w *updateFixture) update(status, code string, flags ...string) updateOutput {
	w.t.Helper()
	return w.begin(flags...).ends(status, code)
}

type runningUpdate struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr strings.Builder
}

func (w *updateFixture) begin(flags ...string) *runningUpdate {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*patience)
	w.t.Cleanup(cancel)
	u := &runningUpdate{t: w.t, cmd: w.Command(ctx, w.Binary, append([]string{"update"}, flags...)...)}
	u.cmd.Stdout, u.cmd.Stderr = &u.stdout, &u.stderr
	w.check(u.cmd.Start())
	return u
}

func (u *runningUpdate) wait() (result updateOutput, stderr string) {
	u.t.Helper()
	_ = u.cmd.Wait() // ends checks the exit code
	if strings.Contains(u.stdout.String()+u.stderr.String(), "FAKE") {
		u.t.Errorf("a credential shows:\n%s%s", &u.stdout, &u.stderr)
	}
	return parse[updateOutput](u.t, u.stdout.String()), u.stderr.String()
}

func (u *runningUpdate) ends(status, code string) updateOutput {
	u.t.Helper()
	result, stderr := u.wait()
	exitCode := u.cmd.ProcessState.ExitCode()
	right := exitCode == 0 && stderr == "" && result.Error == ""
	if code != "" {
		right = exitCode == 1 && strings.HasPrefix(stderr, "x-adapter: "+code+": ") && result.Error != ""
	}
	if !right || result.Status != status || (result.LatestVersion == nil) != (status == "check_failed") ||
		(result.Restarted != nil) != (status == "updated" || status == "restart_failed") {
		u.t.Fatalf("want %s and the code %q, got exit %d:\n%s%s", status, code, exitCode, &u.stdout, stderr)
	}
	return result
}

// wantInstalled also wants no spare file beside the binary.
func (w *updateFixture) wantInstalled(program []byte) {
	w.t.Helper()
	installed, err := os.ReadFile(w.path("bin/x-adapter"))
	if w.check(err); !bytes.Equal(installed, program) {
		w.t.Error("the wrong binary is installed")
	}
	if files, err := os.ReadDir(w.path("bin")); len(files) != 1 {
		w.t.Errorf("the binary's directory has %v (%v)", files, err)
	}
}

// wantServing checks the address of an earlier gateway, and returns the process that is there now.
func (w *updateFixture) wantServing(earlier *control.Daemon, number string) (pid int) {
	w.t.Helper()
	wantText(w.t, getText(earlier.URL+"/health"), "200 OK", `"version":"`+number+`"`)
	now := w.status(w.t).Daemon
	if now == nil {
		w.t.Fatal("no gateway runs")
	}
	return now.PID
}

func (w *updateFixture) wantUndisturbed(running *control.Daemon) {
	w.t.Helper()
	if w.wantInstalled(w.old); w.wantServing(running, version.Number) != running.PID {
		w.t.Error("the gateway was restarted")
	}
}
