//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/cli/doctor"
)

func (l *login) examine() (report doctor.Report, printed string) {
	l.t.Helper()
	printed, stderr, err := l.try(l.Binary, "doctor")
	check(l.t, json.Unmarshal([]byte(printed), &report))
	if (err == nil) != report.OK || strings.Contains(printed, "FAKE") || strings.Contains(printed, l.Dir) {
		l.t.Fatalf("doctor ended with %v, and printed:\n%s\n%s", err, printed, stderr)
	}
	return report, printed
}

func (l *login) wantNoFault() {
	l.t.Helper()
	if report, printed := l.examine(); !report.OK || report.Count(doctor.Warning) > 0 {
		l.t.Fatalf("doctor complains:\n%s", printed)
	}
}

// wantFault returns the command that is to fix it.
func (l *login) wantFault(name, words, command string) string {
	l.t.Helper()
	report, printed := l.examine()
	i := slices.IndexFunc(report.Checks, func(c doctor.Check) bool {
		return c.Verdict == doctor.Fault && c.Name == name && strings.Contains(c.Message, words) && strings.Contains(c.Fix, "run: "+command)
	})
	if i < 0 {
		l.t.Fatalf("no fault of %q with %q and the command %q:\n%s", name, words, command, printed)
	}
	_, line, _ := strings.Cut(report.Checks[i].Fix, "run: ")
	return line
}

// wantFixed runs the command as it was printed, and wants that to be enough.
func (l *login) wantFixed(line string) {
	l.t.Helper()
	l.must("sh", "-c", `PATH="$0:$PATH"; `+line, filepath.Dir(l.Binary))
	l.wantNoFault()
}

// setLingering places a stand-in for loginctl, since the sandbox has no logind.
func (l *login) setLingering(state string) {
	check(l.t, l.Write("bin/loginctl", "#!/bin/sh\necho Linger="+state+"\n"))
	check(l.t, os.Chmod(filepath.Join(l.Dir, "bin/loginctl"), 0o700))
}

func (l *login) installHealthy() {
	l.declareSim("")
	l.setLingering("yes")
	l.Env = append(l.Env, "PATH="+filepath.Join(l.Dir, "bin")+":"+os.Getenv("PATH"))
	l.do("install-service")
	l.wantNoFault()
}

func TestDoctorFixesTheService(t *testing.T) {
	underSystemd(t, func(l *login) {
		const install, start = "x-adapter install-service", "x-adapter start"
		l.installHealthy()

		l.systemctl("stop", "x-adapter")
		if l.wantNoFault(); l.mainPID() != 0 {
			t.Error("doctor has started the service through its socket")
		}
		l.do("stop")
		l.wantFault("service", "stopped", start)
		fix := l.wantFault("socket", "inactive", start)
		squatter, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", defaultPort))
		check(t, err)
		l.wantFault("port", "another program", install)
		check(t, squatter.Close())
		l.wantFixed(fix)

		l.systemctl("disable", "x-adapter.service")
		l.wantFixed(l.wantFault("service", "disabled", install))

		check(t, os.Remove(filepath.Join(l.Dir, unitDir, "x-adapter.socket")))
		l.wantFixed(l.wantFault("socket", "has none", install))

		l.setLingering("no")
		l.wantFault("lingering", "off", "sudo loginctl enable-linger")
		l.setLingering("yes")

		l.Env = append(l.Env, "HTTPS_PROXY=http://ann:FAKE-password@127.0.0.1:1")
		fix = l.wantFault("proxy", "HTTPS_PROXY", "x-adapter reload")
		l.systemctl("set-environment", "HTTPS_PROXY=http://127.0.0.1:1")
		l.wantNoFault()
		l.systemctl("unset-environment", "HTTPS_PROXY")
		check(t, l.Write(configFile, l.read(t, configFile)+"[network]\nproxy = \"http://ann:FAKE-password@127.0.0.1:1\"\n"))
		l.wantFixed(fix)
	})
}

func TestDoctorFixesAStaleBinary(t *testing.T) {
	underSystemd(t, func(l *login) {
		const install = "x-adapter install-service"
		// upgrade puts another build at l.Binary, as a new file.
		upgrade := func() {
			l.must("sh", "-c", `{ cat "$0"; echo; } >"$0.new" && chmod +x "$0.new" && mv "$0.new" "$0"`, l.Binary)
		}
		l.installHealthy()

		upgrade()
		l.wantFixed(l.wantFault("binary", "has been replaced", install))

		old := l.Binary
		l.placeBinary("new tools")
		l.wantFault("binary", "another build", install)
		check(t, os.Remove(old))
		l.wantFixed(l.wantFault("binary", "is gone", install))
	})
}

func TestDoctorFixesSettingsAndClients(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.installHealthy()
		valid := l.read(t, configFile)
		check(t, l.Write(configFile, valid+"[server\n"))
		l.wantFault("configuration", "config.toml:5", "x-adapter config check")
		check(t, l.Write(configFile, strings.Replace(valid, "FAKE-key", "FAKE-old", 1)))
		l.wantFault("provider sim", "401", "x-adapter provider test sim")
		check(t, l.Write(configFile, valid))
		l.do("reload")

		l.must("chmod", "755", filepath.Dir(configFile), configFile)
		l.wantFixed(l.wantFault("permissions", "holds a secret", "chmod 600 ~/"+configFile))

		const codex = ".codex/config.toml"
		l.must(l.Binary, "connect", "codex", "--model", "sim-sim-model")
		l.wantNoFault()
		connected := l.read(t, codex)
		check(t, l.Write(codex, strings.ReplaceAll(connected, "sim-sim-model", "sim-gone")))
		l.wantFault("client codex", "sim-gone", "x-adapter connect codex --model")
		check(t, l.Write(codex, connected))
		l.do("install-service", "--port", fmt.Sprint(otherPort))
		l.wantFixed(l.wantFault("client codex", urlOf(otherPort), "x-adapter connect codex --model sim-sim-model"))
	})
}
