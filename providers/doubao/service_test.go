package doubao_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Errorf(string, ...any)
	Fatalf(string, ...any)
}

func sampleText(t tester, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(data)
}

// stream is an open reply of the service, in memory so that synctest's clock can run.
type stream struct {
	ctx     context.Context
	request string
	header  http.Header
	chunks  chan string
	rest    string
	closed  atomic.Bool
	end     func()
}

func (s *stream) send(text string) { s.chunks <- text }

func (s *stream) Read(into []byte) (int, error) {
	for s.rest == "" {
		var open bool
		select {
		case s.rest, open = <-s.chunks:
			if !open {
				return 0, io.EOF
			}
		case <-s.ctx.Done():
			return 0, s.ctx.Err()
		}
	}
	n := copy(into, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

func (s *stream) Close() error { s.closed.Store(true); return nil }

// service answers short calls from the samples, and leaves its streams to the test.
type service struct {
	t         tester
	oneByte   bool
	onChannel func(*stream)
	// panicOn is the last element of a path that the transport panics for.
	panicOn string
	// noConnector makes the account's list of connectors empty.
	noConnector bool

	provider  providers.Provider
	model     providers.Model
	toolTurns atomic.Int32
	// ordered shows the race detector that the test's reads come before what a timer sets off.
	ordered atomic.Int32
	close   func()

	mu      sync.Mutex
	bodies  map[string][]string // by the last element of the path
	streams map[string][]*stream
	log     bytes.Buffer
}

const heartbeat = "data: {\"event_type\":3}\r\n\r\n"

func newService(t tester) *service {
	t.Helper()
	s := &service{t: t, bodies: map[string][]string{}, streams: map[string][]*stream{}, onChannel: func(c *stream) { c.send(heartbeat) }}
	dir, err := os.MkdirTemp("", "doubao-")
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "doubao-work"), 0o700)
	}
	if err = cmp.Or(err, os.WriteFile(filepath.Join(dir, "doubao-work/config.json"), []byte(sampleText(t, "config.json")), 0o600)); err != nil {
		t.Fatalf("%v", err)
	}
	factory, state := doubao.Factory(), &providers.State{}
	s.provider, err = factory.Open(providers.Env{
		ID: "doubao", DataDir: dir, Log: slog.New(slog.NewTextHandler(s, nil)), HTTP: &http.Client{Transport: s}, State: state,
		Observe: func(o providers.Observation) {
			s.toolTurns.Add(map[providers.ObservationKind]int32{providers.ToolTurnOpened: 1, providers.ToolTurnClosed: -1}[o.Kind])
		},
	}, factory.Defaults())
	if err != nil {
		t.Fatalf("%v", err)
	}
	s.close = func() {
		_ = state.Close()
		if left, _ := os.ReadDir(filepath.Join(dir, "doubao-work/workspaces")); len(left) > 0 {
			t.Errorf("workspaces are left: %v", left)
		}
		_ = os.RemoveAll(dir)
	}
	catalog, err := s.provider.Models(context.Background(), providers.CatalogQuery{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	s.model = catalog.Models[0]
	return s
}

func (s *service) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *service) RoundTrip(req *http.Request) (*http.Response, error) {
	data, _ := io.ReadAll(req.Body)
	name := path.Base(req.URL.Path)
	if name == s.panicOn {
		panic("a bug")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bodies[name] = append(s.bodies[name], string(data))
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}

	if name == "completion" || name == "chunk_stream" {
		open := &stream{ctx: req.Context(), request: string(data), header: req.Header, chunks: make(chan string, 1000)}
		open.end = sync.OnceFunc(func() { close(open.chunks) })
		if s.streams[name] = append(s.streams[name], open); name == "chunk_stream" {
			s.onChannel(open)
		}
		resp.Header.Set("Content-Type", "text/event-stream")
		if resp.Body = open; s.oneByte {
			resp.Body = struct {
				io.Reader
				io.Closer
			}{iotest.OneByteReader(open), open}
		}
		return resp, nil
	}
	reply := `{"code":0}`
	if file, ok := map[string]string{
		"brief_list": "catalog.response.json",
		"single":     "chain-single.response.json", "list_by_user": "bridge/01-connector-list.response.json",
	}[name]; ok {
		reply = sampleText(s.t, file)
	}
	if name == "list_by_user" && s.noConnector {
		reply = `{"code":0,"data":{"items":[]}}`
	}
	resp.Body = io.NopCloser(strings.NewReader(reply))
	return resp, nil
}

func (s *service) pass(d time.Duration) {
	s.ordered.Add(1)
	time.Sleep(d)
	synctest.Wait()
}

func (s *service) sent(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies[name]
}

func (s *service) opened(name string) []*stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[name]
}

func (s *service) latest(name string) *stream { return s.opened(name)[len(s.opened(name))-1] }

// sandbox returns what a completion has registered.
func (s *stream) sandbox() (id, workspace string) {
	var body struct {
		Option struct {
			Task struct {
				Client struct {
					ID        string `json:"sandbox_id"`
					Workspace string
				} `json:"client_option"`
			} `json:"general_task_param"`
		}
	}
	_ = json.Unmarshal([]byte(s.request), &body)
	return body.Option.Task.Client.ID, body.Option.Task.Client.Workspace
}

// response is one request of a client. Read it after synctest.Wait.
type response struct {
	hangUp          context.CancelFunc
	text, reasoning string
	calls           []providers.Part
	// ending is the finish reason or the error's code, once there is one.
	ending string
}

func (s *service) ask(session string, tools []providers.Tool, messages ...providers.Message) *response {
	ctx, cancel := context.WithCancel(context.Background())
	r := &response{hangUp: cancel}
	go func() {
		defer cancel()
		for event, err := range s.provider.Stream(ctx, &providers.Request{Model: s.model, Session: session, Tools: tools, Messages: messages}) {
			s.ordered.Add(1)
			switch {
			case r.ending != "":
				s.t.Errorf("%+v, %v came after the end", event, err)
			case err != nil:
				r.ending = providers.AsError(err).Code
			case event.Kind == providers.Text:
				r.text += event.Text
			case event.Kind == providers.Reasoning:
				r.reasoning += event.Text
			case event.Kind == providers.Call:
				r.calls = append(r.calls, providers.Part{Kind: providers.CallPart, CallID: event.CallID, Name: event.Name})
			case event.Kind == providers.Arguments:
				r.calls[event.Index].Text += event.Text
			case event.Kind == providers.Finish:
				r.ending = string(event.Reason)
			}
		}
	}()
	return r
}

func say(role providers.Role, text string, more ...providers.Part) providers.Message {
	return providers.Message{Role: role, Parts: append([]providers.Part{{Kind: providers.TextPart, Text: text}}, more...)}
}

func resultOf(callID, text string) providers.Message {
	return providers.Message{Role: providers.User, Parts: []providers.Part{{Kind: providers.ResultPart, CallID: callID, Content: say("", text).Parts}}}
}

func weatherTool() []providers.Tool {
	return []providers.Tool{{
		Name: "get_weather", Description: "Weather for a city.",
		Schema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
	}}
}
