package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/xadapter/x-adapter/gateway"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/internal/statuspage"
	"github.com/xadapter/x-adapter/providers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type script func(ctx context.Context, emit func(providers.Event) bool) error

// fake is a provider whose catalog and replies a test sets.
type fake struct {
	id          string
	description providers.Description
	list        func(context.Context) ([]providers.Model, error)
	script      script
	// declared makes it an endpoint that the configuration must declare, and not an account.
	declared bool

	mu       sync.Mutex
	requests []*providers.Request
}

func newFake(id string) *fake {
	return &fake{
		id:          id,
		description: providers.Description{Name: strings.ToUpper(id), Off: providers.OffBut("it is a fake")},
		list: func(context.Context) ([]providers.Model, error) {
			return []providers.Model{{ID: "m", DisplayName: "M"}}, nil
		},
		script: says(text("ok"), finish),
	}
}

func (f *fake) Describe() providers.Description { return f.description }
func (f *fake) Close() error                    { return nil }

func (f *fake) Models(ctx context.Context, _ providers.CatalogQuery) (providers.Catalog, error) {
	models, err := f.list(ctx)
	return providers.Catalog{Models: models}, err
}

func (f *fake) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		f.mu.Lock()
		f.requests = append(f.requests, req)
		play := f.script
		f.mu.Unlock()
		wanted := true
		if err := play(ctx, func(e providers.Event) bool { wanted = wanted && yield(e, nil); return wanted }); err != nil && wanted {
			yield(providers.Event{}, err)
		}
	}
}

func (f *fake) play(s script) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.script = s
}

func (f *fake) seen() []*providers.Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests
}

func (f *fake) last() *providers.Request { return f.seen()[len(f.seen())-1] }

var finish = providers.Event{Kind: providers.Finish, Reason: providers.Stop}

func text(s string) providers.Event { return providers.Event{Kind: providers.Text, Text: s} }

func says(events ...providers.Event) script {
	return func(_ context.Context, emit func(providers.Event) bool) error {
		for _, e := range events {
			emit(e)
		}
		return nil
	}
}

func fails(err error, after ...providers.Event) script {
	return func(ctx context.Context, emit func(providers.Event) bool) error {
		_ = says(after...)(ctx, emit)
		return err
	}
}

func hangs(after ...providers.Event) script {
	return func(ctx context.Context, emit func(providers.Event) bool) error {
		_ = says(after...)(ctx, emit)
		<-ctx.Done()
		return ctx.Err()
	}
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}

type rig struct {
	t       *testing.T
	gateway *gateway.Gateway
	set     *catalog.Set
	dir     string
	log     lockedBuffer
	url     string
	client  *http.Client
	running sync.WaitGroup
}

func build(t *testing.T, toml string, fakes ...*fake) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir()}
	r.write("config.toml", toml)
	var factories []providers.Factory
	for _, f := range fakes {
		factory := providers.NewFactory(f.id, func() struct{} { return struct{}{} },
			func(providers.Env, struct{}) (providers.Provider, error) { return f, nil })
		factory.Implicit = !f.declared
		factories = append(factories, factory)
	}
	env := map[string]string{"X_ADAPTER_DATA_DIR": r.dir}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return env[name] }, Factories: factories})
	if err != nil {
		t.Fatal(err)
	}
	log, counters := slog.New(logfile.NewHandler(&r.log)), metrics.New()
	set, err := (&catalog.Host{Log: log, Observer: counters}).Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = set.Close() })
	page := statuspage.New(jobs.New(jobs.Options{DataDir: r.dir, Log: log}), func() control.ConfigState { return control.ConfigState{} })
	r.gateway = gateway.New(log, counters, page)
	r.set = set
	r.gateway.Use(set)
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.running.Add(1)
	defer r.running.Done()
	r.gateway.ServeHTTP(w, req)
}

// start serves on a real socket.
func start(t *testing.T, toml string, fakes ...*fake) *rig {
	t.Helper()
	r := build(t, toml, fakes...)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url, r.client = server.URL, server.Client()
	return r
}

// startInMemory serves over pipes, which synctest's clock needs.
func startInMemory(t *testing.T, toml string, fakes ...*fake) *rig {
	t.Helper()
	r := build(t, toml, fakes...)
	listener := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: r}
	go func() { _ = server.Serve(listener) }()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		listener.conns <- loopbackConn{far}
		return near, nil
	}}
	t.Cleanup(func() { transport.CloseIdleConnections(); _ = server.Close() })
	r.url, r.client = "http://"+listener.Addr().String(), &http.Client{Transport: transport}
	return r
}

type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}
func (p *pipes) Close() error   { close(p.closed); return nil }
func (p *pipes) Addr() net.Addr { return loopbackConn{}.LocalAddr() }

type loopbackConn struct{ net.Conn }

func (loopbackConn) LocalAddr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 10100}
}
func (c loopbackConn) RemoteAddr() net.Addr { return c.LocalAddr() }

func (r *rig) write(name, content string) {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (r *rig) open(method, path string, body io.Reader, headers ...string) *http.Response {
	r.t.Helper()
	req, err := http.NewRequest(method, r.url+path, body)
	if err != nil {
		r.t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	resp, err := r.client.Do(req)
	if err != nil {
		r.t.Fatal(err)
	}
	return resp
}

func (r *rig) do(method, path string, body io.Reader, headers ...string) answer {
	r.t.Helper()
	resp := r.open(method, path, body, headers...)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	r.running.Wait() // the log line comes after the reply
	return answer{resp.StatusCode, resp.Header, string(data)}
}

func (r *rig) get(path string, headers ...string) answer {
	r.t.Helper()
	return r.do(http.MethodGet, path, nil, headers...)
}

func (r *rig) post(path, body string, headers ...string) answer {
	r.t.Helper()
	return r.do(http.MethodPost, path, strings.NewReader(body), headers...)
}

// at follows a path of names and indexes into a JSON text.
func at(t *testing.T, body string, path ...any) any {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(body), &value); err != nil {
		t.Fatalf("not JSON: %q", body)
	}
	for _, step := range path {
		if index, ok := step.(int); ok {
			list, _ := value.([]any)
			if index >= len(list) {
				return nil
			}
			value = list[index]
		} else {
			object, _ := value.(map[string]any)
			value = object[step.(string)]
		}
	}
	return value
}

func (a answer) wantError(t *testing.T, status int, code string) {
	t.Helper()
	if a.status != status || at(t, a.body, "error", "code") != code {
		t.Errorf("got %d %s, want %d with code %s", a.status, a.body, status, code)
	}
}

func (a answer) wantOK(t *testing.T) answer {
	t.Helper()
	if a.status != http.StatusOK {
		t.Fatalf("got %d %s, want 200", a.status, a.body)
	}
	return a
}

func wantIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in:\n%s", want, text)
		}
	}
}

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	messagesPath  = "/v1/messages"
)

var generationPaths = []string{chatPath, responsesPath, messagesPath}

// hello is a small request for a route, with further fields.
func hello(path, model string, fields ...string) string {
	conversation := `"messages":[{"role":"user","content":"hello world"}]`
	if path == responsesPath {
		conversation = `"input":"hello world"`
	}
	return `{` + strings.Join(append([]string{`"model":"` + model + `"`, conversation}, fields...), ",") + `}`
}

const streamed = `"stream":true`
