//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

// stuckAfter ends a program that will never finish. It is not a speed test.
const stuckAfter = 3 * time.Minute

// home is a throwaway user, who has the built gateway and no settings.
type home struct{ rig.Home }

func newHome(t *testing.T) *home {
	t.Helper()
	// t.TempDir holds the test's name, which can be too long for a Unix socket.
	dir, err := os.MkdirTemp("", "home-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return &home{rig.Home{Dir: dir, Binary: os.Getenv(binaryVariable)}}
}

// serve runs the gateway until the test ends, and shows its log on a failure.
func (h *home) serve(t *testing.T) *rig.Gateway {
	t.Helper()
	gateway, err := h.Serve(t.Context())
	check(t, err)
	t.Cleanup(func() {
		if err := gateway.Stop(); err != nil {
			t.Errorf("stop the gateway: %v", err)
		}
		if t.Failed() {
			t.Logf("the gateway's log:\n%s", gateway.Log())
		}
	})
	return gateway
}

// run runs a program in dir, a directory under the home, and returns its
// standard output. It must succeed, and whatever it started ends with it.
func (h *home) run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := h.Command(ctx, program, args...)
	cmd.Dir = filepath.Join(h.Dir, dir)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 10 * time.Second // a child may keep the pipes open
	check(t, cmd.Start())
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails when nothing is left
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String()
}

func (h *home) read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(h.Dir, name))
	check(t, err)
	return string(data)
}

// logLine is one line of the gateway's JSONL log.
type logLine struct {
	Level     string `json:"level"`
	RequestID string `json:"request_id"`
	ErrorCode string `json:"error_code"`
	Raw       string `json:"-"`
}

func (h *home) logLines(t *testing.T) []logLine {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(h.Dir, ".x-adapter/logs/*.jsonl"))
	check(t, err)
	var lines []logLine
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(t, err)
		for raw := range bytes.Lines(data) {
			line := logLine{Raw: string(raw)}
			check(t, json.Unmarshal(raw, &line))
			lines = append(lines, line)
		}
	}
	return lines
}

// need finds a program on PATH, or fails the test with the way to get it.
func need(t *testing.T, program, remedy string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%s is missing: %s", program, remedy)
	}
	return path
}

// fetch returns the status and body of a GET, or of a POST when there is a body.
func fetch(t *testing.T, url, body string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewBufferString(body))
	check(t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+clientKey)
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	check(t, err)
	return resp.StatusCode, string(reply)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
