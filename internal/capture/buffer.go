package capture

import (
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/internal/redact"
)

const (
	// The starts of bodies are kept up to maxBodyBytes each, and maxExchangeBytes together.
	maxBodyBytes     = 2 << 20
	maxExchangeBytes = 8 << 20
	// tailBytes of each body are kept in any case: the newest message and a late error are at the end.
	tailBytes = 64 << 10
	// maxUnpackedBytes bounds the work on a compressed body.
	maxUnpackedBytes = 64 << 20
)

// buffer keeps the start and the end of a body.
type buffer struct {
	head, tail []byte
	size       int64
}

// write takes what it adds to the head from room.
func (b *buffer) write(p []byte, room *int) {
	b.size += int64(len(p))
	if len(b.tail) == 0 {
		n := max(0, min(len(p), maxBodyBytes-len(b.head), *room))
		b.head = append(b.head, p[:n]...)
		*room -= n
		p = p[n:]
	}
	b.tail = append(b.tail, lastBytes(p)...)
	if len(b.tail) > 2*tailBytes {
		b.tail = append(b.tail[:0], lastBytes(b.tail)...)
	}
}

func lastBytes(p []byte) []byte { return p[max(0, len(p)-tailBytes):] }

// writerFunc makes a function that cannot fail an io.Writer.
type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// unpack makes a compressed body readable, since no secret could be found in it. What it cannot read, it leaves out.
func (b *buffer) unpack(encoding string, room *int) {
	packed := b.excerpt().head
	if plain, err := gzip.NewReader(strings.NewReader(packed)); err == nil {
		*b = buffer{}
		_, _ = io.CopyN(writerFunc(func(p []byte) { b.write(p, room) }), plain, maxUnpackedBytes) // a stream may have been cut
	} else if !utf8.ValidString(packed) && encoding != "" && encoding != "identity" {
		*b = buffer{size: b.size}
	}
}

// excerpt is the text of a body: all of it in head, or else its two ends.
type excerpt struct {
	head, tail string
	omitted    int64
}

func (b *buffer) excerpt() excerpt {
	e := excerpt{head: string(b.head), tail: string(lastBytes(b.tail))}
	e.omitted = b.size - int64(len(e.head)+len(e.tail))
	if e.omitted == 0 {
		return excerpt{head: e.head + e.tail}
	}
	return e
}

// cleaned returns the body without secrets.
func (b *buffer) cleaned(remover *redact.Remover) Body {
	clean := func(text string) string {
		return remover.Remove(strings.ReplaceAll(text, "\x00", "")) // UTF-16 has a zero beside each letter of a key
	}
	e := b.excerpt()
	head := clean(e.head)
	if e.omitted == 0 {
		return Body{Text: head, Bytes: b.size}
	}
	// A cut may have left a piece of a secret that is too short to be found.
	const margin = redact.PieceBytes
	head = head[:max(0, len(head)-margin)]
	tail := clean(e.tail)
	tail = tail[min(len(tail), margin):]
	omitted := min(e.omitted+2*margin, b.size)
	return Body{Text: fmt.Sprintf("%s\n[%d bytes were not captured]\n%s", head, omitted, tail), Bytes: b.size, OmittedBytes: omitted}
}
