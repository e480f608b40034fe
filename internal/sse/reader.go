// Package sse reads and writes server-sent events.
package sse

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
)

// ErrTooLarge reports an event that is longer than the reader's limit.
var ErrTooLarge = errors.New("server-sent event is too large")

// Event is one event with a name or data. Its bytes are valid until the next is read.
type Event struct {
	Name, ID, Data []byte
	// More says that the next event has already arrived, so asking for it will not block.
	More bool
	// Aside marks what is no event by the standard: a comment, which has no Data, or JSON without a field name.
	Aside bool
}

const (
	// A waiting stream holds a small buffer; one that fills it gets a larger one.
	firstBuffer = 2 << 10
	busyBuffer  = 64 << 10
)

// Events reads the events of r, each of at most limit bytes. Comments and events
// with neither name nor data are skipped. At the end of r, an event that lacks only its blank
// line is still delivered, and the sequence ends without an error.
func Events(r io.Reader, limit int) iter.Seq2[Event, error] { return events(r, limit, false) }

// EventsAndAsides is Events with the asides too.
func EventsAndAsides(r io.Reader, limit int) iter.Seq2[Event, error] { return events(r, limit, true) }

func events(r io.Reader, limit int, asides bool) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		in := reader{source: r, limit: limit, asides: asides, buffer: make([]byte, 0, firstBuffer)}
		for {
			events, err := in.read()
			for i, event := range events {
				event.More = i < len(events)-1
				if !yield(event, nil) {
					return
				}
			}
			if err != nil {
				if err != io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not an end
					yield(Event{}, err)
				}
				return
			}
		}
	}
}

type reader struct {
	source io.Reader
	limit  int
	asides bool

	buffer   []byte // line ends are all LF
	consumed int    // bytes of buffer that the last batch of events points into
	filled   bool   // the last read used all the room it had
	afterCR  bool
	started  bool
	events   []Event
}

// read reads once, and returns the events that this completed.
func (r *reader) read() ([]Event, error) {
	r.makeRoom()
	held := len(r.buffer)
	n, err := r.source.Read(r.buffer[held:cap(r.buffer)])
	r.filled = held+n == cap(r.buffer)
	r.buffer = r.buffer[:held+r.unifyLineEnds(r.buffer[held:held+n])]

	r.events = r.events[:0]
	for from := max(held-1, 0); ; from = r.consumed {
		end := bytes.Index(r.buffer[from:], []byte("\n\n"))
		if end < 0 {
			break
		}
		if from+end-r.consumed > r.limit {
			return r.events, ErrTooLarge
		}
		r.parse(r.buffer[r.consumed : from+end])
		r.consumed = from + end + 2
	}
	if r.asides {
		r.takeComments(held)
	}
	rest := r.buffer[r.consumed:]
	if len(rest) > r.limit+1 {
		return r.events, ErrTooLarge
	}
	if err == io.EOF {
		r.parse(rest)
	}
	return r.events, err
}

// takeComments reports the comments that no blank line has followed yet. The bytes from fresh on are new.
func (r *reader) takeComments(fresh int) {
	for {
		rest := bytes.TrimLeft(r.buffer[r.consumed:], "\n")
		if len(rest) == 0 || rest[0] != ':' {
			return
		}
		from := max(len(r.buffer)-len(rest), fresh)
		end := bytes.IndexByte(r.buffer[from:], '\n')
		if end < 0 {
			return
		}
		r.consumed = from + end + 1
		r.events = append(r.events, Event{Aside: true})
	}
}

func (r *reader) makeRoom() {
	if r.consumed > 0 {
		r.buffer = r.buffer[:copy(r.buffer, r.buffer[r.consumed:])]
		r.consumed = 0
	}
	size := cap(r.buffer)
	busy := r.filled && size < busyBuffer
	if len(r.buffer) == size || busy {
		r.buffer = slices.Grow(r.buffer, 2*size-len(r.buffer))
	}
}

// unifyLineEnds turns CRLF and CR into LF, in place, and returns the new length.
func (r *reader) unifyLineEnds(fresh []byte) int {
	if !r.afterCR && bytes.IndexByte(fresh, '\r') < 0 {
		return len(fresh)
	}
	kept := fresh[:0]
	for _, c := range fresh {
		switch {
		case c == '\r':
			kept = append(kept, '\n')
		case c != '\n' || !r.afterCR:
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept)
}

func (r *reader) parse(block []byte) {
	if !r.started {
		block = bytes.TrimPrefix(block, []byte("\uFEFF"))
		r.started = true
	}
	var event Event
	hasData := false // a line without a colon has a nil value, and still counts
	var bare []byte  // the lines from one that opens JSON on, except those of known fields
	hasComment := false
	for len(block) > 0 {
		var line []byte
		line, block, _ = bytes.Cut(block, []byte("\n"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = slices.Clip(bytes.TrimPrefix(value, []byte(" ")))
		switch string(field) {
		case "event":
			event.Name = value
		case "id":
			event.ID = value
		case "error": // not standard, but some servers report a failure this way, and it must not be ignored
			event.Name = field
			event.Data = value
			hasData = true
		case "data":
			if hasData {
				value = append(append(event.Data, '\n'), value...)
			}
			event.Data = value
			hasData = true
		case "":
			hasComment = hasComment || len(line) > 0
		default:
			if r.asides && (bare != nil || line[0] == '{' || line[0] == '[') {
				bare = append(bare, line...)
			}
		}
	}
	isEvent := len(event.Data) > 0 || len(event.Name) > 0
	if bare != nil {
		r.events = append(r.events, Event{Aside: true, Data: bare}) // first, since a [DONE] may follow it
	}
	if isEvent {
		r.events = append(r.events, event)
	} else if hasComment && r.asides {
		r.events = append(r.events, Event{Aside: true})
	}
}
