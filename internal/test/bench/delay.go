package main

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// A slowLink passes TCP connections on to a loopback address, as a network with this round-trip time would.
type slowLink struct {
	listener  net.Listener
	target    string
	roundTrip time.Duration
	cancel    context.CancelFunc
	serving   sync.WaitGroup
}

func startSlowLink(ctx context.Context, target string, roundTrip time.Duration) (*slowLink, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	l := &slowLink{listener: listener, target: target, roundTrip: roundTrip, cancel: cancel}
	l.serving.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.serving.Go(func() { l.carry(ctx, near) })
		}
	})
	return l, nil
}

func (l *slowLink) url() string { return "http://" + l.listener.Addr().String() }

func (l *slowLink) close() {
	l.cancel()
	l.listener.Close()
	l.serving.Wait()
}

func (l *slowLink) carry(ctx context.Context, near net.Conn) {
	defer near.Close()
	if !pause(ctx, l.roundTrip) { // TCP's own handshake
		return
	}
	far, err := net.Dial("tcp", l.target)
	if err != nil {
		return
	}
	stop := context.AfterFunc(ctx, func() { far.Close() })
	defer stop()
	var directions sync.WaitGroup
	directions.Go(func() { l.forward(far, near) })
	directions.Go(func() { l.forward(near, far) })
	directions.Wait()
}

// forward delays each piece by half a round trip from its own arrival, so that the delays do not add up.
func (l *slowLink) forward(to, from net.Conn) {
	type piece struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan piece, 1024)
	go func() {
		defer close(inFlight)
		buf := make([]byte, 32<<10)
		for {
			n, err := from.Read(buf)
			inFlight <- piece{data: bytes.Clone(buf[:n]), due: time.Now().Add(l.roundTrip / 2)}
			if err != nil {
				return
			}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction sees a broken connection, and ends this one
	}
	to.Close()
}
