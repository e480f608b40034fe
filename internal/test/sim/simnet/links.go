package simnet

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Failure is a way in which a connection dies without telling its client.
type Failure int32

const (
	alive Failure = iota
	// Silent loses every byte, in both directions.
	Silent
	// Reset is silent until the client sends something, and then resets the connection,
	// as a router does that has forgotten it.
	Reset
)

// Links are a server's connections, which a test can break. The zero value is ready.
type Links struct {
	mu     sync.Mutex
	open   map[*link]bool
	opened int
}

// Listen makes each connection of a listener one of the links.
func (l *Links) Listen(listener net.Listener) net.Listener {
	return linkListener{Listener: listener, links: l}
}

// Add makes the server's end of a connection one of the links.
func (l *Links) Add(conn net.Conn) net.Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[*link]bool{}
	}
	added := &link{Conn: conn, links: l}
	l.open[added] = true
	l.opened++
	return added
}

// Opened counts the connections that there have been.
func (l *Links) Opened() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.opened
}

// Alive counts the connections that are open and not broken.
func (l *Links) Alive() (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.open {
		if conn.state() == alive {
			count++
		}
	}
	return count
}

// Break kills the connections that are alive, and counts them. New ones will work.
func (l *Links) Break(failure Failure) (broken int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.open {
		if conn.failure.CompareAndSwap(int32(alive), int32(failure)) {
			broken++
		}
	}
	return broken
}

// Sever closes every connection, and the client sees that at once.
func (l *Links) Sever() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.open {
		conn.Conn.Close()
	}
	clear(l.open)
}

type linkListener struct {
	net.Listener
	links *Links
}

func (l linkListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.links.Add(conn), nil
}

type link struct {
	net.Conn
	links   *Links
	failure atomic.Int32
}

func (c *link) state() Failure { return Failure(c.failure.Load()) }

func (c *link) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		switch {
		case c.state() == alive:
			return n, err
		case err != nil:
			return 0, err
		case c.state() == Reset:
			if tcp, ok := c.Conn.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0) // if this fails, the client sees a plain close
			}
			c.Conn.Close()
		}
	}
}

func (c *link) Write(p []byte) (int, error) {
	if c.state() != alive {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// Close leaves a dead connection open until the client gives up, since a close would be lost too.
func (c *link) Close() error {
	if c.state() == alive {
		return c.release()
	}
	go func() {
		_ = c.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c)
		_ = c.release()
	}()
	return nil
}

func (c *link) release() error {
	c.links.mu.Lock()
	delete(c.links.open, c)
	c.links.mu.Unlock()
	return c.Conn.Close()
}
