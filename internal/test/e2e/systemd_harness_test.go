//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const (
	// sandboxHome is where with-user-systemd keeps its throwaway user.
	sandboxHome = "/run/home/tester"
	// defaultPort is free, since each sandbox has a network of its own.
	defaultPort = 10100
	unitDir     = ".config/systemd/user"
	configFile  = ".x-adapter/config.toml"
)

// login is a user who has a real systemd --user, and the gateway under a path with a space.
type login struct {
	*home
	t *testing.T
}

// underSystemd runs the calling test again in a sandbox, where it calls body. env adds variables there.
func underSystemd(t *testing.T, body func(*login), env ...string) {
	if os.Getenv("HOME") != sandboxHome {
		runInSandbox(t, env)
		return
	}
	l := &login{&home{rig.Home{Dir: sandboxHome, Env: []string{"XDG_RUNTIME_DIR=" + os.Getenv("XDG_RUNTIME_DIR")}}}, t}
	l.placeBinary("my tools")
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := exec.Command("journalctl", "--user", "-n", "60").CombinedOutput() // the failure stands without it
			t.Logf("the journal:\n%s", journal)
		}
	})
	body(l)
}

func runInSandbox(t *testing.T, env []string) {
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("the sandbox for systemd needs root")
	}
	need(t, "systemctl", "install systemd (Debian: apt-get install systemd)")
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "x-adapter-systemd-") // the sandbox's user cannot enter Go's own directories
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, os.Chmod(dir, 0o755))
	self, err := os.Executable()
	check(t, err)
	copyProgram(t, self, filepath.Join(dir, "tests"))
	copyProgram(t, os.Getenv(binaryVariable), filepath.Join(dir, "x-adapter"))
	sandbox, err := filepath.Abs("with-user-systemd")
	check(t, err)

	cmd := exec.Command(sandbox, "./tests", "-test.v", "-test.timeout", stuckAfter.String(), "-test.run", "^"+t.Name()+"$")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", binaryVariable + "=" + filepath.Join(dir, "x-adapter")}
	cmd.Env = append(cmd.Env, env...)
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("in the sandbox: %v\n%s", err, out)
	}
}

// copyProgram has another process write: a descriptor of ours would leak into the
// forks of parallel tests, and running the copy would then fail as "text file busy".
func copyProgram(t *testing.T, from, to string) {
	t.Helper()
	if out, err := exec.Command("install", "-D", "-m", "755", from, to).CombinedOutput(); err != nil {
		t.Fatalf("copy %s: %v: %s", from, err, out)
	}
}

func (l *login) placeBinary(dir string) {
	l.Binary = filepath.Join(l.Dir, dir, "x-adapter")
	copyProgram(l.t, os.Getenv(binaryVariable), l.Binary)
}

// try runs a program that may fail. What it starts lives on.
func (l *login) try(program string, args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(l.t.Context(), stuckAfter)
	defer cancel()
	var out, errOut strings.Builder
	cmd := l.Command(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	return strings.TrimSpace(out.String()), errOut.String(), err
}

func (l *login) must(program string, args ...string) string {
	l.t.Helper()
	stdout, stderr, err := l.try(program, args...)
	if err != nil {
		l.t.Fatalf("%s %q: %v\n%s\n%s", program, args, err, stdout, stderr)
	}
	return stdout
}

// printed has the members of the commands' JSON that the tests look at.
type printed struct {
	Status, Kind, Path, URL string
	OK, Removed, Running    bool
	Warnings                []string
	NextSteps               []string `json:"next_steps"`
	Daemon                  struct {
		PID        int
		Executable string
	}
}

// do runs a command of the gateway, which must succeed.
func (l *login) do(args ...string) (result printed) {
	l.t.Helper()
	check(l.t, json.Unmarshal([]byte(l.must(l.Binary, args...)), &result))
	return result
}

// wantRefusal runs a command of the gateway, which must fail with these words.
func (l *login) wantRefusal(args []string, words ...string) {
	l.t.Helper()
	_, stderr, err := l.try(l.Binary, args...)
	if err == nil {
		l.t.Fatalf("%q succeeded", args)
	}
	wantAll(l.t, "stderr", stderr, words...)
}

func (l *login) systemctl(args ...string) string {
	l.t.Helper()
	return l.must("systemctl", append([]string{"--user"}, args...)...)
}

// mainPID is zero while the service has no process.
func (l *login) mainPID() int {
	l.t.Helper()
	pid, err := strconv.Atoi(l.systemctl("show", "-P", "MainPID", "x-adapter"))
	check(l.t, err)
	return pid
}

// signal sends one to the service's process, and returns that process's ID.
func (l *login) signal(signal syscall.Signal) int {
	l.t.Helper()
	pid := l.mainPID()
	if pid == 0 {
		l.t.Fatal("the service has no process")
	}
	check(l.t, syscall.Kill(pid, signal))
	return pid
}

func (l *login) awaitSuccessorOf(pid int) {
	l.t.Helper()
	l.eventually("a new process serves", func() bool {
		next := l.mainPID()
		return next != 0 && next != pid && healthy(defaultPort)
	})
}

// reboot replaces the manager with a new one, as a boot or a new login does.
func (l *login) reboot() {
	l.t.Helper()
	const began = "UserspaceTimestampMonotonic"
	before := l.systemctl("show", "-P", began)
	_, _, _ = l.try("systemctl", "--user", "exit") // the manager may go before it answers
	l.eventually("a new manager has started", func() bool {
		now, _, err := l.try("systemctl", "--user", "show", "-P", began)
		state, _, _ := l.try("systemctl", "--user", "is-system-running")
		return err == nil && now != before && (state == "running" || state == "degraded")
	})
}

func (l *login) eventually(what string, done func() bool) {
	l.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.t.Fatalf("still waiting until %s", what)
		}
	}
}

func (l *login) wantServing(port int) {
	l.t.Helper()
	if !healthy(port) {
		l.t.Fatalf("port %d is not healthy", port)
	}
}

func (l *login) wantClosed(port int) {
	l.t.Helper()
	if err := knock(port); !errors.Is(err, syscall.ECONNREFUSED) {
		l.t.Fatalf("a connection to port %d gave %v, want a refusal", port, err)
	}
}

func urlOf(port int) string { return fmt.Sprint("http://127.0.0.1:", port) }

func knock(port int) error {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	return conn.Close()
}

func healthy(port int) bool {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 20 * time.Second}
	resp, err := client.Get(urlOf(port) + "/health")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func wantAll(t *testing.T, place, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s lacks %q:\n%s", place, word, text)
		}
	}
}
