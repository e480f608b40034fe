package install

import (
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"howett.net/plist"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
)

// gateway returns the one that is running, or nil.
func (a *account) gateway() *control.Daemon {
	running, _ := control.Client{RuntimeDir: a.runtimeDir()}.Status(a.t.Context())
	return running
}

func (a *account) install() *control.Daemon {
	a.t.Helper()
	_, err := a.plan().Install(a.t.Context())
	check(a.t, err)
	return a.gateway()
}

func TestPlist(t *testing.T) {
	type socket struct{ SockNodeName, SockServiceName, SockType, SockFamily string }
	type job struct {
		Label, ProcessType, StandardOutPath, StandardErrorPath string
		ProgramArguments                                       []string
		Sockets                                                map[string]socket
		KeepAlive                                              bool
		ExitTimeOut, Umask                                     int
	}
	for host, family := range map[string]string{"127.0.0.1": "IPv4", "::1": "IPv6"} {
		a := newAccount(t, "darwin")
		a.write(".x-adapter/config.toml", "data_dir = '~/R&D <1>'\n[server]\nport = 10200\nhost = '"+host+"'\n")
		plan := a.plan()
		var got job
		_, err := plist.Unmarshal([]byte(plan.contents[0]), &got)
		check(t, err)
		want := job{
			Label: "ai.x-adapter", ProgramArguments: []string{a.self, "serve"}, KeepAlive: true, ProcessType: "Interactive",
			Sockets:     map[string]socket{"http": {host, "10200", "stream", family}},
			ExitTimeOut: 60, Umask: 0o077,
			StandardOutPath: a.home + "/R&D <1>/logs/launchd.out.log", StandardErrorPath: a.home + "/R&D <1>/logs/launchd.err.log",
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the plist says\n%+v, want\n%+v", got, want)
		}
	}
}

func TestLaunchdFromInstallToUninstall(t *testing.T) {
	a, ctx := newMacAccount(t), t.Context()
	first := a.install()
	installed := a.find(a.runtimeDir())
	check(t, installed.Start(ctx))
	if a.gateway().PID != first.PID {
		t.Error("Start replaced a running service")
	}

	for range 2 {
		check(t, installed.Stop(ctx))
		if active, err := installed.Active(ctx); active || err != nil || daemon.Owned(a.runtimeDir()) {
			t.Fatalf("after Stop, Active = %v, %v, and the gateway is %+v", active, err, a.gateway())
		}
	}
	check(t, installed.Start(ctx))
	_, err := daemon.Await(ctx, a.runtimeDir())
	check(t, err)

	a.shell.Port = freePort(t)
	if got := a.install().Port; got != a.shell.Port {
		t.Errorf("port = %d after a second install, want %d", got, a.shell.Port)
	}

	for _, want := range []*Uninstalled{
		{true, "launchd", a.path(), true, []string{"launchctl bootout " + launchd{}.job()}, []string{}},
		{true, "launchd", a.path(), false, []string{}, []string{}},
	} {
		got, err := newPlatform("darwin", a.home).Uninstall(ctx, "")
		if check(t, err); !reflect.DeepEqual(got, want) {
			t.Errorf("Uninstall = %+v, want %+v", got, want)
		}
	}
	if a.gateway() != nil || a.find(a.runtimeDir()) != nil {
		t.Error("the service is still there")
	}
}

func TestLaunchdTakesOver(t *testing.T) {
	a := newMacAccount(t)
	port := a.shell.Port
	a.shell.Port = 0
	a.writeNodeService(port)
	check(t, a.start(t.Context()))
	earlier, err := daemon.Await(t.Context(), a.runtimeDir())
	check(t, err)
	if got := a.install(); got.PID == earlier.PID || got.Port != port {
		t.Errorf("pid %d serves on %d, want a successor of %d on %d", got.PID, got.Port, earlier.PID, port)
	}
}

func TestFailedInstallPutsBackWhatItFound(t *testing.T) {
	a := newMacAccount(t)
	port := a.install().Port
	before, err := os.ReadFile(a.path())
	check(t, err)
	wantUnchanged := func() {
		t.Helper()
		running, err := daemon.Await(t.Context(), a.runtimeDir())
		check(t, err)
		if after, _ := os.ReadFile(a.path()); running.Port != port || !slices.Equal(after, before) {
			t.Errorf("port = %d, want %d, and the plist is:\n%s", running.Port, port, after)
		}
	}

	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	a.shell.Port = stranger.Addr().(*net.TCPAddr).Port
	_, err = a.plan().Install(t.Context())
	wantError(t, err, "port_in_use", stranger.Addr().String())
	wantUnchanged()
	check(t, stranger.Close())

	plan, err := a.Plan(filepath.Join(a.home, "missing"), a.shell)
	check(t, err)
	_, err = plan.Install(t.Context())
	wantError(t, err, "service_start_failed", "no such file", "was undone")
	wantUnchanged()

	plan = a.plan()
	a.write(".x-adapter/config.toml", "prot = 1\n")
	_, err = plan.Install(t.Context())
	wantError(t, err, "service_unhealthy", "prot is not a setting", "was undone")
	wantUnchanged()
}

func TestLaunchdRestartLoadsTheJobAnew(t *testing.T) {
	a := newMacAccount(t)
	first := a.install()
	a.programs.changes = nil
	a.write("busy", "")
	installed := a.find(a.runtimeDir())
	check(t, installed.Restart(t.Context()))
	second, err := installed.Await(t.Context(), a.runtimeDir())
	check(t, err)
	if second.PID == first.PID {
		t.Error("the old process still serves")
	}
	var verbs []string
	for _, line := range a.programs.changes {
		verbs = append(verbs, strings.Fields(line)[1])
	}
	if want := []string{"bootout", "enable", "bootstrap", "bootstrap"}; !slices.Equal(verbs, want) {
		t.Errorf("it ran %q, want %q", verbs, want)
	}
}

func TestLaunchdMayStartSlowly(t *testing.T) {
	a := newMacAccount(t)
	running := a.install()
	installed := a.find(a.runtimeDir())
	late := filepath.Join(a.home, "late")
	synctest.Test(t, func(t *testing.T) {
		_, err := installed.Await(t.Context(), late)
		wantError(t, err, "daemon_startup_timeout", "2m")

		time.AfterFunc(100*time.Second, func() { a.link(a.runtimeDir(), "late") })
		got, err := installed.Await(t.Context(), late)
		if err != nil || got.PID != running.PID {
			t.Errorf("for a gateway that answers after 100 s, got %+v, %v", got, err)
		}
	})
}

func TestALoadedJobIsNotARunningOne(t *testing.T) {
	a := newMacAccount(t)
	a.install()
	installed := a.find(a.runtimeDir())
	want := func(service, socket string) {
		t.Helper()
		state, err := installed.Inspect(t.Context())
		check(t, err)
		if running := installed.Running(t.Context()); state.Service != service || state.Socket != socket || running != (service == "active") {
			t.Errorf("state = %+v and running = %v, want the service %s and the socket %s", state, running, service, socket)
		}
	}
	want("active", "active")
	a.write("ssh", "")
	want("active", "active")
	check(t, installed.Stop(t.Context()))
	want("inactive", "inactive")
	crashed := a.write("crashed", "")
	want("failed", "active")
	check(t, os.Remove(crashed))
}

func TestSystemProxy(t *testing.T) {
	const nested = "  ExceptionsList : <array> {\n    0 : *.local\n  }\n" +
		"  __SCOPED__ : <dictionary> {\n    en0 : <dictionary> {\n      HTTPSEnable : 1\n      HTTPSPort : 9\n      HTTPSProxy : other\n    }\n  }\n"
	const socks = "  SOCKSEnable : 1\n  SOCKSPort : 1080\n  SOCKSProxy : ::1\n"
	a := newMacAccount(t)
	a.writeInPlace()
	for settings, want := range map[string]SystemProxy{
		"": {},
		"  HTTPSEnable : 0\n  HTTPSPort : 7890\n  HTTPSProxy : 127.0.0.1\n":         {},
		"  HTTPSEnable : 1\n  HTTPSPort : 7890\n  HTTPSProxy : 127.0.0.1\n" + socks: {Enabled: true, URL: "http://127.0.0.1:7890"},
		socks: {Enabled: true, URL: "socks5://[::1]:1080"},
		"  ProxyAutoConfigEnable : 1\n  ProxyAutoConfigURLString : http://127.0.0.1/a.pac\n": {Enabled: true},
	} {
		a.write("bin/scutil", "#!/bin/sh\n[ $1 = --proxy ] && echo '<dictionary> {\n"+settings+nested+"}'\n")
		state, err := a.find(a.runtimeDir()).Inspect(t.Context())
		if err != nil || state.SystemProxy != want {
			t.Errorf("for\n%sgot %+v, %v, want %+v", settings, state.SystemProxy, err, want)
		}
	}
}

func TestADrainThatLaunchdCutsShortIsAWarning(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, a *account) {
		a.write(".x-adapter/config.toml", "[server]\ndrain_timeout = '5m'\n")
		warnings := strings.Join(a.plan().warnings, "\n")
		if strings.Contains(warnings, "get 30s at shutdown") != (a.kind() == "launchd") {
			t.Errorf("warnings = %q", warnings)
		}
	})
}
