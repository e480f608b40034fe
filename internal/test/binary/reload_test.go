package binary

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/xadapter/x-adapter/internal/control"
)

const tomlFile = ".x-adapter/config.toml"

// pausingEndpoint declares the provider "slow", whose replies stop half way until resume is closed.
func pausingEndpoint(t *testing.T) (toml string, resume chan struct{}) {
	t.Helper()
	resume = make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"first half\"}}]}\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-resume:
			fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"second half\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return "[providers.slow]\ntype = 'openai'\nmodels = ['m']\nbase_url = '" + server.URL + "'\n", resume
}

// beginStream returns once the reply has started, with a function that reads the rest.
func beginStream(t *testing.T, url string) (rest func() string) {
	t.Helper()
	resp, err := http.Post(url, "application/json", strings.NewReader(`{"model":"slow-m","stream":true,"input":"hi","messages":[{"role":"user","content":"hi"}]}`))
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%v, %v", resp, err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	return func() string {
		body, err := io.ReadAll(resp.Body)
		if err != nil {
			t.Errorf("the stream was cut: %v", err)
		}
		return string(body)
	}
}

func getText(url string) string {
	resp, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return resp.Status + " " + string(body)
}

func TestAReloadDropsNoStream(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	slow, resume := pausingEndpoint(t)
	h.write(t, tomlFile, slow)
	running := h.start(t)
	rest := beginStream(t, running.URL+"/v1/messages")

	renamed := func(name string) string { return strings.Replace(slow, "providers.slow", "providers."+name, 1) }
	serves := func(name string) func() bool {
		return func() bool { return strings.HasPrefix(getText(running.URL+"/v1/models/"+name+"-m"), "200") }
	}
	h.write(t, tomlFile, renamed("edited"))
	until(t, "an edit in place applies", serves("edited"))

	path := filepath.Join(h.Dir, tomlFile)
	if err := os.Rename(path, path+"~"); err != nil {
		t.Fatal(err)
	}
	h.write(t, tomlFile, renamed("replaced"))
	until(t, "a save by renaming applies", serves("replaced"))

	h.write(t, tomlFile, renamed("asked"))
	if wantText(t, h.ok(t, "reload"), `"reloaded": true`); !serves("asked")() {
		t.Error("reload returned before it applied")
	}

	// Only a signal or the command applies a file that is gone.
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(running.PID, syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	until(t, "SIGHUP applies", func() bool { return !serves("asked")() })

	close(resume)
	wantText(t, rest(), "first half", "second half", "message_stop")
}

func TestABadFileKeepsTheLastGoodSettingsAndShows(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	slow, _ := pausingEndpoint(t)
	h.write(t, tomlFile, slow)
	running := h.start(t)

	h.write(t, tomlFile, slow+"api_kye = 'x'\n")
	until(t, "status shows the fault", func() bool { return h.status(t).Daemon.Config.Error != nil })
	if status := h.status(t); !status.Healthy || !strings.Contains(status.Daemon.Config.Error.Message, "did you mean api_key?") {
		t.Errorf("status = %+v", status.Daemon)
	}
	wantText(t, getText(running.URL+"/v1/models"), "200", "slow-m")
	wantText(t, getText(running.URL+"/metrics"), `x_adapter_config_reloads_total{result="error"} 1`, "x_adapter_config_valid 0")
	wantText(t, h.ok(t, "logs"), `"level":"error"`, "api_kye")
	wantText(t, h.fails(t, "invalid_config", "reload"), "api_kye")

	h.write(t, tomlFile, "runtime_dir = 'elsewhere'\n"+slow)
	result, err := control.Client{RuntimeDir: running.RuntimeDir}.Reload(t.Context())
	h.write(t, tomlFile, slow)
	if err != nil || result.Config.Error != nil {
		t.Fatalf("%+v, %v", result, err)
	}
	wantText(t, strings.Join(result.Config.Pending, "\n"), "runtime_dir", "next start")
	wantText(t, getText(running.URL+"/metrics"), "x_adapter_config_valid 1")
}

func TestABadFileAtStartGives503UntilItIsFixed(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	slow, _ := pausingEndpoint(t)
	port := unusedPort(t)
	server := "[server]\nport = " + port + "\n"
	h.write(t, tomlFile, server+"client_tokn = 'x'\n")
	cmd := h.Command(t.Context(), h.Binary, "serve")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	answers := func(parts ...string) func() bool {
		return func() bool {
			got := getText("http://127.0.0.1:" + port + "/v1/models")
			return strings.HasPrefix(got, parts[0]) && strings.Contains(got, parts[1])
		}
	}
	until(t, "the port gives the reason", answers("503", "did you mean client_token?"))
	if status := h.status(t); !status.Running || status.Healthy {
		t.Errorf("status = %+v", status)
	}

	h.write(t, tomlFile, server+slow+"api_key_file = 'key'\n")
	until(t, "the next fault shows", answers("503", "api_key_file"))
	h.write(t, ".x-adapter/key", "sk-FAKE")
	until(t, "it serves", answers("200", "slow-m"))

	h.write(t, tomlFile, "[server]\nport = 1\n")
	wantText(t, h.ok(t, "reload"), "say 127.0.0.1:1, but the gateway listens on 127.0.0.1:"+port)
}

func TestShutdownLetsAStreamFinish(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	slow, resume := pausingEndpoint(t)
	h.write(t, tomlFile, "[server]\ndrain_timeout = '5m'\n"+slow)
	running := h.start(t)
	rest := beginStream(t, running.URL+"/v1/chat/completions")

	stopped := make(chan string, 1)
	go func() { stdout, _, _ := h.cli(t, "stop"); stopped <- stdout }()
	until(t, "it is stopping", func() bool { return h.status(t).Daemon.State == control.Stopping })
	if len(stopped) > 0 {
		t.Error("stop returned while a stream ran")
	}
	close(resume)
	wantText(t, rest(), "second half", `"finish_reason":"stop"`)
	wantText(t, <-stopped, `"stopped"`)
}

func TestWhatOutlastsTheDrainGetsItsProtocolsError(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	slow, _ := pausingEndpoint(t)
	h.write(t, tomlFile, "[server]\ndrain_timeout = '10ms'\n"+slow)
	running := h.start(t)
	streams := map[string]func() string{
		`data: {"error":`:        beginStream(t, running.URL+"/v1/chat/completions"),
		"event: response.failed": beginStream(t, running.URL+"/v1/responses"),
		"event: error":           beginStream(t, running.URL+"/v1/messages"),
	}
	if err := syscall.Kill(running.PID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	for event, rest := range streams {
		wantText(t, rest(), event, `"code":"shutting_down"`)
	}
}

func TestStatusCallsNoUpstream(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the upstream was called") }))
	t.Cleanup(server.Close)
	if err := h.Declare("mock", server.URL, "sk-FAKE"); err != nil {
		t.Fatal(err)
	}
	running := h.start(t)
	if !h.status(t).Healthy {
		t.Error("not healthy")
	}
	wantText(t, getText(running.URL+"/health")+getText(running.URL+"/metrics"), `"ok":true`, `x_adapter_provider_up{provider="mock",realm=""} 1`)
}

func TestAnUnwritableLogAndALongPathStopNothing(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	h.Env = append(h.Env, "X_ADAPTER_LOG_FILE="+filepath.Join(h.write(t, "a-file", ""), "log.jsonl"))
	if runtime.GOOS == "linux" { // elsewhere a long path is an error that names the setting
		h.Env = append(h.Env, "X_ADAPTER_RUNTIME_DIR="+filepath.Join(h.Dir, strings.Repeat("long", 40)))
	}
	running := h.start(t)
	wantText(t, getText(running.URL+"/v1/providers"), "200")
	if got := strings.Count(h.read(t, ".x-adapter/logs/x-adapter.stderr.log"), "cannot write the log file"); got != 1 {
		t.Errorf("%d complaints, want one", got)
	}
}

func TestAReloadKeepsTheModelList(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	var listed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"hello\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
			return
		}
		if listed.Swap(true) {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, `{"data":[{"id":"m"}]}`)
	}))
	t.Cleanup(server.Close)
	toml := "[providers.slow]\ntype = 'openai'\nbase_url = '" + server.URL + "'\n"
	h.write(t, tomlFile, toml)
	running := h.start(t)
	wantText(t, beginStream(t, running.URL+"/v1/chat/completions")(), "hello")

	h.write(t, tomlFile, "hosted_tools = 'refuse'\n"+toml+"idle_timeout = '2m'\n")
	h.ok(t, "reload")
	wantText(t, beginStream(t, running.URL+"/v1/chat/completions")(), "hello")

	h.write(t, tomlFile, strings.Replace(toml, server.URL, server.URL+"/other", 1))
	h.ok(t, "reload")
	wantText(t, getText(running.URL+"/v1/models/slow-m"), "502")
}
