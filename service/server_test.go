package service

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/draining"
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
				go func() { _ = s.Serve(s.listener) }()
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

func TestAtTheConnectionLimitTheLongestWaitingOneIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := make(pipeListener)
		hold := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		s, err := listen(listener, "", hold, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		s.conns.limit = 3
		go func() { _ = s.Serve(s.listener) }()
		defer s.Close()

		var closed []string
		var mu sync.Mutex
		connect := func(name, text string) {
			near, far := net.Pipe()
			listener <- far
			go func() {
				_, _ = io.WriteString(near, text)
				_, _ = io.Copy(io.Discard, near)
				mu.Lock()
				defer mu.Unlock()
				closed = append(closed, name)
			}()
			synctest.Wait()
		}
		const head = "GET / HTTP/1.1\r\nHost: a\r\n"
		connect("busy", head+"\r\n")
		connect("older", head)
		connect("newer", head)
		connect("second busy", head+"\r\n")
		connect("third busy", head+"\r\n")
		connect("one too many", head+"\r\n")
		mu.Lock()
		defer mu.Unlock()
		if want := []string{"older", "newer", "one too many"}; !slices.Equal(closed, want) {
			t.Errorf("closed %q, want %q", closed, want)
		}
	})
}

func TestUnfinishedHeadersShareOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := make(pipeListener)
		s, err := listen(listener, "", http.NotFoundHandler(), slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		go func() { _ = s.Serve(s.listener) }()
		defer s.Close()

		const size = 16 << 10
		const fit = maxUnfinishedBytes / size
		head := ("GET / HTTP/1.1\r\nHost: a\r\nA: " + strings.Repeat("a", size))[:size]
		var clients []net.Conn
		for range fit + 10 {
			near, far := net.Pipe()
			listener <- far
			_, _ = io.WriteString(near, head)
			synctest.Wait()
			clients = append(clients, near)
		}
		for i, client := range clients {
			_, _ = io.WriteString(client, "\r\n\r\n")
			status, _ := bufio.NewReader(client).ReadString('\n')
			_ = client.Close()
			// The end of the first that is still open is over the limit too.
			if answered := strings.Contains(status, "404"); answered != (i > 10) {
				t.Errorf("connection %d got %q", i, status)
			}
		}
	})
}

func TestTheDrainWaitsForAConnectionThatWasTakenOver(t *testing.T) {
	for lasts, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, 2 * time.Hour: time.Hour + errorWriteTime} {
		synctest.Test(t, func(t *testing.T) {
			listener := make(pipeListener)
			takeOver := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				conn, _, err := http.NewResponseController(w).Hijack()
				if err != nil {
					t.Error(err)
					return
				}
				defer conn.Close()
				<-draining.Begun(r.Context())
				time.Sleep(lasts)
			})
			s, err := listen(&closedOnce{Listener: listener}, "", takeOver, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			go func() { _ = s.Serve(s.listener) }()
			near, far := net.Pipe()
			listener <- far
			_, _ = io.WriteString(near, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
			synctest.Wait()

			began := time.Now()
			grace, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			s.drain(grace)
			if took := time.Since(began); took != want {
				t.Errorf("the drain took %v, want %v", took, want)
			}
			time.Sleep(lasts)
		})
	}
}

// closedOnce can be closed again, as a real listener can.
type closedOnce struct {
	net.Listener
	once sync.Once
}

func (l *closedOnce) Close() (err error) {
	l.once.Do(func() { err = l.Listener.Close() })
	return err
}
