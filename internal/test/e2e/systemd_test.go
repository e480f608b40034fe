//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const streamedTurn = `{"model":"sim-` + openaisim.Model + `","stream":true,"messages":[{"role":"user","content":"hello"}]}`

// declareSim gives the user a simulated endpoint, with further lines for its table.
func (l *login) declareSim(settings string) *openaisim.Server {
	endpoint := openaisim.New(sim.Say("hi"), "FAKE-key")
	server := httptest.NewServer(endpoint)
	l.t.Cleanup(server.Close)
	check(l.t, l.Declare("sim", server.URL+"/v1", "FAKE-key"))
	check(l.t, l.Write(configFile, l.read(l.t, configFile)+settings))
	return endpoint
}

func TestSystemdServesAfterInstall(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.declareSim("")
		installed := l.do("install-service")
		if !installed.OK || installed.Kind != "systemd" || installed.URL != urlOf(defaultPort) {
			t.Errorf("install-service printed %+v", installed)
		}
		wantAll(t, "the warnings", strings.Join(installed.Warnings, "\n"), "enable-linger") // the sandbox has no logind
		_, reply := fetch(t, installed.URL+"/v1/chat/completions", streamedTurn)
		wantAll(t, "the reply", reply, `"hi"`, "[DONE]")
		if got, want := l.do("status").Daemon.PID, l.mainPID(); got != want {
			t.Errorf("process %d serves, want the service's %d", got, want)
		}
		wantAll(t, "systemctl status", l.systemctl("status", "x-adapter"), "Serving on "+installed.URL)
		if _, complaints, err := l.try("systemd-analyze", "--user", "verify", installed.Path); err != nil || complaints != "" {
			t.Errorf("systemd-analyze verify: %v\n%s", err, complaints)
		}

		l.systemctl("reload", "x-adapter")
		l.eventually("the reload is counted", func() bool {
			_, metrics := fetch(t, installed.URL+"/metrics", "")
			return strings.Contains(metrics, `x_adapter_config_reloads_total{result="success"} 1`)
		})
	})
}

func TestSystemdRefusesNoConnection(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		var client sync.WaitGroup
		ctx, stop := context.WithCancel(t.Context())
		defer client.Wait()
		defer stop()
		client.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				if err := knock(defaultPort); err != nil {
					t.Errorf("connect: %v", err)
					return
				}
			}
		})

		l.awaitSuccessorOf(l.signal(syscall.SIGKILL))

		pid := l.mainPID()
		l.systemctl("restart", "x-adapter")
		l.awaitSuccessorOf(pid)

		l.placeBinary("next version")
		l.do("install-service")
		if got := l.do("status").Daemon.Executable; got != l.Binary {
			t.Errorf("after an upgrade %s serves, want %s", got, l.Binary)
		}
	})
}

func TestSystemdReplacesAFrozenProcess(t *testing.T) {
	underSystemd(t, func(l *login) {
		const period = 4 * time.Second
		check(t, l.Write(unitDir+"/x-adapter.service.d/test.conf", "[Service]\nWatchdogSec="+period.String()+"\n"))
		l.do("install-service")
		pid := l.mainPID()
		time.Sleep(period * 3 / 2)
		if l.signal(syscall.SIGSTOP) != pid {
			t.Fatal("the watchdog replaced a healthy process")
		}
		l.awaitSuccessorOf(pid)
		wantAll(t, "the journal", l.must("journalctl", "--user"), "Watchdog timeout")
	})
}

func TestSystemdStartsItAfterAReboot(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		pid := l.mainPID()
		l.reboot()
		if now := l.mainPID(); now == 0 || now == pid { // before any connection could have started it
			t.Errorf("the service's process was %d and is %d, want a new one", pid, now)
		}
		l.wantServing(defaultPort)
	})
}

func TestSystemdAnswers503UntilTheFileIsFixed(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		check(t, l.Write(configFile, "[server]\nprot = 1\n"))
		l.reboot()
		for _, path := range []string{"/health", "/v1/models"} {
			status, reply := fetch(t, urlOf(defaultPort)+path, "")
			if status != http.StatusServiceUnavailable {
				t.Errorf("%s: status %d, want 503", path, status)
			}
			wantAll(t, path, reply, "config.toml", "server.prot")
		}

		pid := l.mainPID()
		l.declareSim("")
		l.eventually("the port is healthy", func() bool { return healthy(defaultPort) })
		_, reply := fetch(t, urlOf(defaultPort)+"/v1/chat/completions", streamedTurn)
		wantAll(t, "the reply", reply, `"hi"`)
		if l.mainPID() != pid {
			t.Error("the fix took a restart")
		}
	})
}

func TestSystemdStopsAndStarts(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		for _, want := range []string{"stopped", "not_running"} {
			if got := l.do("stop").Status; got != want {
				t.Errorf("stop printed %q, want %q", got, want)
			}
			l.wantClosed(defaultPort)
		}
		if l.do("status").Running || l.mainPID() != 0 {
			t.Error("it still runs")
		}

		if started := l.do("start"); started.Status != "started" || started.Daemon.PID != l.mainPID() {
			t.Errorf("start printed %+v, and the service's process is %d", started, l.mainPID())
		}
		l.wantServing(defaultPort)
	})
}

func TestSystemdShowsATimeoutWithItsRequestID(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.declareSim("idle_timeout = \"300ms\"\n").Inject(openaisim.ChatPath, sim.Hang(`data: {"choices":[{"index":0,"delta":{"content":"hi"}}]}`+"\n\n"))
		url := l.do("install-service").URL
		resp, err := http.Post(url+"/v1/chat/completions", "application/json", strings.NewReader(streamedTurn))
		check(t, err)
		defer resp.Body.Close()
		id := resp.Header.Get("X-Request-Id")
		if id == "" {
			t.Fatalf("the reply, %s, has no request ID", resp.Status)
		}

		var warnings string
		l.eventually("the journal has a warning for "+id, func() bool {
			warnings = l.must("journalctl", "--user", "-u", "x-adapter", "-p", "warning")
			return strings.Contains(warnings, id)
		})
		wantAll(t, "the warnings", warnings, "idle_timeout")
		wantNone(t, "the warnings", warnings, "daemon started")
		wantAll(t, "the entry with that field", l.must("journalctl", "--user", "REQUEST_ID="+id), id)
		_, metrics := fetch(t, url+"/metrics", "")
		wantAll(t, "/metrics", metrics, `x_adapter_stream_timeouts_total{kind="idle",provider="sim"} 1`)
	})
}
