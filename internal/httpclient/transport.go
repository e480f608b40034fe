package httpclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/providers"
)

// transport keeps a pool of connections, and replaces the whole pool at a sign that
// they are dead. They die together, and HTTP/1.1 cannot test one without using it.
// It never sends a request again.
type transport struct {
	// template is cloned for each pool.
	template *http.Transport

	mu      sync.Mutex
	pool    *http.Transport
	machine machineWatch
}

func newTransport(template *http.Transport) *transport {
	return &transport{template: template, pool: template.Clone(), machine: newMachineWatch()}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return capture.RoundTrip(req, t.send)
}

func (t *transport) send(req *http.Request) (*http.Response, error) {
	pool := t.choosePool()
	var reused atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) { reused.Store(conn.Reused) }}
	resp, err := pool.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err != nil {
		// A hang-up counts too: it is how a client ends its wait on a silent connection.
		if reused.Load() {
			t.retire(pool)
		}
		return nil, err
	}
	resp.Body = &watchedBody{ReadCloser: resp.Body, ctx: req.Context(), transport: t, pool: pool}
	return resp, nil
}

// CloseIdleConnections is what the method of http.Client calls.
func (t *transport) CloseIdleConnections() { t.currentPool().CloseIdleConnections() }

func (t *transport) currentPool() *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pool
}

// choosePool returns a new pool if the machine has slept or changed its network.
func (t *transport) choosePool() *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if changed := t.machine.poll(); changed {
		t.replacePool()
	}
	return t.pool
}

// retire keeps new requests off a pool. Those that are using it go on.
func (t *transport) retire(pool *http.Transport) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pool == pool {
		t.replacePool()
	}
}

func (t *transport) replacePool() {
	go t.pool.CloseIdleConnections() // closing a dead TLS connection can block for seconds
	t.pool = t.template.Clone()
}

// watchedBody retires its pool if the reply breaks off.
type watchedBody struct {
	io.ReadCloser
	ctx       context.Context
	transport *transport
	pool      *http.Transport
	closed    atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !b.abandoned() {
		b.transport.retire(b.pool)
	}
	return n, err
}

// abandoned reports whether the caller left the reply for a reason other than a timeout.
func (b *watchedBody) abandoned() bool {
	cause := context.Cause(b.ctx)
	if cause == nil {
		return b.closed.Load()
	}
	if failure, ok := errors.AsType[*providers.Error](cause); ok {
		return failure.Kind != providers.KindTimeout
	}
	return !errors.Is(cause, context.DeadlineExceeded)
}

func (b *watchedBody) Close() error {
	b.closed.Store(true)
	err := b.ReadCloser.Close()
	if b.transport.currentPool() != b.pool {
		go b.pool.CloseIdleConnections() // this reply may have been the last on its connection
	}
	return err
}
