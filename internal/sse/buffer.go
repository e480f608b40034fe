package sse

import (
	"bytes"
	"io"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Buffer collects outgoing events until they are worth a write. It holds memory
// only while it holds events, so a waiting stream has none. The zero value is ready.
type Buffer struct{ pending *bytes.Buffer }

const maxSpareBytes = 1 << 20

var spare = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (b *Buffer) open() *bytes.Buffer {
	if b.pending == nil {
		b.pending = spare.Get().(*bytes.Buffer)
	}
	return b.pending
}

// Len returns the number of bytes that wait.
func (b *Buffer) Len() int {
	if b.pending == nil {
		return 0
	}
	return b.pending.Len()
}

// WriteTo empties the buffer into w.
func (b *Buffer) WriteTo(w io.Writer) (int64, error) {
	out := b.open()
	n, err := out.WriteTo(w)
	out.Reset()
	if out.Cap() <= maxSpareBytes {
		spare.Put(out)
	}
	b.pending = nil
	return n, err
}

func (b *Buffer) begin(name string) *bytes.Buffer {
	out := b.open()
	if name != "" {
		out.WriteString("event: ")
		out.WriteString(name)
		out.WriteByte('\n')
	}
	out.WriteString("data: ")
	return out
}

// Event adds an event with data as JSON. An empty name is left out.
func (b *Buffer) Event(name string, data any) {
	out := b.begin(name)
	jsonx.Write(out, data)
	out.WriteString("\n\n")
}

// Joined adds an event whose data is encoded already, in pieces.
func (b *Buffer) Joined(name string, pieces ...[]byte) {
	out := b.begin(name)
	for _, piece := range pieces {
		out.Write(piece)
	}
	out.WriteString("\n\n")
}

// Delta adds an event made of head, text as a JSON string, and tail. Nearly every event
// of a reply is a delta, so the caller encodes head and tail once for each block.
func (b *Buffer) Delta(head, text, tail string) {
	out := b.open()
	out.Grow(len(head) + len(text) + len(tail) + len("\"\"\n\n"))
	event := append(out.AvailableBuffer(), head...)
	event = append(jsonx.AppendString(event, text), tail...)
	out.Write(append(event, "\n\n"...))
}

// Done adds the line that ends a stream in OpenAI's protocols.
func (b *Buffer) Done() { b.begin("").WriteString("[DONE]\n\n") }
