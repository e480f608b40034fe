package binary

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/version"
)

const (
	lockFile   = ".x-adapter/runtime/x-adapter.lock"
	socketFile = ".x-adapter/runtime/x-adapter.sock"
)

type startOutput struct {
	Status string          `json:"status"`
	PID    int             `json:"pid"`
	Daemon *control.Daemon `json:"daemon"`
}

func unusedPort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// daemonHome is a home with a port of its own, whose detached gateway ends with the test.
func daemonHome(t *testing.T) *home {
	t.Helper()
	h := newHome(t)
	h.Env = append(h.Env, "X_ADAPTER_PORT="+unusedPort(t))
	t.Cleanup(func() { h.cli(t, "stop") })
	return h
}

func (h *home) start(t *testing.T, args ...string) *control.Daemon {
	t.Helper()
	result := parse[startOutput](t, h.ok(t, append([]string{"start"}, args...)...))
	if result.Status != "started" || result.PID != result.Daemon.PID {
		t.Fatalf("start printed %+v", result)
	}
	return result.Daemon
}

func (h *home) status(t *testing.T) statusResult {
	t.Helper()
	return parse[statusResult](t, h.ok(t, "status"))
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func compact(text string) string { return strings.Join(strings.Fields(text), "") }

func TestStartStatusStop(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	for command, want := range map[string]string{
		"status":       `{"running":false,"healthy":false,"daemon":null}`,
		"stop":         `{"status":"not_running"}`,
		"capabilities": `{"version":"` + version.Number + `","noOrphanRecovery":true,"startNoOrphanRecoveryFlag":true}`,
	} {
		if got := compact(h.ok(t, command)); got != want {
			t.Errorf("%s printed %s", command, got)
		}
	}
	h.fails(t, "daemon_not_running", "reload")

	running := h.start(t)
	if status := h.status(t); !status.Running || !status.Healthy || status.Daemon.PID != running.PID || status.Daemon.Providers[0].Provider != "trae" {
		t.Errorf("status = %+v", status)
	}
	if again := parse[startOutput](t, h.ok(t, "start", "--port", unusedPort(t))); again.Status != "already_running" || again.Daemon.Port != running.Port {
		t.Errorf("a second start printed %+v", again)
	}
	h.fails(t, "daemon_lock_held", "serve", "--port", unusedPort(t))
	wantText(t, h.read(t, lockFile), fmt.Sprintf(`{"pid":%d,"started_at":"20`, running.PID))
	for name, want := range map[string]fs.FileMode{".x-adapter": 0o700, ".x-adapter/runtime": 0o700, ".x-adapter/state": 0o700, lockFile: 0o600, socketFile: 0o600} {
		if info, err := os.Stat(filepath.Join(h.Dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}

	if got, want := compact(h.ok(t, "stop")), fmt.Sprintf(`{"status":"stopped","pid":%d}`, running.PID); got != want {
		t.Errorf("stop printed %s", got)
	}
	if left, _ := os.ReadDir(running.RuntimeDir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	wantText(t, h.ok(t, "logs"), `"message":"x-adapter daemon started"`, `"signal":"control"`, "x-adapter setup")
	if stderr := h.read(t, ".x-adapter/logs/x-adapter.stderr.log"); stderr != "" {
		t.Errorf("a file that nothing rotates got: %s", stderr)
	}
}

func TestTenStartsAtOnceGiveOneDaemon(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	outputs := make([]string, 10)
	var starts sync.WaitGroup
	for i := range outputs {
		starts.Go(func() { outputs[i], _, _ = h.cli(t, "start") })
	}
	starts.Wait()
	started, pid := 0, h.status(t).Daemon.PID
	for _, output := range outputs {
		result := parse[startOutput](t, output)
		if result.Status == "started" {
			started++
		}
		if result.Daemon.PID != pid {
			t.Errorf("one start saw pid %d, not %d", result.Daemon.PID, pid)
		}
	}
	if started != 1 {
		t.Errorf("%d starts claim to have started it", started)
	}
}

func TestStartWorksAfterKill9(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	if err := syscall.Kill(h.start(t).PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	until(t, "it has died", func() bool { return !h.status(t).Running })
	h.start(t)
}

// bystander runs a process with these words on its command line, and names it in the lock file.
func (h *home) bystander(t *testing.T, words ...string) (alive func() bool) {
	t.Helper()
	cmd := h.Command(t.Context(), "sh", append([]string{"-c", `trap '' TERM; echo ready; read never`}, words...)...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(stdout).ReadString('\n')
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	t.Cleanup(func() { _ = stdin.Close(); <-ended })
	h.write(t, lockFile, fmt.Sprintf(`{"pid":%d,"started_at":"2026-01-01T00:00:00.000Z"}`, cmd.Process.Pid))
	return func() bool { return cmd.Process.Signal(syscall.Signal(0)) == nil }
}

func TestAReusedPidBlocksNothingAndIsNotSignalled(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	alive := h.bystander(t, "x-adapter", "__daemon__")
	wantText(t, h.ok(t, "stop"), "not_running")
	h.start(t)
	h.ok(t, "stop")
	if !alive() {
		t.Error("the bystander was killed")
	}
	h.write(t, lockFile, "not JSON, and longer than what a gateway writes into its lock file")
	if running := h.start(t); parse[startOutput](t, h.read(t, lockFile)).PID != running.PID {
		t.Errorf("lock = %s", h.read(t, lockFile))
	}
}

func TestAnOrphanOfTheNodeToolIsEndedOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	alive := h.bystander(t, "/usr/lib/node_modules/@mlzwl/x-adapter/dist/bin/index.js", "__daemon__")
	lock := h.read(t, lockFile)

	wantText(t, h.fails(t, "daemon_lock_held", "start", "--no-orphan-recovery"), "still-running daemon pid")
	cautious := *h
	cautious.Env = append([]string{"X_ADAPTER_NO_ORPHAN_RECOVERY=1"}, h.Env...)
	cautious.fails(t, "daemon_lock_held", "start")
	h.fails(t, "daemon_lock_held", "serve")
	if !alive() || h.read(t, lockFile) != lock {
		t.Fatal("the owner or its lock was touched")
	}
	h.start(t)
	until(t, "the orphan has ended", func() bool { return !alive() })
}

func TestOurOwnOrphanIsEndedInGoodOrder(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	orphan := h.start(t)
	if err := syscall.Kill(orphan.PID, syscall.SIGSTOP); err != nil { // or it would restore the socket
		t.Fatal(err)
	}
	if err := os.Remove(orphan.SocketPath); err != nil {
		t.Fatal(err)
	}
	if status := h.status(t); !status.Running || status.Healthy {
		t.Errorf("status = %+v", status)
	}
	h.start(t)
	wantText(t, h.ok(t, "logs"), fmt.Sprintf(`"pid":%d,"signal":"SIGTERM"`, orphan.PID))
}

func TestStopEndsAFrozenGateway(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	frozen := h.start(t)
	if err := syscall.Kill(frozen.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	h.fails(t, "daemon_lock_held", "start")
	wantText(t, h.ok(t, "stop"), `"stopped"`)
	wantText(t, h.ok(t, "logs"), "x-adapter daemon stopped")
}

func TestAStartThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	wantText(t, h.fails(t, "daemon_exited", "start", "--port", port), "listen_failed", "address already in use")
	h.fails(t, "invalid_config", "serve", "--config", "absent.toml")
	h.write(t, ".x-adapter/config.toml", "[server]\nprot = 1")
	wantText(t, h.fails(t, "invalid_config", "start"), "did you mean port?")
	h.Env = append(h.Env, "X_ADAPTER_HOST=0.0.0.0")
	h.fails(t, "invalid_config", "serve")
	if _, err := os.Stat(filepath.Join(h.Dir, lockFile)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("lock: %v", err)
	}
}

func TestControlSocketSpeaksTheNodeToolsProtocol(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	running := h.start(t)
	conn, err := net.Dial("unix", running.SocketPath)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	for _, step := range [][2]string{
		{`{"command":"daemon.status","args":{}}`, `{"ok":true,"result":{"version":"`},
		{`nonsense`, `{"ok":false,"error":{"code":"invalid_json"`},
		{`{"command":"other"}`, `{"ok":false,"error":{"code":"unknown_command"`},
		{`{"command":"providers.refresh","args":{}}`, `{"ok":true,"result":{"refreshed":true,"providers":[{"provider":"trae"`},
		{`{"command":"daemon.shutdown","args":{}}`, fmt.Sprintf(`{"ok":true,"result":{"accepted":true,"pid":%d}}`, running.PID)},
	} {
		fmt.Fprintln(conn, step[0])
		if got, _ := replies.ReadString('\n'); !strings.HasPrefix(got, step[1]) {
			t.Errorf("%s\ngot  %s\nwant %s", step[0], got, step[1])
		}
	}
}

// BenchmarkStart is the time from running `x-adapter start` to a gateway that answers.
func BenchmarkStart(b *testing.B) {
	h := &home{}
	h.Dir, h.Binary, h.Env = b.TempDir(), releaseBinary(b), []string{"X_ADAPTER_PORT=" + unusedPort(b)}
	run := func(command string) {
		if out, err := h.Command(b.Context(), h.Binary, command).CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	for b.Loop() {
		run("start")
		b.StopTimer()
		run("stop")
		b.StartTimer()
	}
}
