package jsonx

import (
	"bytes"
	"errors"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// longText is the length from which a string is worth quoting with AppendString.
const longText = 96

// outline is the encoding of a value with a 0 in the place of each long string.
type outline struct {
	bytes.Buffer
	gaps    []gap
	options json.Options
}

type gap struct {
	at   int
	text string
}

var outlines = sync.Pool{New: func() any {
	o := &outline{}
	o.options = json.JoinOptions(tolerant, json.WithMarshalers(json.MarshalToFunc(o.leaveGap)))
	return o
}}

func (o *outline) leaveGap(enc *jsontext.Encoder, text *string) error {
	if len(*text) < longText {
		return errors.ErrUnsupported // the library then encodes it as usual
	}
	if within, tokens := enc.StackIndex(enc.StackDepth()); within == '{' && tokens%2 == 0 {
		return errors.ErrUnsupported // a name
	}
	err := enc.WriteValue(Value("0"))
	o.gaps = append(o.gaps, gap{int(enc.OutputOffset()) - 1, *text})
	return err
}

// Body is Marshal for a value that is mostly text, such as a conversation. It gives
// the same bytes in half the time, and copies the text once.
func Body(v any) []byte {
	o := outlines.Get().(*outline)
	mustEncode(v, json.MarshalWrite(&o.Buffer, v, o.options))
	size := o.Len() + roomFor(pieceBytes)
	for _, g := range o.gaps {
		size += len(g.text) + len(g.text)/6 // room for escapes
	}
	body := make([]byte, 0, size)
	from := 0
	for _, g := range o.gaps {
		body = append(body, o.Bytes()[from:g.at]...)
		body = AppendString(body, g.text)
		from = g.at + len("0")
	}
	body = append(body, o.Bytes()[from:]...)

	o.Reset()
	clear(o.gaps)
	o.gaps = o.gaps[:0]
	outlines.Put(o)
	return body
}
