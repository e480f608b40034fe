package service

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// pipeListener hands out in-memory connections, which synctest's clock needs.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestSlowHeadersAndUnusedConnectionsAreClosed(t *testing.T) {
	const head = "GET / HTTP/1.1\r\nHost: a\r\n"
	for name, c := range map[string]struct {
		pieces []string // three seconds apart
		after  time.Duration
	}{
		"silent":    {nil, 10 * time.Second},
		"trickling": {[]string{head, "A: 1\r\n", "B: 2\r\n"}, 10 * time.Second},
		"unused":    {[]string{head + "\r\n"}, 15 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				listener := make(pipeListener)
				s, err := listen(listener, "", http.NotFoundHandler(), slog.New(slog.DiscardHandler))
				if err != nil {
					t.Fatal(err)
				}
				go func() { _ = s.Serve(listener) }()
				defer s.Close()
				near, far := net.Pipe()
				listener <- far
				began := time.Now()
				go func() {
					for _, piece := range c.pieces {
						_, _ = io.WriteString(near, piece)
						time.Sleep(3 * time.Second)
					}
				}()
				if _, err := io.Copy(io.Discard, near); err != nil || time.Since(began) != c.after {
					t.Errorf("closed after %v (%v), want %v", time.Since(began), err, c.after)
				}
			})
		})
	}
}
