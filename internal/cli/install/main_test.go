package install

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/builtin"
	"github.com/xadapter/x-adapter/service"
)

// TestMain lets this binary be launchctl, and the gateway that launchctl starts.
func TestMain(m *testing.M) {
	var err error
	switch {
	case filepath.Base(os.Args[0]) == "launchctl":
		err = launchctl(os.Args[1], os.Args[2:])
	case len(os.Args) > 1 && (os.Args[1] == "serve" || os.Args[1] == "__daemon__"):
		options := service.Options{Providers: builtin.Factories()}
		if len(os.Args) > 3 && os.Args[2] == "--port" {
			options.Port, _ = strconv.Atoi(os.Args[3])
		}
		err = service.Run(context.Background(), options)
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// launchctl stands in for the real one, as its manual describes it. It passes no
// socket, so the gateway binds its own. The job is loaded while its process holds
// the lock on a file that has its ID. The file "crashed" makes it a job that is loaded and has
// no process, "ssh" hides it from the list, and "busy" fails the next bootstrap as a recent bootout does.
func launchctl(verb string, args []string) error {
	l := launchd{home: os.Getenv("HOME")}
	job, err := os.OpenFile(filepath.Join(l.home, "job"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	loaded := syscall.Flock(int(job.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(l.home, name))
		return err == nil
	}
	switch command := verb + " " + strings.Join(args, " "); {
	case command == "list ":
		fmt.Print("PID\tStatus\tLabel\n77\t0\t" + label + ".other\n")
		var pid int
		if exists("crashed") {
			fmt.Print("-\t-9\t" + label + "\n")
		} else if _, err := fmt.Fscan(job, &pid); err == nil && loaded && !exists("ssh") {
			fmt.Printf("%d\t0\t%s\n", pid, label)
		}
		return nil
	case exists("crashed") && command == "print "+l.job():
		return nil
	case exists("busy") && verb == "bootstrap":
		fmt.Fprintln(os.Stderr, "Bootstrap failed: 5: Input/output error", os.Remove(filepath.Join(l.home, "busy")))
		os.Exit(5)
		return nil
	case command == "print "+l.domain(), command == "enable "+l.job():
		return nil
	case loaded && (command == "print "+l.job() || command == "kickstart "+l.job()):
		return nil
	case loaded && command == "bootout "+l.job():
		var pid int
		if _, err := fmt.Fscan(job, &pid); err != nil {
			return err
		}
		return errors.Join(syscall.Kill(pid, syscall.SIGTERM), errors.New("36: Operation now in progress"))
	case !loaded && command == "bootstrap "+l.domain()+" "+l.path():
		return bootstrap(l, job)
	default:
		return fmt.Errorf("cannot %s", command)
	}
}

func bootstrap(l launchd, job *os.File) error {
	d, err := l.parse(l.path())
	if err != nil {
		return err
	}
	cmd := exec.Command(d.Command[0], d.Command[1:]...)
	cmd.Env, cmd.ExtraFiles = []string{"HOME=" + l.home, "GORACE=" + os.Getenv("GORACE")}, []*os.File{job}
	for name, value := range d.Environment {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_, err = fmt.Fprintln(job, cmd.Process.Pid)
	return err
}

// account is a throwaway user, on whose PATH there are only stand-ins.
type account struct {
	*Platform
	t          *testing.T
	home, self string
	// shell is the user's variables and flags.
	shell     config.Sources
	variables map[string]string
}

func newAccount(t *testing.T, goos string) *account {
	home, err := os.MkdirTemp("/tmp", "home-") // t.TempDir can be too long for a Unix socket
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	self, err := os.Executable()
	check(t, err)
	for _, variable := range config.Variables(builtin.Factories()) {
		t.Setenv(variable.Name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(home, "bin"))
	t.Setenv("GORACE", rig.WatchRaces(t))
	a := &account{Platform: newPlatform(goos, home), t: t, home: home, self: self, variables: map[string]string{}}
	a.shell = config.Sources{Getenv: func(name string) string { return a.variables[name] }, Factories: builtin.Factories()}
	return a
}

// newMacAccount has a launchctl, and a free port to install on.
func newMacAccount(t *testing.T) *account {
	a := newAccount(t, "darwin")
	a.link(a.self, "bin/launchctl")
	a.shell.Port = freePort(t)
	cfg := a.plan().Config
	t.Cleanup(func() {
		_, err := daemon.Stop(context.Background(), cfg)
		check(t, errors.Join(err, a.stop(context.Background())))
	})
	return a
}

func (a *account) plan() *Plan {
	a.t.Helper()
	plan, err := a.Plan(a.self, a.shell)
	check(a.t, err)
	return plan
}

// writeInPlace leaves the files of an install, and returns what they say.
func (a *account) writeInPlace() definition {
	a.t.Helper()
	_, err := a.plan().Write(a.path())
	check(a.t, err)
	d, err := a.parse(a.path())
	check(a.t, err)
	return d
}

func (a *account) runtimeDir() string { return filepath.Join(a.home, ".x-adapter/runtime") }

func (a *account) write(name, content string) string {
	a.t.Helper()
	path := config.ExpandPath(name, a.home)
	check(a.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(a.t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (a *account) link(target, name string) string {
	a.t.Helper()
	path := filepath.Join(a.home, name)
	check(a.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(a.t, os.Symlink(target, path))
	return path
}

// writeNodeService leaves the unit or plist of the Node tool.
func (a *account) writeNodeService(port int) {
	content := fmt.Sprintf("[Service]\nExecStart=/usr/bin/node /lib/index.js __daemon__\nEnvironment=X_ADAPTER_PORT=%d\n", port)
	if a.kind() == "launchd" {
		content = fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?><plist version="1.0"><dict>
			<key>Label</key><string>ai.x-adapter</string>
			<key>ProgramArguments</key><array><string>%s</string><string>__daemon__</string></array>
			<key>EnvironmentVariables</key><dict><key>X_ADAPTER_PORT</key><string>%d</string></dict>
			</dict></plist>`, a.self, port)
	}
	a.write(a.path(), content)
}

func onBothPlatforms(t *testing.T, test func(*testing.T, *account)) {
	for _, goos := range []string{"linux", "darwin"} {
		t.Run(goos, func(t *testing.T) { test(t, newAccount(t, goos)) })
	}
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func wantError(t *testing.T, err error, code string, words ...string) {
	t.Helper()
	coded, ok := errors.AsType[*providers.Error](err)
	if !ok || coded.Code != code {
		t.Fatalf("error = %v, want the code %s", err, code)
	}
	wantAll(t, coded.Explain(), words...)
}

func wantAll(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
