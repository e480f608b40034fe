package binary

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

// patience turns a hang into a failure. It is far above what anything takes on a busy machine.
const patience = time.Minute

// buildDir holds the built programs while the tests run.
var buildDir string

func TestMain(m *testing.M) {
	var err error
	buildDir, err = os.MkdirTemp("", "x-adapter-cli-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// Each is built by the first test that needs it. See rig.Build.Track for why TestMain cannot do that.
var (
	releaseBuild = buildOnce("release", rig.Build{Package: rig.Program})
	raceBuild    = buildOnce("race", rig.Build{Package: rig.Program, Race: true})
)

func buildOnce(name string, build rig.Build) func() (path string, err error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(buildDir, name, "x-adapter")
		return path, build.To(path)
	})
}

// releaseBinary returns the program as a release builds it.
func releaseBinary(t testing.TB) string {
	t.Helper()
	path, err := releaseBuild()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// testedBinary returns the program with the race detector, if the tests have it.
func testedBinary(t testing.TB) string {
	t.Helper()
	if !rig.RaceDetectorOn() {
		return releaseBinary(t)
	}
	path, err := raceBuild()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// home is a throwaway home directory in which the built program runs.
type home struct{ rig.Home }

// newHome avoids t.TempDir, whose paths are too long for a Unix socket on macOS.
func newHome(t *testing.T) *home {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "xa")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return &home{rig.Home{Dir: dir, Binary: testedBinary(t), GORACE: rig.WatchRaces(t)}}
}

// cli runs one command with no terminal. It may be called from any goroutine, and
// from a cleanup.
func (h *home) cli(t *testing.T, args ...string) (stdout, stderr string, exitCode int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out, errOut strings.Builder
	cmd := h.Command(ctx, h.Binary, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &errOut, patience
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || ctx.Err() != nil) {
		t.Errorf("x-adapter %q: %v\n%s", args, errors.Join(err, ctx.Err()), &errOut)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// ok runs a command that must succeed, and returns its stdout.
func (h *home) ok(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, exitCode := h.cli(t, args...)
	if exitCode != 0 {
		t.Fatalf("x-adapter %q exited with %d: %s", args, exitCode, stderr)
	}
	return stdout
}

// fails runs a command that must fail with this error code, and returns its stderr.
func (h *home) fails(t *testing.T, code string, args ...string) string {
	t.Helper()
	_, stderr, exitCode := h.cli(t, args...)
	if exitCode != 1 || !strings.Contains(stderr, "x-adapter: "+code+": ") {
		t.Fatalf("x-adapter %q exited with %d and %q, want 1 and the code %s", args, exitCode, stderr, code)
	}
	return stderr
}

// write creates a file under the home, and returns its path.
func (h *home) write(t *testing.T, name, content string) string {
	t.Helper()
	if err := h.Write(name, content); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(h.Dir, name)
}

// read returns a file under the home.
func (h *home) read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(h.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// withRisingLimit is for a test of a timeout in which something must happen before the timeout
// fires, such as a request reaching the upstream. If attempt reports that the timeout came first,
// it runs again with a longer one. So a slow machine costs time, and only a real error fails the test.
func withRisingLimit(t *testing.T, attempt func(limit time.Duration) (inTime bool)) {
	t.Helper()
	for limit := 500 * time.Millisecond; limit < patience; limit *= 4 {
		if attempt(limit) {
			return
		}
		t.Logf("a limit of %v was hit too early", limit)
	}
	t.Fatal("every limit was hit too early")
}

// inMillis sets a variable whose unit is the millisecond.
func inMillis(variable string, limit time.Duration) string {
	return fmt.Sprintf("%s=%d", variable, limit.Milliseconds())
}

// parse decodes a command's JSON output.
func parse[T any](t *testing.T, output string) (value T) {
	t.Helper()
	if err := jsonx.Unmarshal([]byte(output), &value); err != nil {
		t.Fatalf("%v in the output:\n%s", err, output)
	}
	return value
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
