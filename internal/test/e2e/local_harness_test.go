//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// localServer is a real model server with one model, which answers every prompt with the same tokens.
type localServer struct {
	url string
	// model is the ID under which the gateway lists it.
	model string
}

// findServer returns a program that .ci/run has installed. Each has a prefix of its own,
// since Ollama crashes when it finds llama.cpp's libraries.
func findServer(t *testing.T, prefix, program string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../../.tools", prefix, "bin", program))
	check(t, err)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "" {
			t.Skipf("%s is missing: run .ci/run install", program)
		}
		t.Fatalf("%s is missing: run .ci/run install", program)
	}
	return path
}

// writeModel writes tiny.gguf into the home.
func writeModel(t *testing.T, h *home, template string, tokens []string) {
	t.Helper()
	testdata, err := filepath.Abs("testdata")
	check(t, err)
	args := append([]string{filepath.Join(testdata, "mkmodel.mjs"), "tiny.gguf", filepath.Join(testdata, template)}, tokens...)
	h.run(t, ".", need(t, "node", "install Node.js 22.19 or later"), args...)
}

func startLlamaServer(t *testing.T, template string, window int, tokens []string) localServer {
	t.Helper()
	program := findServer(t, "llama.cpp", "llama-server")
	h := newHome(t)
	writeModel(t, h, template, tokens)
	port := unusedLocalPort(t)
	url := "http://127.0.0.1:" + port
	h.startServer(t, url+"/health", program, "--offline", "--host", "127.0.0.1", "--port", port,
		"--model", "tiny.gguf", "--ctx-size", strconv.Itoa(window), "--threads", "1")
	return localServer{url: url, model: "local-tiny.gguf"}
}

// startOllama also loads the model, as the README advises.
func startOllama(t *testing.T, window int, tokens []string) localServer {
	t.Helper()
	server, h := startIdleOllama(t, unusedLocalPort(t), window, tokens)
	h.run(t, ".", findServer(t, "ollama", "ollama"), "run", "tiny", "")
	return server
}

// startIdleOllama has the model and has not loaded it, as after a pull. h is the server's home.
func startIdleOllama(t *testing.T, port string, window int, tokens []string) (server localServer, h *home) {
	t.Helper()
	program := findServer(t, "ollama", "ollama")
	h = newHome(t)
	writeModel(t, h, "system-first.jinja", tokens) // Ollama runs no Jinja: the Modelfile names its renderer
	url := "http://127.0.0.1:" + port
	h.Env = append(h.Env, "OLLAMA_HOST="+url, "OLLAMA_NO_CLOUD=1")
	h.Env = append(h.Env, "OLLAMA_CONTEXT_LENGTH="+strconv.Itoa(window))
	h.startServer(t, url+"/api/version", program, "serve")
	check(t, h.Write("Modelfile", "FROM ./tiny.gguf\nRENDERER qwen3-coder\nPARSER qwen3-coder\nPARAMETER num_thread 1\n"))
	h.run(t, ".", program, "create", "tiny")
	return localServer{url: url, model: "local-tiny:latest"}, h
}

// startServer runs a program, and whatever it starts, until the test ends. It returns once readyURL answers 200.
func (h *home) startServer(t *testing.T, readyURL, program string, args ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(h.Dir, "server.log"))
	check(t, err)
	defer log.Close()
	cmd := h.Command(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it was killed
		if t.Failed() {
			output := h.read(t, "server.log")
			t.Logf("the end of %s's log:\n%s", filepath.Base(program), output[max(len(output)-2000, 0):])
		}
	})
	for began := time.Now(); !answersOK(t, readyURL); time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > stuckAfter {
			t.Fatalf("%s did not start", program)
		}
	}
}

func answersOK(t *testing.T, url string) bool {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func unusedLocalPort(t *testing.T) string {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// declare gives a new home the server, with type and base_url alone, and a running gateway.
func (s localServer) declare(t *testing.T) (h *home, gatewayURL string) {
	t.Helper()
	h = newHome(t)
	check(t, h.Write(".x-adapter/config.toml", fmt.Sprintf("[providers.local]\ntype = \"openai\"\nbase_url = \"%s/v1\"\n", s.url)))
	return h, h.serve(t).URL
}
