package providertest

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
)

// upstream serves the author's fake, and puts the suite's own replies in its place.
type upstream struct {
	server    *httptest.Server
	transport http.Transport
	close     func()
	requests  atomic.Int64

	turnPath string
	// turn answers the requests for a model turn, and other the rest.
	turn, other atomic.Pointer[http.HandlerFunc]
}

// newUpstream has an address, and answers once it is started.
func newUpstream() *upstream {
	u := &upstream{}
	ctx, cancel := context.WithCancel(context.Background())
	u.server = httptest.NewUnstartedServer(u)
	u.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	u.close = sync.OnceFunc(func() {
		cancel()
		u.server.CloseClientConnections()
		u.server.Close()
		u.transport.CloseIdleConnections()
	})
	return u
}

func (u *upstream) start(fake http.Handler, turnPath string) {
	u.turnPath = turnPath
	u.answerAll(fake.ServeHTTP)
	u.server.Start()
}

func (u *upstream) url() string { return "http://" + u.server.Listener.Addr().String() }

// client follows no redirect, like the gateway's.
func (u *upstream) client() *http.Client {
	return &http.Client{Transport: u, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// RoundTrip delivers to the fake, which finds the intended host in Request.Host.
func (u *upstream) RoundTrip(req *http.Request) (*http.Response, error) {
	local := req.Clone(req.Context())
	local.URL.Scheme, local.URL.Host = "http", u.server.Listener.Addr().String()
	return u.transport.RoundTrip(local)
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.requests.Add(1)
	// The server notices a hang-up only once the body has been read.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	reply := u.other.Load()
	if strings.HasSuffix(r.URL.Path, u.turnPath) {
		reply = u.turn.Load()
	}
	(*reply)(w, r)
}

func (u *upstream) answerTurns(reply http.HandlerFunc) { u.turn.Store(&reply) }

func (u *upstream) answerAll(reply http.HandlerFunc) {
	u.turn.Store(&reply)
	u.other.Store(&reply)
}

// flushed sends what reply writes at once, which also keeps the server from giving it a length.
func flushed(reply http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply(w, r)
		_ = http.NewResponseController(w).Flush() // fails only when the provider has hung up
	}
}

// severed breaks the connection after reply.
func severed(reply http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply(w, r)
		panic(http.ErrAbortHandler)
	}
}

func silence(http.ResponseWriter, *http.Request) {}

// hang is a reply that stays open until the provider hangs up.
type hang struct {
	reply          http.HandlerFunc
	reached, ended chan struct{}
}

func hangAfter(begin http.HandlerFunc) *hang {
	h := &hang{reached: make(chan struct{}), ended: make(chan struct{})}
	reach, end := sync.OnceFunc(func() { close(h.reached) }), sync.OnceFunc(func() { close(h.ended) })
	h.reply = func(w http.ResponseWriter, r *http.Request) {
		begin(w, r)
		reach()
		<-r.Context().Done()
		end()
	}
	return h
}
