//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	otherPort = 10200
	// breakingDropIn keeps the service from starting while its binary is in a directory called broken.
	breakingDropIn = "[Service]\nExecStartPre=/bin/sh -c '! grep -q /broken/ %h/" + unitDir + "/x-adapter.service || { echo no luck; sleep 1; exit 1; }'\n"
)

// wantNoService checks the files, the manager and the port.
func (l *login) wantNoService(port int) {
	l.t.Helper()
	l.wantClosed(port)
	files := l.must("find", ".config", "-name", "x-adapter*", "-not", "-type", "d")
	if units := l.systemctl("list-units", "--all", "--no-legend", "x-adapter*"); files != "" || units != "" {
		l.t.Errorf("left behind:\n%s\n%s", files, units)
	}
}

// installNodeUnit starts the unit of the Node tool, with this gateway in the role of its daemon.
func (l *login) installNodeUnit(port int) {
	check(l.t, l.Write(unitDir+"/x-adapter.service", fmt.Sprintf(
		"[Service]\nType=simple\nExecStart=%s __daemon__\nEnvironment=X_ADAPTER_PORT=%d\nRestart=on-failure\n[Install]\nWantedBy=default.target\n",
		os.Getenv(binaryVariable), port)))
	l.systemctl("enable", "--now", "x-adapter")
	l.eventually("the Node tool's unit serves", func() bool { return healthy(port) })
}

func TestSystemdInstallAppliesAChangedPort(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		l.do("install-service", "--port", fmt.Sprint(otherPort))
		l.wantServing(otherPort)
		l.wantClosed(defaultPort)

		check(t, l.Write(configFile, "[server]\nport = 10300\n"))
		l.do("install-service")
		l.wantServing(10300)
		l.wantClosed(otherPort)
	})
}

func TestSystemdUninstallLeavesNothing(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.declareSim("")
		settings := l.read(t, configFile)
		l.do("install-service")
		pid := l.mainPID()
		for _, want := range []bool{true, false} {
			if result := l.do("uninstall-service"); result.Removed != want || len(result.Warnings) > 0 {
				t.Errorf("uninstall-service printed %+v, want removed to be %v", result, want)
			}
			l.wantNoService(defaultPort)
		}
		if syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d still runs", pid)
		}
		if left := l.must("ls", ".x-adapter/runtime"); left != "" {
			t.Errorf("the runtime directory still has %s", left)
		}
		if l.read(t, configFile) != settings || len(l.logLines(t)) == 0 {
			t.Error("the user's settings or logs have gone")
		}
		l.reboot()
		l.wantNoService(defaultPort)
	})
}

func TestSystemdTakesOverFromADetachedGateway(t *testing.T) {
	underSystemd(t, func(l *login) {
		detached := l.do("start").Daemon.PID
		l.do("install-service")
		if got := l.do("status").Daemon.PID; got == detached || got != l.mainPID() {
			t.Errorf("process %d serves; the detached one was %d, and the service's is %d", got, detached, l.mainPID())
		}
	})
}

func TestSystemdTakesOverFromTheNodeTool(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.installNodeUnit(otherPort)
		l.do("stop")
		l.wantClosed(otherPort)
		if got := l.do("start").Daemon.PID; got != l.mainPID() {
			t.Errorf("start gave process %d, want the unit's %d", got, l.mainPID())
		}

		for range 2 { // the port outlasts later installs too
			l.do("install-service")
			l.wantServing(otherPort)
		}
		if got := l.do("status").Daemon.Executable; got != l.Binary {
			t.Errorf("%s serves, want %s", got, l.Binary)
		}
	})
}

func TestSystemdInstallSaysThatThePortIsTaken(t *testing.T) {
	underSystemd(t, func(l *login) {
		stranger, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", otherPort))
		check(t, err)
		defer stranger.Close()
		l.do("install-service")
		pid := l.mainPID()
		l.wantRefusal([]string{"install-service", "--port", fmt.Sprint(otherPort)}, "port_in_use", fmt.Sprint(otherPort))
		if l.wantServing(defaultPort); l.mainPID() != pid {
			t.Error("the running service was disturbed")
		}

		l.do("stop")
		stranger, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", defaultPort))
		check(t, err)
		l.wantRefusal([]string{"start"}, "port_in_use")
		check(t, stranger.Close())
		l.do("start")
		l.wantServing(defaultPort)
	})
}

func TestSystemdUndoesAFailedInstall(t *testing.T) {
	underSystemd(t, func(l *login) {
		check(t, l.Write(unitDir+"/x-adapter.service.d/test.conf", breakingDropIn))
		valid := l.Binary
		l.placeBinary("broken")
		failToInstall := func() {
			t.Helper()
			l.wantRefusal([]string{"install-service"}, "service_start_failed", "no luck", "was undone")
		}

		failToInstall()
		l.wantNoService(defaultPort)

		l.do("start", "--port", fmt.Sprint(otherPort))
		failToInstall()
		l.wantServing(otherPort)
		l.wantNoService(defaultPort)
		l.do("stop")

		for _, installEarlier := range []func(){func() { l.installNodeUnit(otherPort) }, func() { l.must(valid, "install-service") }} {
			installEarlier()
			unit := l.read(t, unitDir+"/x-adapter.service")
			failToInstall()
			l.eventually("the earlier service is back", func() bool { return healthy(otherPort) })
			if l.read(t, unitDir+"/x-adapter.service") != unit || l.systemctl("is-enabled", "x-adapter") != "enabled" {
				t.Error("the earlier unit is not as it was")
			}
		}
	})
}

func TestSystemdKeepsPathsAsText(t *testing.T) {
	underSystemd(t, func(l *login) {
		for _, odd := range []string{`100%h $HOME ${USER} {{Name}} 工具 ;`, `it's "a=b" \t`} {
			l.placeBinary(odd)
			data, settings := filepath.Join(l.Dir, odd, "data"), filepath.Join(odd, "settings.toml")
			check(t, l.Write(settings, fmt.Sprintf("[server]\nport = %d\n", otherPort)))
			l.Env = append(l.Env[:1], "X_ADAPTER_DATA_DIR="+data)

			l.do("install-service", "--config", settings)
			l.wantServing(otherPort)
			if got := l.do("status", "--config", settings).Daemon; got.Executable != l.Binary || got.PID != l.mainPID() {
				t.Errorf("%+v serves, want %s as process %d", got, l.Binary, l.mainPID())
			}
			l.do("stop", "--config", settings)
			l.wantClosed(otherPort)
		}
	})
}

func TestSystemdRunsWhatOutputWrote(t *testing.T) {
	underSystemd(t, func(l *login) {
		written := l.do("install-service", "--output", "my units/gateway.service")
		l.wantClosed(defaultPort)
		l.must("sh", "-ec", strings.Join(written.NextSteps, "\n"))
		l.wantServing(defaultPort)

		if !l.do("uninstall-service", "--path", written.Path).Removed || l.must("ls", "my units") != "" {
			t.Error("the copy was not removed")
		}
		l.wantServing(defaultPort)
	})
}

func TestSystemdOutOfReach(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		l.do("stop")
		l.Env = nil // as under su or cron
		l.wantRefusal([]string{"install-service"}, "no_service_manager", "x-adapter start")
		if got := l.do("start").Status; got != "started" {
			t.Errorf("start printed %q", got)
		}
		l.do("stop")
		removed := l.do("uninstall-service")
		wantAll(t, "the warnings", strings.Join(removed.Warnings, "\n"), "x-adapter start")
		if left := l.must("find", ".config", "-name", "x-adapter*"); !removed.Removed || left != "" {
			t.Errorf("uninstall-service printed %+v, and left %q", removed, left)
		}
	})
}
