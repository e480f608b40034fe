//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// binaryVariable hands the built gateway to the copy of this process that runs
// inside the namespace.
const binaryVariable = "E2E_GATEWAY_BINARY"

func TestMain(m *testing.M) {
	var err error
	if os.Getenv(binaryVariable) == "" {
		err = buildAndIsolate()
	} else {
		err = runIsolated(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func runIsolated(m *testing.M) error {
	if err := checkIsolation(); err != nil {
		return err
	}
	m.Run()
	return nil
}

// buildAndIsolate builds the gateway while modules can still be fetched, then
// runs this test binary again with only loopback.
func buildAndIsolate() error {
	if runtime.GOOS != "linux" {
		return errors.New("these tests need Linux, for its network namespaces")
	}
	for program, pkg := range map[string]string{"unshare": "util-linux", "setpriv": "util-linux", "ip": "iproute2"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing: install the package %s", program, pkg)
		}
	}
	if out, err := isolated("true").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot make a network namespace; allow unprivileged user namespaces, or run as root: %w: %s", err, out)
	}

	dir, err := os.MkdirTemp("", "x-adapter-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "x-adapter")
	build := exec.Command("go", "build", "-trimpath", "-o", binary, "../../../cmd/x-adapter")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the gateway: %w\n%s", err, out)
	}

	// Go asks for this log in order to cache the result, and caches nothing without it. A cached
	// result would outlive a change of the gateway, of a client or of the machine.
	args := slices.DeleteFunc(slices.Clone(os.Args), func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile=") })
	tests := isolated(args...)
	tests.Env = append(os.Environ(), binaryVariable+"="+binary)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

// isolated prepares a command in a new network namespace. An ordinary user gets
// the right to raise loopback from a user namespace, and gives it up again:
// Codex's own sandbox does not start under a process that has capabilities.
func isolated(command ...string) *exec.Cmd {
	flags, drop := []string{"--net"}, ""
	if os.Geteuid() != 0 {
		flags, drop = append(flags, "--map-current-user", "--keep-caps"), "setpriv --inh-caps=-all --ambient-caps=-all"
	}
	shell := []string{"sh", "-c", `ip link set lo up && exec ` + drop + ` "$@"`, "sh"}
	return exec.Command("unshare", slices.Concat(flags, shell, command)...)
}

// checkIsolation keeps a stray variable from running the clients on a real network.
func checkIsolation() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the interface %s is up; unset %s", i.Name, binaryVariable)
		}
	}
	return err
}
