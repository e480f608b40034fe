package main

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const (
	mockModel       = "mock-model"
	maxRequestBytes = 256 << 20
)

// A mock is a Chat Completions upstream that plays the script in each request.
type mock struct {
	port   int
	server *http.Server
	calls  atomic.Int64 // on any path
	bodies sync.Pool
	claude atomic.Pointer[claude] // takes all generations while it is set
	runs   sync.Map               // script.run -> *runState

	seed    maphash.Seed
	mu      sync.Mutex
	digests map[[2]uint64]string // by the hashes of a body on each side of its marker
}

// runState is the mock's view of one trial.
type runState struct {
	requests, open atomic.Int64
	released       chan struct{}
	release        func() // ends all pacing and silence
}

func startMock(port int) (*mock, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("start the mock: %w", err)
	}
	m := &mock{port: listener.Addr().(*net.TCPAddr).Port, seed: maphash.MakeSeed(), digests: map[[2]uint64]string{}}
	m.bodies.New = func() any { return new(bytes.Buffer) }
	m.server = &http.Server{Handler: m}
	go func() { _ = m.server.Serve(listener) }()
	return m, nil
}

func (m *mock) close() { m.server.Close() }

func (m *mock) run(id int64) *runState {
	released := make(chan struct{})
	state, _ := m.runs.LoadOrStore(id, &runState{released: released, release: sync.OnceFunc(func() { close(released) })})
	return state.(*runState)
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.calls.Add(1)
	if billing := m.claude.Load(); billing != nil && r.Method == http.MethodPost {
		billing.ServeHTTP(w, r)
		return
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /v1/models":
		const facts = `","object":"model","created":1700000000,"owned_by":"bench"}`
		sim.Status(http.StatusOK, `{"object":"list","data":[{"id":"`+mockModel+facts+`,{"id":"`+claudeModel+facts+`]}`)(w, r)
	case "POST /v1/chat/completions":
		s, err := m.admit(w, r)
		if err != nil {
			openaisim.ErrorStatus(http.StatusBadRequest, "invalid_request", "mock: "+err.Error())(w, r)
			return
		}
		run := m.run(s.run)
		run.requests.Add(1)
		run.open.Add(1)
		defer run.open.Add(-1)
		(&stream{w: w, gone: r.Context().Done(), released: run.released}).play(s)
	default:
		http.NotFound(w, r)
	}
}

// admit reads the request and checks that it is the conversation the client sent.
func (m *mock) admit(w http.ResponseWriter, r *http.Request) (script, error) {
	buf := m.bodies.Get().(*bytes.Buffer)
	defer m.bodies.Put(buf)
	buf.Reset()
	buf.Grow(int(min(r.ContentLength, maxRequestBytes)) + bytes.MinRead)
	if _, err := buf.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequestBytes)); err != nil {
		return script{}, err
	}
	s, before, after, err := cutMarker(buf.Bytes())
	if err != nil {
		return s, err
	}
	sum, err := m.digest(before, after)
	if err == nil && sum != s.sum {
		err = errors.New("the messages or tools differ from what the client sent")
	}
	return s, err
}

// digest knows a body that it has seen by its hash, which keeps the mock's own
// parsing from competing with the gateway for the processor.
func (m *mock) digest(before, after []byte) (string, error) {
	key := [2]uint64{maphash.Bytes(m.seed, before), maphash.Bytes(m.seed, after)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if sum, seen := m.digests[key]; seen {
		return sum, nil
	}
	var req chatRequest
	if err := decode(bytes.Join([][]byte{before, after}, []byte(markerSlot)), &req); err != nil {
		return "", err
	}
	if req.Model != mockModel || !req.Stream {
		return "", fmt.Errorf("want the model %q and stream true, got %q and %v", mockModel, req.Model, req.Stream)
	}
	m.digests[key] = req.conversation().digest()
	return m.digests[key], nil
}
