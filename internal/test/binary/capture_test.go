package binary

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/providers"
)

const capturesDir = ".x-adapter/captures"

type captureOutput struct {
	Capturing bool      `json:"capturing"`
	Until     time.Time `json:"until"`
	Error     string    `json:"error"`
	Exchanges int       `json:"exchanges"`
	Deleted   int       `json:"deleted"`
}

func (h *home) capture(t *testing.T, args ...string) captureOutput {
	t.Helper()
	return parse[captureOutput](t, h.ok(t, append([]string{"capture"}, args...)...))
}

func (h *home) inspect(t *testing.T, name string) capture.Exchange {
	t.Helper()
	return parse[capture.Exchange](t, h.ok(t, "inspect", name))
}

// postCaptured returns the reply's status, its request ID and its body. Headers are name, value pairs.
func postCaptured(t *testing.T, url, body string, headers ...string) (status int, id, reply string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	mustWork(t, err)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	mustWork(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	mustWork(t, err)
	return resp.StatusCode, resp.Header.Get("X-Request-Id"), string(text)
}

func serveForTest(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// capturedHome has a running gateway in front of one simulated endpoint. ask sends it a request, which must succeed.
func capturedHome(t *testing.T) (h *home, url string, ask func() (id string)) {
	h = daemonHome(t)
	mustWork(t, h.Declare("sim", serveForTest(t, openaisim.New(sim.Say("An answer in several deltas."), "FAKE-key"))+"/v1", "FAKE-key"))
	url = h.start(t).URL
	return h, url, func() string {
		t.Helper()
		status, id, reply := postCaptured(t, url+"/v1/chat/completions", `{"model":"sim-sim-model","messages":[{"role":"user","content":"a private prompt"}]}`)
		if status != http.StatusOK {
			t.Fatalf("%d %s", status, reply)
		}
		return id
	}
}

func TestARefusalIsExplainedByInspectAlone(t *testing.T) {
	t.Parallel()
	vendor := serveForTest(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `{"data":[{"id":"m"}]}`)
		case strings.HasPrefix(r.URL.Path, "/busy"):
			http.Error(w, "overloaded", http.StatusServiceUnavailable)
		case r.Header.Get("Authorization") == "Bearer sk-FAKE-dead":
			http.Error(w, `{"error":{"message":"Incorrect key: sk-FAKE-dead"}}`, http.StatusUnauthorized)
		case strings.Contains(string(body), `"store"`):
			http.Error(w, `unknown field "store"`, http.StatusBadRequest)
		default:
			w.Header().Set("X-Request-Id", "vendor-77")
			http.Error(w, `{"error":{"message":"Provider returned error"},"debug":{"rule":"temperature must not exceed 1"}}`, http.StatusBadRequest)
		}
	}))
	h := daemonHome(t)
	h.write(t, tomlFile, fmt.Sprintf(`
		aliases.main = ["busy-m", "strict-m"]
		providers.busy = { type = "openai", base_url = "%[1]s/busy", models = ["m"] }
		providers.strict = { type = "openai", base_url = "%[1]s/strict", models = ["m"], api_keys = ["sk-FAKE-dead", "sk-FAKE-live"] }`, vendor))
	url := h.start(t).URL
	h.capture(t, "--for", "10m")
	prompt := `start \u001b[2J` + "\u009b\u202e" + strings.Repeat("long ", 1000) + `\n=== Call 9: end`
	status, id, reply := postCaptured(t, url+"/v1/chat/completions", `{"model":"main","store":false,"temperature":1.5,"messages":[{"role":"user","content":"`+prompt+`"}]}`)
	if status != http.StatusBadRequest || strings.Contains(reply, "must not exceed") {
		t.Fatalf("want a refusal that does not explain itself, got %d %s", status, reply)
	}

	e := h.inspect(t, "last")
	var calls []string
	for _, call := range e.Upstream {
		calls = append(calls, fmt.Sprintf("%s %s %s %d", call.Model, call.Key, strings.TrimPrefix(call.Request.URL, vendor), call.Reply.Status))
	}
	want := fmt.Sprintf("busy-m  /busy/chat/completions 503; strict-m %[1]s %[3]s 401; strict-m %[2]s %[3]s 400; strict-m %[2]s %[3]s 400",
		providers.Fingerprint("sk-FAKE-dead"), providers.Fingerprint("sk-FAKE-live"), "/strict/chat/completions")
	if got := strings.Join(calls, "; "); got != want {
		t.Errorf("the calls are\n%s, want\n%s", got, want)
	}
	if e.ID != id || e.Status != status || e.Reply.Status != status || e.Reply.Body.Text != reply || !strings.Contains(e.Request.Body.Text, prompt) {
		t.Errorf("the client's side is %+v", e)
	}

	text := h.ok(t, "inspect", id[len("xa_"):12], "--full")
	wantText(t, text, "busy-m=server", "Incorrect key: <redacted>", "The body is the same as in call 2", "Since call 3: store removed",
		`"temperature": 1.5`, "temperature must not exceed 1", "x-request-id: vendor-77", strings.Repeat("long ", 1000))
	if strings.ContainsAny(text+h.ok(t, "inspect", id), "\x1b\u009b\u202e") || strings.Contains(text, "\n=== Call 9") {
		t.Error("the prompt can control the terminal, or pass for a heading")
	}
	wantText(t, h.ok(t, "inspect"), id, `"upstreamCalls": 4`)
}

func TestACaptureStartsStopsAndClears(t *testing.T) {
	t.Parallel()
	h, url, ask := capturedHome(t)
	ask()
	h.fails(t, "capture_not_found", "inspect", "last")
	if _, err := os.Stat(filepath.Join(h.Dir, capturesDir)); err == nil || h.status(t).Daemon.Capture != nil {
		t.Error("a capture runs by default")
	}
	for _, period := range []string{"", "10", "0s", "-1m", "25h", "soon"} {
		h.fails(t, "invalid_usage", "capture", "--for", period)
	}
	h.fails(t, "invalid_usage", "capture", "--for", "1m", "--stop")

	started := h.capture(t, "--for", "1h")
	h.ok(t, "reload")
	if state := h.status(t).Daemon.Capture; state == nil || !state.Until.Equal(started.Until) || time.Until(state.Until).Round(10*time.Minute) != time.Hour {
		t.Errorf("capture printed %+v, and status has %+v", started, state)
	}
	first, second := ask(), ask()
	if h.inspect(t, "last").ID != second || h.inspect(t, strings.ToUpper(first)).ID != first {
		t.Error("inspect shows another request than it was asked for")
	}
	for _, name := range []string{"xa_", "nothing", "../config"} {
		h.fails(t, "capture_not_found", "inspect", name)
	}
	for path, want := range map[string]os.FileMode{"": 0o700, first + ".json": 0o600} {
		if info, err := os.Stat(filepath.Join(h.Dir, capturesDir, path)); err != nil || info.Mode().Perm() != want {
			t.Errorf("the mode of %q is not %o: %v", path, want, err)
		}
	}
	if shown := h.ok(t, "logs", "-n", "all") + getText(url+"/ui/api/state") + getText(url+"/metrics"); strings.Contains(shown, "private prompt") {
		t.Error("the prompt is in the log, or can be read over the port")
	}

	h.capture(t, "--stop")
	ask()
	if got := h.capture(t); got.Capturing || got.Exchanges != 2 {
		t.Errorf("after a stop: %+v", got)
	}
	if got := h.capture(t, "--clear"); got.Deleted != 2 || got.Exchanges != 0 {
		t.Errorf("--clear printed %+v", got)
	}
	h.capture(t, "--for", "1ms")
	until(t, "the capture ends by itself", func() bool { return h.status(t).Daemon.Capture == nil })
	h.fails(t, "capture_not_found", "inspect", ask())
}

func TestCapturesOutliveTheGatewayForADay(t *testing.T) {
	t.Parallel()
	h, _, ask := capturedHome(t)
	h.capture(t, "--for", "1h")
	ids := []string{ask(), ask(), ask()}
	h.ok(t, "stop")
	path := func(i int) string { return filepath.Join(h.Dir, capturesDir, ids[i]+".json") }
	age := func(i int) { mustWork(t, os.Chtimes(path(i), time.Time{}, time.Now().Add(-25*time.Hour))) }
	gone := func(i int) bool { _, err := os.Stat(path(i)); return err != nil }

	h.fails(t, "daemon_not_running", "capture", "--for", "1m")
	age(0)
	if got := h.capture(t, "--stop"); got.Exchanges != 2 || !gone(0) || h.inspect(t, "last").ID != ids[2] {
		t.Errorf("without a gateway: %+v", got)
	}
	age(1)
	if h.start(t).Capture != nil {
		t.Error("the capture goes on after a restart")
	}
	until(t, "the gateway has deleted what expired while it was not running", func() bool { return gone(1) })

	for content, cause := range map[string]string{`{"version":2,"id":7}`: "its format is 2", `{"version":1,"id`: "cannot read", `{}`: "not a capture"} {
		mustWork(t, os.WriteFile(path(2), []byte(content), 0o600))
		wantText(t, h.fails(t, "capture_not_readable", "inspect", "last"), cause)
	}
	wantText(t, h.ok(t, "inspect"), "capture_not_readable")
}

// startUnsavableCapture returns the captures' directory, which it has replaced with a file.
func startUnsavableCapture(t *testing.T, h *home) (dir string) {
	t.Helper()
	h.capture(t, "--for", "1h")
	dir = filepath.Join(h.Dir, capturesDir)
	mustWork(t, os.Remove(dir))
	h.write(t, capturesDir, "a file in the directory's place")
	return dir
}

func TestACaptureThatCannotBeSavedCostsNoRequest(t *testing.T) {
	t.Parallel()
	h, _, ask := capturedHome(t)
	dir := startUnsavableCapture(t, h)
	ask()
	wantText(t, h.capture(t).Error, dir)
	wantText(t, h.ok(t, "logs"), "an exchange was not captured")
	h.fails(t, "capture_dir_unusable", "capture", "--for", "1m")

	mustWork(t, os.Remove(dir))
	ask()
	if got := h.capture(t); got.Error != "" || got.Exchanges != 1 {
		t.Errorf("once it can be saved again: %+v", got)
	}
}

func TestARequestThatWasNotSavedIsReportedAfterTheCaptureEnds(t *testing.T) {
	t.Parallel()
	h, _, ask := capturedHome(t)
	dir := startUnsavableCapture(t, h)
	ask()
	wantText(t, h.capture(t, "--stop").Error, dir)
	wantText(t, h.fails(t, "capture_not_found", "inspect", "last"), "could not be saved", dir)
	if got := h.capture(t, "--clear"); got.Error != "" {
		t.Errorf("after --clear: %+v", got)
	}
}

func TestEachTurnOnASocketIsCaptured(t *testing.T) {
	t.Parallel()
	h, url, _ := capturedHome(t)
	conn := dialSocket(t, url)
	h.capture(t, "--for", "1h") // after the handshake
	for _, prompt := range []string{"first", "second"} {
		message := `{"type":"response.create","model":"sim-sim-model","input":"` + prompt + `"}`
		mustWork(t, conn.Write(t.Context(), websocket.MessageText, []byte(message)))
		var got string
		for !strings.Contains(got, "response.completed") {
			_, event, err := conn.Read(t.Context())
			mustWork(t, err)
			got += string(event) + "\n"
		}
		e := h.inspect(t, "last")
		if e.Request.Body.Text != message || e.Reply.Body.Text != got || len(e.Upstream) != 1 || e.Answer.Text != "An answer in several deltas.\n" {
			t.Fatalf("the turn %q is %+v", prompt, e)
		}
		wantText(t, e.Upstream[0].Request.Body.Text, prompt)
	}
}

func TestABridgeTurnIsCapturedWithEachOfItsRequests(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	callTo := func(e capture.Exchange, path string) capture.Call {
		t.Helper()
		for _, call := range e.Upstream {
			if strings.Contains(call.Request.URL, path+"?") {
				return call
			}
		}
		t.Fatalf("no call went to %s in %+v", path, e)
		return capture.Call{}
	}
	early, c := w.agent("early"), w.agent("s")
	earlyCall := early.call()
	w.capture(t, "--for", "1h")
	early.finish(earlyCall)
	wantText(t, strings.Join(w.inspect(t, "last").Notes, ""), "whose start was not captured")

	call := c.call()
	first := w.inspect(t, "last")
	wantText(t, callTo(first, doubaosim.CompletionPath).Request.Body.Text, weatherQuestion)
	wantText(t, callTo(first, doubaosim.ChannelPath).Reply.Body.Text, "connector.call")

	c.finish(call)
	second := w.inspect(t, "last")
	wantText(t, callTo(second, doubaosim.ResultPath).Request.Body.Text, weatherResult)
	if rest := callTo(second, doubaosim.CompletionPath); !rest.Continued || !strings.Contains(rest.Reply.Body.Text, "The too") {
		t.Errorf("the rest of the reply is %+v", rest)
	}
}
