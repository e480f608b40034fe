package binary

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// traeProcess is a running command of a traeFixture. It prints into pipes, which a
// limit on the size of files leaves alone.
type traeProcess struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// run starts x-adapter with no terminal, and does not wait for it.
func (w *traeFixture) run(args ...string) *traeProcess {
	w.t.Helper()
	return w.runProgram(w.home.Binary, args...)
}

func (w *traeFixture) runProgram(program string, args ...string) *traeProcess {
	w.t.Helper()
	p := &traeProcess{t: w.t, cmd: w.home.Command(context.Background(), program, args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	go func() { _ = p.cmd.Wait(); close(p.exited) }()
	w.t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		<-p.exited
		fmt.Fprintln(w.shown, &p.stdout, &p.stderr)
	})
	return p
}

func (p *traeProcess) signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *traeProcess) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *traeProcess) exitCode() int {
	p.t.Helper()
	awaitValue(p.t, fmt.Sprintf("%q ends", p.cmd.Args[1:]), p.exited)
	return p.cmd.ProcessState.ExitCode()
}

// succeeds waits for a clean exit, and returns stdout.
func (p *traeProcess) succeeds() string {
	p.t.Helper()
	if code := p.exitCode(); code != 0 {
		p.t.Fatalf("%q exited with %d: %s", p.cmd.Args[1:], code, &p.stderr)
	}
	return p.stdout.String()
}

// fails waits for a failure with this error code, and returns stderr.
func (p *traeProcess) fails(code string) string {
	p.t.Helper()
	if got := p.exitCode(); got != 1 || !strings.Contains(p.stderr.String(), "x-adapter: "+code+": ") {
		p.t.Errorf("%q exited with %d and %q, want 1 and the code %s", p.cmd.Args[1:], got, &p.stderr, code)
	}
	return p.stderr.String()
}

func awaitValue[T any](t *testing.T, what string, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(patience):
		t.Fatalf("gave up waiting until %s", what)
	}
	return value
}

// traeGateway is a `serve` with a port and a runtime directory of its own. The
// commands of its fixture reach it.
type traeGateway struct {
	*traeFixture
	process *traeProcess
	url     string
}

func (w *traeFixture) serve() *traeGateway {
	w.t.Helper()
	port := unusedPort(w.t)
	runtimeDir, err := os.MkdirTemp(w.home.Dir, "run")
	if err != nil {
		w.t.Fatal(err)
	}
	g := &traeGateway{traeFixture: w.with("X_ADAPTER_PORT="+port, "X_ADAPTER_RUNTIME_DIR="+runtimeDir), url: "http://127.0.0.1:" + port}
	g.process = g.run("serve")
	until(w.t, "the gateway serves", func() bool {
		running, err := control.Client{RuntimeDir: runtimeDir}.Status(w.t.Context())
		return err == nil && running.Healthy() || !g.process.running()
	})
	if !g.process.running() {
		if strings.Contains(g.process.stderr.String(), "address already in use") {
			return w.serve() // a parallel test took the port in the meantime
		}
		w.t.Fatalf("the gateway exited: %s", &g.process.stderr)
	}
	w.t.Cleanup(func() {
		if g.process.running() {
			g.get("/metrics") // for the search for secrets
			g.process.signal(syscall.SIGTERM)
			g.process.succeeds()
		}
	})
	return g
}

// gatewayReply has the status 0, and the error for its body, if there was no reply.
type gatewayReply struct {
	status int
	body   string
}

// send may be called from any goroutine.
func (g *traeGateway) send(ctx context.Context, method, path, body string) gatewayReply {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, g.url+path, strings.NewReader(body))
	if err != nil {
		return gatewayReply{body: err.Error()}
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return gatewayReply{body: err.Error()}
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	fmt.Fprintln(g.shown, resp.Header, string(text))
	if err != nil {
		return gatewayReply{body: err.Error()}
	}
	return gatewayReply{resp.StatusCode, string(text)}
}

func (g *traeGateway) get(path string) string {
	return g.send(context.Background(), http.MethodGet, path, "").body
}

// traeRequest is a body that all three protocols take. fields starts with a comma.
func traeRequest(region traesim.Region, fields string) string {
	return `{"model":"trae-` + region.Realm() + `-Sample-Pro","input":"hi","messages":[{"role":"user","content":"hi"}]` + fields + `}`
}

func (g *traeGateway) chat(ctx context.Context, region traesim.Region) gatewayReply {
	return g.send(ctx, http.MethodPost, "/v1/chat/completions", traeRequest(region, ""))
}

func (g *traeGateway) chatInBackground(ctx context.Context, region traesim.Region) <-chan gatewayReply {
	replies := make(chan gatewayReply, 1)
	go func() { replies <- g.chat(ctx, region) }()
	return replies
}

// answers checks that a request for the region's model succeeds.
func (g *traeGateway) answers(region traesim.Region) {
	g.t.Helper()
	g.chat(g.t.Context(), region).want(g.t, http.StatusOK, "")
}

// want checks for the whole answer if code is empty, and else for that error.
func (r gatewayReply) want(t *testing.T, status int, code string) {
	t.Helper()
	part := `"code":"` + code + `"`
	if code == "" {
		part = traeAnswer
	}
	if r.status != status || !strings.Contains(r.body, part) {
		t.Errorf("reply = %d %s\nwant %d with %s", r.status, r.body, status, part)
	}
}

// metric is the value of a series named without the prefix, or 0 if there is none.
func (g *traeGateway) metric(series string) float64 {
	for line := range strings.Lines(g.get("/metrics")) {
		if text, ok := strings.CutPrefix(line, "x_adapter_"+series+" "); ok {
			value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value
		}
	}
	return 0
}

// wantMetric waits, since a request may be counted after its reply has gone out.
func (g *traeGateway) wantMetric(series string, want float64) {
	g.t.Helper()
	for deadline := time.Now().Add(patience); g.metric(series) != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.t.Errorf("%s is %v, want %v", series, g.metric(series), want)
			return
		}
	}
}
