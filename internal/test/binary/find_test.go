package binary

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADeletedRuntimeDirIsRestored(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	running := h.start(t)
	for _, path := range []string{running.RuntimeDir, running.SocketPath, running.LockPath, running.DataDir} {
		succeed(t, os.RemoveAll(path))
		if status := h.status(t); !status.Healthy || status.Daemon.PID != running.PID {
			t.Fatalf("without %s, status = %+v", path, status)
		}
		untilNoticed(t, "the lock is back", func() bool {
			lock, _ := os.ReadFile(running.LockPath)
			return strings.Contains(string(lock), fmt.Sprintf(`"pid":%d,`, running.PID))
		})
	}
	succeed(t, os.RemoveAll(running.RuntimeDir))
	wantText(t, compact(h.ok(t, "stop")), fmt.Sprintf(`{"status":"stopped","pid":%d}`, running.PID))
	wantText(t, getText(running.URL+"/health"), "refused")
}

func TestCommandsFindTheGatewayAfterAnEdit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, shown string }{
		"runtime_dir":          {"", "runtime_dir = '~/new/run'\n", "runtime_dir says"},
		"data_dir":             {"", "data_dir = '~/new'\n", "data_dir says"},
		"a removed key":        {"runtime_dir = '~/old'\n", "", "runtime_dir says"},
		"an error elsewhere":   {"runtime_dir = '~/old'\n", "runtime_dir = '~/old'\noops\n", "config.toml:2"},
		"an error in the line": {"runtime_dir = '~/old'\n", "runtime_dir = '~/old\n", "config.toml:1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			server := "[server]\nport = " + unusedPort(t) + "\n"
			h.write(t, tomlFile, c.before+server)
			running := h.start(t)
			t.Cleanup(func() {
				h.write(t, tomlFile, c.before+server)
				h.cli(t, "stop")
			})

			h.write(t, tomlFile, c.after+server)
			if status := h.status(t); !status.Healthy || status.Daemon.PID != running.PID {
				t.Fatalf("status = %+v", status)
			}
			untilNoticed(t, "status says "+c.shown, func() bool { return strings.Contains(h.ok(t, "status"), c.shown) })
			wantText(t, h.ok(t, "start"), "already_running")
			wantText(t, compact(h.ok(t, "stop")), fmt.Sprintf(`{"status":"stopped","pid":%d}`, running.PID))
			wantText(t, getText(running.URL+"/health"), "refused")
			untilNoticed(t, "the way is free to move the old directory to the new place", func() bool {
				_, err := os.Stat(filepath.Join(h.Dir, "new"))
				return err != nil
			})
		})
	}
}

func TestAGatewayThatOnlyAnswersOnThePortIsReportedAndLeftAlone(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	running := h.start(t)
	other := newHome(t)
	other.Env = h.Env

	wantText(t, compact(other.ok(t, "status")), `"running":true,"healthy":false,"daemon":null`, "daemon_unreachable")
	other.fails(t, "daemon_unreachable", "stop")
	other.fails(t, "daemon_unreachable", "reload")
	wantText(t, getText(running.URL+"/health"), "200 OK")
}

func TestAnotherProgramOnThePortIsNoGateway(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"ok":true}`) }))
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	h := newHome(t)
	h.Env = append(h.Env, "X_ADAPTER_PORT="+port)
	wantText(t, h.ok(t, "stop"), "not_running")
}
