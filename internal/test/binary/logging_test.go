package binary

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
)

// getMany sends count requests, each of which must get this status.
func getMany(t *testing.T, url string, count, status int) {
	t.Helper()
	client := &http.Client{Timeout: patience / 2}
	for i := range count {
		resp, err := client.Get(url)
		if err != nil {
			t.Fatalf("request %d: %v", i, err)
		}
		_, _ = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
		if resp.StatusCode != status {
			t.Fatalf("request %d: %s", i, resp.Status)
		}
	}
}

func wantDroppedLines(t *testing.T, running *control.Daemon, reason string) {
	t.Helper()
	series := `x_adapter_log_lines_dropped_total{reason="` + reason + `"} `
	if metrics := getText(running.URL + "/metrics"); !strings.Contains(metrics, series) || strings.Contains(metrics, series+"0\n") {
		t.Errorf("%s has counted nothing", series)
	}
}

func TestAnUnreadStderrStopsNeitherRequestsNorTheShutdown(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	unread, stderr, err := os.Pipe()
	succeed(t, err)
	defer unread.Close()
	defer stderr.Close()
	cmd := h.Command(t.Context(), h.Binary, "serve")
	cmd.Stderr = stderr
	succeed(t, cmd.Start())
	until(t, "it runs", func() bool { return h.status(t).Healthy })
	running := h.status(t).Daemon

	const requests = 6000
	getMany(t, running.URL+"/v1/providers", requests, http.StatusOK)
	wantDroppedLines(t, running, "console")
	succeed(t, cmd.Process.Signal(syscall.SIGTERM))
	giveUp := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	succeed(t, cmd.Wait())
	if got := strings.Count(h.ok(t, "logs", "-n", "10000"), "http.request_completed"); got != requests {
		t.Errorf("the file has %d of %d lines", got, requests)
	}
}

func TestAStalledLogFileStopsNothing(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	logs := filepath.Dir(h.write(t, ".x-adapter/logs/other", ""))
	for _, day := range []time.Time{time.Now(), time.Now().Add(24 * time.Hour)} {
		path := filepath.Join(logs, "x-adapter-"+day.UTC().Format(time.DateOnly)+".jsonl")
		succeed(t, syscall.Mkfifo(path, 0o600))
		unread, err := os.OpenFile(path, os.O_RDWR, 0) // writes block once the pipe is full
		succeed(t, err)
		t.Cleanup(func() { unread.Close() })
	}
	running := h.start(t)
	getMany(t, running.URL+"/v1/providers", 6000, http.StatusOK)
	wantDroppedLines(t, running, "file")
	h.ok(t, "reload")
	wantText(t, h.ok(t, "stop"), `"stopped"`)
}

func TestRefusalsCannotFillTheLog(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	running := h.start(t)
	getMany(t, running.URL+"/no-such-route", 2000, http.StatusNotFound)
	getMany(t, running.URL+"/v1/models/no-such-model", 1, http.StatusNotFound)
	log := h.ok(t, "logs", "-n", "10000")
	if got := strings.Count(log, `"error_code":"not_found"`); got < 200 || got > 220 {
		t.Errorf("%d refusals were logged", got)
	}
	wantText(t, log, "model_not_found")
	wantDroppedLines(t, running, "refusals")
}

func TestOversizedHeadersAreRefused(t *testing.T) {
	t.Parallel()
	running := daemonHome(t).start(t)
	for size, want := range map[int]int{31 << 10: http.StatusOK, 48 << 10: http.StatusRequestHeaderFieldsTooLarge} {
		req, err := http.NewRequest(http.MethodGet, running.URL+"/health", nil)
		succeed(t, err)
		req.Header.Set("Cookie", strings.Repeat("a", size))
		resp, err := http.DefaultClient.Do(req)
		succeed(t, err)
		resp.Body.Close()
		if resp.StatusCode != want {
			t.Errorf("%d bytes of headers: %s", size, resp.Status)
		}
	}
}

func TestDoctorNamesALogThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	t.Run("without a gateway", func(t *testing.T) {
		h := daemonHome(t)
		h.Env = append(h.Env, "X_ADAPTER_LOG_FILE="+filepath.Join(h.write(t, "a-file", ""), "log.jsonl"))
		stdout, _, _ := h.cli(t, "doctor")
		wantText(t, stdout, "log.jsonl cannot be written", "not a directory")
	})
	t.Run("as the gateway found it", func(t *testing.T) {
		h := daemonHome(t)
		for _, day := range []time.Time{time.Now(), time.Now().Add(24 * time.Hour)} {
			h.write(t, ".x-adapter/logs/x-adapter-"+day.UTC().Format(time.DateOnly)+".jsonl/in-the-way", "")
		}
		wantDroppedLines(t, h.start(t), "file")
		stdout, _, _ := h.cli(t, "doctor")
		wantText(t, stdout, "x-adapter.jsonl cannot be written", "is a directory")
	})
}
