package sse

import (
	"bytes"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Buffer collects outgoing events until they are worth a write.
type Buffer struct{ bytes.Buffer }

// Event adds an event with data as JSON. An empty name is left out.
func (b *Buffer) Event(name string, data any) {
	if name != "" {
		b.WriteString("event: ")
		b.WriteString(name)
		b.WriteByte('\n')
	}
	b.WriteString("data: ")
	jsonx.Write(&b.Buffer, data)
	b.WriteString("\n\n")
}

// Delta adds text as a JSON string between two ready-made halves of an event.
// Nearly every event of a reply is such a delta, and this spares it the encoder.
func (b *Buffer) Delta(head, text, tail string) {
	event := append(b.AvailableBuffer(), head...)
	event = append(jsonx.AppendString(event, text), tail...)
	b.Write(append(event, "\n\n"...))
}

// Done adds the line that ends a stream in OpenAI's protocols.
func (b *Buffer) Done() { b.WriteString("data: [DONE]\n\n") }
