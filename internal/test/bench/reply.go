package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const maxReplyBytes = 64 << 20

// A reply is recorded first and verified afterwards, so that the client's own
// parsing stays out of the timings.
type reply struct {
	body  io.ReadCloser
	raw   []byte
	reads []read
}

// A read says that raw[:end] had arrived by the given time.
type read struct {
	end int
	at  time.Time
}

func (r *reply) more() error {
	if len(r.raw) > maxReplyBytes {
		return errors.New("reply exceeds 64 MiB")
	}
	if cap(r.raw)-len(r.raw) < 1024 {
		r.raw = slices.Grow(r.raw, max(8192, len(r.raw)))
	}
	n, err := r.body.Read(r.raw[len(r.raw):cap(r.raw)])
	r.raw = r.raw[:len(r.raw)+n]
	r.reads = append(r.reads, read{len(r.raw), time.Now()})
	return err
}

func (r *reply) readFirstDelta() error {
	for {
		err := r.more()
		if bytes.Contains(r.raw, []byte(firstDelta)) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("before the first delta: %w", err)
		}
	}
}

func (r *reply) readAll() error {
	for {
		if err := r.more(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// events yields the data of each whole SSE event, and when its end arrived.
func (r *reply) events(yield func([]byte, time.Time) bool) {
	var data []byte
	offset, reads := 0, r.reads
	for line := range bytes.Lines(r.raw) {
		offset += len(line)
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, value...)
		}
		if len(data) == 0 || string(line) != "\n" && string(line) != "\r\n" {
			continue
		}
		for reads[0].end < offset {
			reads = reads[1:]
		}
		if !yield(bytes.TrimSpace(data), reads[0].at) {
			return
		}
		data = data[:0]
	}
}

// assemble joins a stream's events, and checks that it ends as its protocol requires.
func (r *reply) assemble(p protocol) (answer, error) {
	var (
		a         answer
		text      strings.Builder
		arguments [][]byte
		last      event
	)
	for data, at := range r.events {
		e, err := p.event(data)
		switch {
		case err != nil:
			return a, err
		case e == event{}:
			continue
		case last.terminal:
			return a, errors.New("an event follows the terminal event")
		case e.call.name != "":
			a.calls, arguments = append(a.calls, e.call), append(arguments, []byte(e.call.args))
		case e.call.args != "" && len(a.calls) == 0:
			return a, errors.New("arguments come before their call")
		case e.call.args != "":
			arguments[len(arguments)-1] = append(arguments[len(arguments)-1], e.call.args...)
		}
		if e.call.args != "" {
			a.fragments++
		}
		if e.text != "" {
			text.WriteString(e.text)
			a.deltas = append(a.deltas, delta{e.text, at})
		}
		a.stop, last = cmp.Or(e.stop, a.stop), e
	}
	a.text = text.String()
	for i := range a.calls {
		a.calls[i].args = string(arguments[i])
	}
	if !last.terminal {
		return a, errors.New("bad ending: no terminal event")
	}
	if last.whole != nil {
		if a.id = last.whole.id; last.whole.text != a.text || !slices.Equal(last.whole.calls, a.calls) {
			return a, errors.New("the terminal event differs from the deltas")
		}
	}
	return a, nil
}
