package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/draining"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/service/internal/activation"
)

const (
	headerTimeout = 10 * time.Second
	// maxHeaderBytes is twice what Node allows. Parsed headers can take twelve times their size.
	maxHeaderBytes = 32 << 10
	// idleTimeout is longer than clients keep an unused connection, so that none is closed under a request.
	idleTimeout = 15 * time.Minute
	// errorWriteTime is how long requests get to send their error once the grace period has ended.
	errorWriteTime = 2 * time.Second
)

// server is the HTTP side of the process.
type server struct {
	*http.Server
	listener  net.Listener
	activated bool
	abort     context.CancelCauseFunc
	conns     connections
	// drainBegun is closed to make each WebSocket close as soon as it is idle.
	drainBegun chan struct{}
	// handlers counts the running handlers, since Shutdown does not wait for those of WebSockets.
	handlers sync.WaitGroup
}

// inheritedListener returns the socket that the service manager holds for us, or nil.
func inheritedListener() (net.Listener, error) {
	listeners, err := activation.Listeners()
	if err != nil || len(listeners) == 0 {
		return nil, err
	}
	addr, isTCP := listeners[0].Addr().(*net.TCPAddr)
	if len(listeners) > 1 || !isTCP || !addr.IP.IsLoopback() {
		return nil, &providers.Error{
			Code: "listen_failed", Message: fmt.Sprintf("the service manager must pass one TCP socket on loopback, and passed %d, the first on %s", len(listeners), listeners[0].Addr()),
			Hint: "run: x-adapter install-service",
		}
	}
	return listeners[0], nil
}

func listen(inherited net.Listener, address string, handler http.Handler, log *slog.Logger) (*server, error) {
	s := &server{listener: inherited, activated: inherited != nil}
	s.conns = connections{limit: minConnectionLimit, open: map[net.Conn]connection{}}
	if !s.activated {
		var err error
		if s.listener, err = net.Listen("tcp", address); err != nil {
			if cause, ok := errors.AsType[*net.OpError](err); ok {
				err = cause.Err
			}
			return nil, &providers.Error{
				Code: "listen_failed", Message: fmt.Sprintf("cannot listen on %s (%v)", address, err),
				Hint: "stop the program that holds the port, or set another with --port or server.port",
			}
		}
	}
	s.listener = countingListener{Listener: s.listener, conns: &s.conns}
	requests, abort := context.WithCancelCause(context.Background())
	s.abort = abort
	s.drainBegun = make(chan struct{})
	requests = draining.With(requests, s.drainBegun)
	s.Server = &http.Server{
		Handler:           s.counting(handler),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    maxHeaderBytes,
		ConnState:         s.conns.track,
	}
	return s, nil
}

// useRecorder lets the requests find the recorder. It must come before Serve.
func (s *server) useRecorder(recorder *capture.Recorder) {
	requests := capture.With(s.BaseContext(s.listener), recorder)
	s.BaseContext = func(net.Listener) context.Context { return requests }
}

func (s *server) counting(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.handlers.Add(1)
		defer s.handlers.Done()
		handler.ServeHTTP(w, r)
	})
}

func (s *server) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

func (s *server) url() string { return "http://" + s.address().String() }

// drain lets running requests go on until grace ends, and then gives each its
// protocol's error. New connections wait in the service manager's socket, if there is one.
func (s *server) drain(grace context.Context) {
	_ = s.listener.Close() // an error means that it is closed already
	close(s.drainBegun)
	s.waitForNewConnections()

	limit, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	stop := context.AfterFunc(grace, func() {
		s.abort(shuttingDown())
		time.AfterFunc(errorWriteTime, giveUp)
	})
	defer stop()
	_ = s.Shutdown(limit) // Close ends what this could not
	if limit.Err() == nil {
		s.waitForSockets(limit)
	}
	_ = s.Close()
	s.abort(shuttingDown())
}

// waitForSockets must follow a Shutdown that has ended every HTTP request, so that no handler can start.
func (s *server) waitForSockets(limit context.Context) {
	done := make(chan struct{})
	go func() {
		s.handlers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-limit.Done():
	}
}

// waitForNewConnections gives a client that has just connected a moment to send its request,
// since Shutdown would close its connection without a reply.
func (s *server) waitForNewConnections() {
	for range 25 {
		time.Sleep(10 * time.Millisecond)
		if len(s.conns.unused()) == 0 {
			return
		}
	}
	for _, conn := range s.conns.unused() {
		_ = conn.Close() // Shutdown would wait 5 s for each
	}
}
