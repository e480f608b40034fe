package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/version"
)

const (
	installService = "x-adapter install-service"
	start          = "x-adapter start"
	active         = "active"
)

// checkMachine covers the service, the gateway's process and its port.
func (e *checker) checkMachine(ctx context.Context) []Check {
	if e.service == nil {
		checks := []Check{Note.of("service", "not installed, so nothing restarts the gateway").fixedBy(installService)}
		if e.runsOldBinary() {
			checks = append(checks, Warning.of("binary", "the gateway runs another build than this one").fixedBy(e.restartCommand()))
		}
		return append(checks, e.checkGateway(ctx, false)...)
	}
	state, err := e.service.Inspect(ctx)
	if err != nil {
		unknown := Warning.of("service", "installed, but %s does not answer here", plain(e.service.Kind)).
			withFix("use a login session of your own, not su or sudo; then run: x-adapter doctor")
		// Only the manager knows whether it holds the port, and a connection would start the service.
		return slices.Concat([]Check{unknown, e.checkBinary()}, e.checkGateway(ctx, true))
	}
	return slices.Concat(
		[]Check{e.checkService(state), e.checkSocket(state)}, e.checkLingering(state), []Check{e.checkBinary()},
		e.checkGateway(ctx, state.Socket == active), e.checkVariables(state))
}

func (e *checker) checkService(state install.State) Check {
	const name = "service"
	switch {
	case state.Service == "failed" && e.service.Kind == "launchd":
		return Fault.of(name, "it is loaded, but does not run; see %s", filepath.Join(e.cfg.LogDir(), "launchd.err.log")).fixedBy(installService)
	case state.Service == "failed", state.Service == "activating" && e.gateway == nil:
		return Fault.of(name, "it does not start; `journalctl --user -u x-adapter` says why").fixedBy(installService)
	case state.Service == "inactive" && e.gateway != nil:
		return Fault.of(name, "it is stopped, and a gateway that nothing restarts runs in its place").fixedBy(installService)
	case state.Service == "inactive" && state.Socket != active:
		return Fault.of(name, "it is stopped").fixedBy(start)
	case !state.Enabled:
		return Fault.of(name, "it is disabled, so it will not start at the next login").fixedBy(installService)
	case state.Service == "inactive":
		return Note.of(name, "it is stopped, and the next request starts it").fixedBy(start)
	default:
		return OK.of(name, "%s under %s", plain(state.Service), plain(e.service.Kind))
	}
}

func (e *checker) checkSocket(state install.State) Check {
	const name = "socket"
	switch {
	case !e.installed.Address.IsValid():
		return Fault.of(name, "the service has none, so connections are refused while it restarts").fixedBy(installService)
	case state.Socket != active && state.Service == active:
		return Fault.of(name, "it is %s, so connections are refused while the service restarts", plain(state.Socket)).fixedBy(installService)
	case state.Socket != active:
		return Fault.of(name, "it is %s", plain(state.Socket)).fixedBy(start)
	default:
		return OK.of(name, "%s holds %s", plain(e.service.Kind), e.installed.Address)
	}
}

func (e *checker) checkLingering(state install.State) []Check {
	const name = "lingering"
	const enable = `sudo loginctl enable-linger "$USER"`
	switch {
	case e.service.Kind != "systemd":
		return nil
	case state.Linger == "yes":
		return []Check{OK.of(name, "the service starts at boot, and keeps running after a logout")}
	case state.Linger == "no":
		return []Check{Fault.of(name, "it is off, so the service runs only while you are logged in").fixedBy(enable)}
	default:
		return []Check{Note.of(name, "loginctl does not say whether it is on").fixedBy(enable)}
	}
}

func (e *checker) checkBinary() Check {
	const name = "binary"
	path := e.installed.Executable
	_, err := exec.LookPath(path)
	switch {
	case e.installed.Node:
		return Fault.of(name, "the service runs the earlier Node tool").fixedBy(installService)
	case err != nil:
		return Fault.of(name, "the service runs %s, which is gone or cannot be run", path).fixedBy(installService)
	case isAnotherBuild(path):
		return Fault.of(name, "the service runs %s, which is another build than this one", path).fixedBy(installService)
	case e.runsOldBinary():
		return Fault.of(name, "%s has been replaced since the service started", path).fixedBy(installService)
	default:
		return OK.of(name, "the service runs this build, at %s", path)
	}
}

// runsOldBinary compares only the version where there is no /proc.
func (e *checker) runsOldBinary() bool {
	return e.gateway != nil && (e.gateway.Version != version.Number || isAnotherBuild(fmt.Sprintf("/proc/%d/exe", e.gateway.PID)))
}

// isAnotherBuild is false if it cannot tell, and for a script, such as a version manager's shim.
func isAnotherBuild(path string) bool {
	self, _ := os.Executable() // unknown: the calls below fail
	mine, myErr := os.Stat(self)
	theirs, theirErr := os.Stat(path)
	if errors.Join(myErr, theirErr) != nil || os.SameFile(mine, theirs) {
		return false
	}
	ours, myErr := os.ReadFile(self)
	other, theirErr := os.ReadFile(path)
	return errors.Join(myErr, theirErr) == nil && !bytes.HasPrefix(other, []byte("#!")) && !bytes.Equal(ours, other)
}

// checkVariables names what works in the shell and not in the service. It never shows a value.
func (e *checker) checkVariables(state install.State) (checks []Check) {
	if e.set == nil {
		return nil // the file may set them all
	}
	given := state.Variables
	if e.gateway != nil { // only the process knows what an EnvironmentFile gave it
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", e.gateway.PID)) // none on macOS
		for assignment := range strings.SplitSeq(string(environ), "\x00") {
			if name, value, _ := strings.Cut(assignment, "="); value != "" {
				given = append(given, name)
			}
		}
	}
	inShell := func(name string) bool { return strings.TrimSpace(e.shell.Getenv(name)) != "" }
	inService := func(name string) bool { return slices.Contains(given, name) || e.installed.Sources.Getenv(name) != "" }
	adviceToSet := func(key string) string {
		return fmt.Sprintf("set %s in %s; then run: x-adapter reload", key, e.cfg.File)
	}

	readByGateway := []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}
	proxies := slices.Concat(readByGateway, []string{"ALL_PROXY", "all_proxy"})
	i := slices.IndexFunc(proxies, inShell)
	switch {
	case e.cfg.Network.Proxy != "" || slices.ContainsFunc(readByGateway, inService):
		checks = append(checks, OK.of("proxy", "the service has one"))
	case i >= 0:
		checks = append(checks, Fault.of("proxy", "this shell has %s, and the service has no proxy", plain(proxies[i])).withFix(adviceToSet("network.proxy")))
	case state.SystemProxy.Enabled: // only a warning, since the upstreams may be in reach without it
		key := "network.proxy"
		if url := state.SystemProxy.URL; url != "" {
			key += fmt.Sprintf(" = %q", url)
		}
		checks = append(checks, Warning.of("proxy", "macOS has a system proxy, which the service does not use").withFix(adviceToSet(key)))
	default:
		checks = append(checks, OK.of("proxy", "neither this shell nor the service has one"))
	}
	for _, v := range append(slices.Clone(e.cfg.Variables), config.Variable{Name: "SSL_CERT_FILE", Key: "network.ca_file"}) {
		if inShell(v.Name) && !inService(v.Name) && e.cfg.Source(strings.Split(v.Key, ".")...) == "default" {
			checks = append(checks, Warning.of("variables", "this shell has %s, which the service does not see", plain(v.Name)).withFix(adviceToSet(v.Key)))
		}
	}
	return checks
}
