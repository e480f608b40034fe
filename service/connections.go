package service

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

const (
	// minConnectionLimit is the limit on open connections, unless limits.max_streams needs more.
	minConnectionLimit = 4096
	// maxUnfinishedBytes limits the headers that all connections together have begun and not finished.
	maxUnfinishedBytes = 4 << 20
)

// connections tracks the open connections, and keeps their number and their unfinished headers within limits.
type connections struct {
	mu sync.Mutex
	// limit is zero for none.
	limit int
	open  map[net.Conn]connection
	// waiting holds each net.Conn that has no request in progress, the longest waiting first.
	waiting list.List
	// unfinished is the sum over open.
	unfinished int
}

type connection struct {
	state http.ConnState
	// place is its element of waiting, or nil.
	place *list.Element
	// unfinished is how many bytes it has sent while waiting.
	unfinished int
}

// allowStreams sets a limit that leaves room beside that many streams. Zero turns it off.
func (c *connections) allowStreams(streams int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = max(minConnectionLimit, 2*streams)
	if streams == 0 {
		c.limit = 0
	}
}

// track is the server's ConnState hook.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	if extra := c.update(conn, state); extra != nil {
		_ = extra.Close() // an error means that it is closed already
	}
}

// update returns the connection to close for the limit, or nil. That is the one which has
// waited longest, so that unused connections cannot keep a new client out.
func (c *connections) update(conn net.Conn, state http.ConnState) (extra net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(conn)
	switch state {
	case http.StateNew, http.StateIdle:
		c.open[conn] = connection{state: state, place: c.waiting.PushBack(conn)}
	case http.StateActive:
		c.open[conn] = connection{state: state}
	}
	if state != http.StateNew || c.limit == 0 || len(c.open) <= c.limit {
		return nil
	}
	extra = c.waiting.Front().Value.(net.Conn)
	c.forget(extra)
	return extra
}

func (c *connections) forget(conn net.Conn) {
	if place := c.open[conn].place; place != nil {
		c.waiting.Remove(place)
	}
	c.unfinished -= c.open[conn].unfinished
	delete(c.open, conn)
}

// countRead returns the connections to close for maxUnfinishedBytes, the longest waiting first.
func (c *connections) countRead(conn net.Conn, bytes int) (extra []net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.open[conn]
	if known.place == nil {
		return nil // a body, or a connection that has been closed
	}
	known.unfinished += bytes
	c.open[conn] = known
	c.unfinished += bytes
	for place := c.waiting.Front(); c.unfinished > maxUnfinishedBytes; {
		oldest := place.Value.(net.Conn)
		place = place.Next()
		if c.open[oldest].unfinished > 0 {
			c.forget(oldest)
			extra = append(extra, oldest)
		}
	}
	return extra
}

// unused returns the connections that have not sent their first request yet.
func (c *connections) unused() []net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	var unused []net.Conn
	for conn, known := range c.open {
		if known.state == http.StateNew {
			unused = append(unused, conn)
		}
	}
	return unused
}

// countingListener accepts connections that report what they read.
type countingListener struct {
	net.Listener
	conns *connections
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &countingConn{Conn: conn, conns: l.conns}, nil
}

type countingConn struct {
	net.Conn
	conns *connections
}

func (c *countingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	for _, extra := range c.conns.countRead(c, n) {
		_ = extra.Close() // an error means that it is closed already
	}
	return n, err
}

// CloseWrite is how net/http gets a refusal to a client that is still sending.
func (c *countingConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
