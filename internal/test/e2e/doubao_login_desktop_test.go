//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	loginFile    = ".x-adapter/doubao-work/config.json"
	earlierLogin = `{"cookies":"sessionid=SECRET-earlier"}`
)

// startDisplay runs an X server that only this network namespace can reach.
func startDisplay(t *testing.T) string {
	t.Helper()
	need(t, "chromium", "install the package chromium")
	server := exec.Command(need(t, "Xvfb", "install the package xvfb"), "-displayfd", "1", "-nolisten", "unix", "-noreset")
	out, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Signal(syscall.SIGTERM))
		check(t, server.Wait())
	})
	number, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return ":" + strings.TrimSpace(number)
}

// desktop is a home with a display and an earlier login. When the test ends, no
// process and no profile may be left in it.
type desktop struct {
	*home
	site *loginSite
}

func newDesktop(t *testing.T, display, user string) *desktop {
	t.Helper()
	d := &desktop{newHome(t), newLoginSite(t, user)}
	d.Env = []string{"DISPLAY=" + display, "DOUBAO_BASE_URL=" + d.site.URL, "TMPDIR=" + d.Dir}
	check(t, d.Write(loginFile, earlierLogin))
	t.Cleanup(func() {
		d.awaitNoBrowser(t)
		if left := d.profiles(t); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
	return d
}

func (d *desktop) profiles(t *testing.T) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(d.Dir, filepath.Dir(loginFile), "login-*"))
	check(t, err)
	return found
}

// awaitNoBrowser waits, since the crash reporter ends by itself just after the browser.
func (d *desktop) awaitNoBrowser(t *testing.T) {
	t.Helper()
	deadline := time.Now().Add(stuckAfter)
	files, err := filepath.Glob("/proc/[0-9]*/cmdline")
	check(t, err)
	for _, file := range files {
		for {
			command, _ := os.ReadFile(file) // empty once the process has ended
			if !bytes.Contains(command, []byte(d.Dir+"/")) {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("still running: %.200q", command)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// fakeBrowser writes a shell script to pass to --chrome.
func (d *desktop) fakeBrowser(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(d.Dir, "browser")
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return path
}

func (d *desktop) wantEarlierLogin(t *testing.T) {
	t.Helper()
	if got := d.read(t, loginFile); got != earlierLogin {
		t.Errorf("the earlier login became %s", got)
	}
}

// loginRun is a running command.
type loginRun struct {
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr *bufio.Reader
	said   string
}

func (d *desktop) login(t *testing.T, args ...string) *loginRun {
	t.Helper()
	return d.begin(t, "", d.Binary, append([]string{"doubao", "login"}, args...)...)
}

// loginOnTerminal types answer. All that the terminal shows becomes stdout.
func (d *desktop) loginOnTerminal(t *testing.T, answer, args string) *loginRun {
	t.Helper()
	command := fmt.Sprintf("%q doubao login %s", d.Binary, args)
	return d.begin(t, answer, need(t, "script", "install the package bsdutils"), "-qec", command, "/dev/null")
}

func (d *desktop) begin(t *testing.T, input, program string, args ...string) *loginRun {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	t.Cleanup(cancel)
	r := &loginRun{cmd: d.Command(ctx, program, args...)}
	r.cmd.Stdin, r.cmd.Stdout = strings.NewReader(input), &r.stdout
	stderr, err := r.cmd.StderrPipe()
	check(t, err)
	r.stderr = bufio.NewReader(stderr)
	check(t, r.cmd.Start())
	return r
}

// await reads the progress up to a line that holds text.
func (r *loginRun) await(t *testing.T, text string) *loginRun {
	t.Helper()
	for !strings.Contains(r.said, text) {
		line, err := r.stderr.ReadString('\n')
		if r.said += line; err != nil {
			t.Fatalf("the login ended before %q:\n%s", text, r.said)
		}
	}
	return r
}

// ends waits for an exit code, and returns the output, which must hold each of parts and no cookie.
func (r *loginRun) ends(t *testing.T, exitCode int, parts ...string) string {
	t.Helper()
	rest, err := io.ReadAll(r.stderr)
	check(t, err)
	_ = r.cmd.Wait() // the exit code says it
	output := r.said + string(rest) + r.stdout.String()
	if got := r.cmd.ProcessState.ExitCode(); got != exitCode || strings.Contains(output, "SECRET") {
		t.Fatalf("exited with %d, want %d and no cookie in:\n%s", got, exitCode, output)
	}
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
	return output
}
