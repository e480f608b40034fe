// Package logqueue stands between the gateway and a log output that can stall,
// such as a paused terminal, an unread pipe or a network disk.
package logqueue

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"
)

const (
	// capacity is enough for every stream to end at once.
	capacity = 4096
	// flushTime is how long Close waits for the output.
	flushTime = time.Second
)

// Queue writes lines in order, on its own goroutine. While it is full, it drops new ones.
type Queue struct {
	patience time.Duration
	onDrop   func()

	lines   chan line
	closing chan struct{}
	ended   chan struct{}
	// stalled is set from when a caller gives up waiting until the queue is empty again.
	stalled atomic.Bool
}

type line struct {
	write   func()
	written chan struct{}
}

// New starts a queue. A caller waits for up to patience for its line, so that a
// working output has the line before the caller goes on. Nobody waits for a stalled one.
func New(patience time.Duration, onDrop func()) *Queue {
	q := &Queue{
		patience: patience, onDrop: onDrop,
		lines: make(chan line, capacity), closing: make(chan struct{}), ended: make(chan struct{}),
	}
	go q.run()
	return q
}

func (q *Queue) run() {
	defer close(q.ended)
	for {
		select {
		case next := <-q.lines:
			next.write()
			if len(q.lines) == 0 {
				q.stalled.Store(false)
			}
			close(next.written)
		case <-q.closing:
			if len(q.lines) == 0 {
				return
			}
		}
	}
}

// Add queues the writing of one line.
func (q *Queue) Add(write func()) {
	next := line{write: write, written: make(chan struct{})}
	select {
	case q.lines <- next:
	default:
		q.onDrop()
		return
	}
	if q.patience == 0 || q.stalled.Load() {
		return
	}
	select {
	case <-next.written:
	case <-time.After(q.patience):
		q.stalled.Store(true)
	}
}

// Close writes what is queued, and reports whether the output took it in time.
func (q *Queue) Close() (flushed bool) {
	close(q.closing)
	select {
	case <-q.ended:
		return true
	case <-time.After(flushTime):
		return false
	}
}

// Writer returns a writer of whole lines to output. A line that output refuses counts as dropped.
func (q *Queue) Writer(output io.Writer) io.Writer { return writer{queue: q, output: output} }

type writer struct {
	queue  *Queue
	output io.Writer
}

func (w writer) Write(text []byte) (int, error) {
	kept := bytes.Clone(text)
	w.queue.Add(func() {
		if _, err := w.output.Write(kept); err != nil {
			w.queue.onDrop()
		}
	})
	return len(text), nil
}
