package binary

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// newLaunchHome has a script in place of each client, and a temporary directory that must end up empty.
func newLaunchHome(t *testing.T, script string) *home {
	t.Helper()
	h := daemonHome(t)
	h.write(t, tomlFile, "default_model = 'a-two'\nserver.client_token = 'FAKE-token'\n"+listing("a", "one", "two"))
	for _, client := range []string{"claude", "codex", "pi", "opencode"} {
		if err := os.Chmod(h.write(t, "bin/"+client, "#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	temporary := t.TempDir()
	h.Env = append(h.Env, "PATH="+filepath.Join(h.Dir, "bin")+":/usr/bin:/bin", "TMPDIR="+temporary)
	t.Cleanup(func() {
		if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Errorf("the temporary directory holds %v (%v)", left, err)
		}
	})
	return h
}

func TestRunStartsTheGatewayAndPassesArgumentsAndStatus(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, `printf '<%s>' "$@"; echo "$no_proxy $NO_PROXY" >&2; find "$TMPDIR" -type f ! -perm 600 >&2; exit 42`)
	h.Env = append(h.Env, "NO_PROXY=corp.test")
	for _, client := range []string{"claude", "codex", "pi", "opencode"} {
		args, stderr, status := h.cli(t, "run", client, "--", "--model", "two words")
		if status != 42 || !strings.HasSuffix(args, "<--model><two words>") || strings.Contains(args, "FAKE") {
			t.Errorf("%s got %s and ended with %d; want the user's arguments last, no token and 42", client, args, status)
		}
		if want := "corp.test,127.0.0.1 corp.test,127.0.0.1\n"; stderr != want {
			t.Errorf("%s printed %q, want %q", client, stderr, want)
		}
	}
	wantText(t, h.ok(t, "start"), "already_running")

	model := func(args ...string) string {
		shown, _, _ := h.cli(t, append([]string{"run", "pi"}, args...)...)
		return shown
	}
	wantText(t, model(), "<x-adapter/a-two>")
	wantText(t, model("--model", "a-one"), "<x-adapter/a-one>")
	h.ok(t, "connect", "pi", "--model", "a-one")
	wantText(t, model(), "<x-adapter/a-one>")
}

func TestRunExplainsWhatItCannotStart(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, "")
	h.fails(t, "model_not_found", "run", "pi", "--model", "a-three")
	wantText(t, h.fails(t, "invalid_usage", "run", "pi", "hello"), "put --")
	wantText(t, h.fails(t, "invalid_usage", "run", "pi", "-p", "hello"), "put --")
	wantText(t, h.fails(t, "unknown_command", "run", "claud"), "claude")
	h.write(t, "bin/claude", "#!/no/such/interpreter\n")
	h.fails(t, "client_not_started", "run", "claude")
	h.Env = append(h.Env, "PATH="+h.Dir)
	wantText(t, h.fails(t, "client_not_installed", "run", "codex"), "npm install -g @openai/codex")
}

func TestRunPassesSignalsOn(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, `trap 'echo interrupted' INT; echo ready; while :; do sleep 0.05; done`)
	cmd := h.Command(t.Context(), h.Binary, "run", "claude")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from any terminal
	lines := startForLines(t, cmd)
	for _, step := range []struct {
		shown string
		then  os.Signal
	}{{"ready\n", syscall.SIGINT}, {"interrupted\n", syscall.SIGTERM}} {
		if line, err := lines.ReadString('\n'); line != step.shown {
			t.Fatalf("the client printed %q (%v), want %q", line, err, step.shown)
		}
		if err := cmd.Process.Signal(step.then); err != nil {
			t.Fatal(err)
		}
	}
	_, _ = io.Copy(io.Discard, lines)
	_ = cmd.Wait() // the status is checked
	if got, want := cmd.ProcessState.ExitCode(), 128+int(syscall.SIGTERM); got != want {
		t.Errorf("the status is %d, want %d", got, want)
	}
}

func startForLines(t *testing.T, cmd *exec.Cmd) *bufio.Reader {
	t.Helper()
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return bufio.NewReader(output)
}

func TestRunLeavesPisOwnCommandsFirst(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, `printf '<%s>' "$@"`)
	if got := h.ok(t, "run", "pi", "--", "install", "./x"); got != "<install><./x>" {
		t.Errorf("Pi got %s, which it would send to the model", got)
	}
	wantText(t, h.ok(t, "run", "pi", "--", "install the tools"), "<x-adapter/a-two><install the tools>")
}

func TestRunKeepsTheTokenOutOfPisExtension(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, `cat "$2"`)
	if extension := h.ok(t, "run", "pi"); !strings.Contains(extension, "registerProvider") || strings.Contains(extension, "FAKE") {
		t.Errorf("the extension is:\n%s", extension)
	}
}

func TestRunKeepsOpenCodesSettingsFromTheVariable(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, `printf %s "$OPENCODE_CONFIG_CONTENT"`)
	h.Env = append(h.Env, `OPENCODE_CONFIG_CONTENT={"model": "other/m", "permission": {"bash": "deny"}}`)
	wantText(t, h.ok(t, "run", "opencode"), `"model": "x-adapter/a-two"`, `"permission": {"bash": "deny"}`)
	h.Env = append(h.Env, `OPENCODE_CONFIG_CONTENT={"permission"`)
	wantText(t, h.fails(t, "client_config_invalid", "run", "opencode"), "OPENCODE_CONFIG_CONTENT")
}

func TestRunUnderNohupSurvivesAHangUp(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, `kill -HUP $$ $PPID; echo alive`)
	output, err := h.Command(t.Context(), "nohup", h.Binary, "run", "claude").Output()
	if err != nil || string(output) != "alive\n" {
		t.Errorf("the client printed %q (%v)", output, err)
	}
}

// A shell ends a loop on Ctrl-C only if the signal has killed its command.
func TestRunEndsByTheInterruptThatEndedTheClient(t *testing.T) {
	t.Parallel()
	h := newLaunchHome(t, `kill -INT $$`)
	// Tests that run as a shell's background job ignore the signal, and the program would inherit that.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGINT)
	defer signal.Stop(caught)
	cmd := h.Command(t.Context(), h.Binary, "run", "claude")
	if err := cmd.Run(); err == nil || err.Error() != "signal: interrupt" {
		t.Errorf("it ended with %v, want the signal", err)
	}
}
