//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/version"
)

const (
	npmPackage = "@xadapter/x-adapter"
	// hostOnly keeps `make dist` to the platform that the build cache already holds.
	hostOnly = "PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH
)

// release is what `make dist` has built from the working tree, in a clone with no tag and no remote.
type release struct {
	origin string // a git URL
	clone  string
}

func buildRelease(t *testing.T) release {
	t.Helper()
	need(t, "git", "install git")
	need(t, "goreleaser", "run .ci/run install")
	checkout, err := filepath.Abs("../../..")
	check(t, err)
	origin := t.TempDir()
	develop(t, origin, "git", "init", "-q")
	develop(t, origin, "git", "--work-tree", checkout, "add", "--all")
	develop(t, origin, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "The working tree")

	r := release{origin: "file://" + origin}
	r.clone = r.newClone(t)
	develop(t, r.clone, "git", "remote", "remove", "origin")
	develop(t, r.clone, "make", "dist", hostOnly)
	return r
}

func (r release) newClone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	develop(t, dir, "git", "clone", "-q", r.origin, ".")
	return dir
}

// developerCommand has the developer's Go caches, but none of their git settings.
func developerCommand(t *testing.T, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GOPROXY=off")
	return cmd
}

func develop(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	if out, err := developerCommand(t, dir, program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
}

func (r release) file(name string) string { return filepath.Join(r.clone, "dist", name) }

// native returns the archive or the deb.
func (r release) native(extension string) string {
	platform := runtime.GOARCH
	if extension != "deb" {
		platform = "linux_" + platform
	}
	return r.file("x-adapter_" + version.Number + "_" + platform + "." + extension)
}

func npmPlatform() string { return "linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) }

// npmTarballs are the two that this machine needs.
type npmTarballs struct{ launcher, platform string }

func tarballsIn(dir, version string) npmTarballs {
	stem := filepath.Join(dir, "xadapter-x-adapter-")
	return npmTarballs{stem + version + ".tgz", stem + npmPlatform() + "-" + version + ".tgz"}
}

func (r release) tarballs() npmTarballs { return tarballsIn(r.file(""), version.Number) }

// packScript makes the tarballs of a later version, whose binary is a shell script.
func (r release) packScript(t *testing.T, script string) npmTarballs {
	t.Helper()
	const later = "999.0.0"
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "THIRD_PARTY_LICENSES"), nil, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "script"), []byte("#!/bin/sh\n"+script), 0o600))
	pack := []string{"VERSION=" + later, "node", "packaging/npm/pack.js", dir}
	develop(t, r.clone, "env", pack...)
	develop(t, r.clone, "env", append(pack, "linux", runtime.GOARCH, filepath.Join(dir, "script"))...)
	return tarballsIn(dir, later)
}

// npmInstall installs globally, under the home, and makes the launcher the home's binary.
func (h *home) npmInstall(t *testing.T, tarballs ...string) {
	t.Helper()
	h.run(t, ".", "npm", append([]string{"install", "--global", "--offline", "--prefix", filepath.Join(h.Dir, "npm")}, tarballs...)...)
	h.Binary = filepath.Join(h.Dir, "npm/bin/x-adapter")
}

// installDeb has dpkg install into a throwaway root that any user can read, and returns that root.
func (r release) installDeb(t *testing.T) string {
	t.Helper()
	dpkg := need(t, "dpkg", "install dpkg")
	root, err := os.MkdirTemp("/tmp", "x-adapter-root-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(root)) })
	check(t, os.Chmod(root, 0o755))
	check(t, os.MkdirAll(filepath.Join(root, "var/lib/dpkg"), 0o755))
	develop(t, root, dpkg, "--root="+root, "--log="+filepath.Join(root, "log"), "--force-not-root,bad-path",
		"--path-include=*", "--install", r.native("deb")) // a container's dpkg often leaves man pages out
	return root
}
