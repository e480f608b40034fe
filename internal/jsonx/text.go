package jsonx

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Nearly all of a request is text, which is unquoted once and quoted once. Source
// code has an escape every dozen bytes, and the library's loops branch at each.
// These are quicker on valid text, and leave the rest to the library.

// spellings holds each byte as it is written in a JSON string, with the length in the top byte.
var spellings = func() (table [256]uint64) {
	for c := range table {
		spelling := []byte{byte(c)}
		if c < utf8.RuneSelf {
			quoted, _ := jsontext.AppendQuote(nil, spelling) // ASCII is valid
			spelling = quoted[1 : len(quoted)-1]
		}
		word := [8]byte{7: byte(len(spelling))}
		copy(word[:], spelling)
		table[c] = binary.LittleEndian.Uint64(word[:])
	}
	return table
}()

var meaningOf = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// AppendString appends text to dst as a JSON string. It may overwrite all of the spare capacity of dst.
func AppendString(dst []byte, text string) []byte {
	if !utf8.ValidString(text) {
		dst, _ = jsontext.AppendQuote(dst, text) // the only error is the invalid UTF-8, which it has replaced
		return dst
	}
	dst = append(dst, '"')
	for text != "" {
		piece := text[:min(len(text), pieceBytes)]
		text = text[len(piece):]
		dst = slices.Grow(dst, roomFor(len(piece)))
		n := len(dst)
		room := dst[:cap(dst)]
		for _, c := range []byte(piece) {
			spelling := spellings[c]
			binary.LittleEndian.PutUint64(room[n:n+8], spelling)
			n += int(spelling >> 56)
		}
		dst = room[:n]
	}
	return append(dst, '"')
}

// pieceBytes is how much text AppendString makes room for at a time.
const pieceBytes = 160

// roomFor allows for the longest spelling of each byte, and for the whole word that the last one writes.
func roomFor(length int) int { return length*len(`\u0000`) + 8 }

// scratch lets Text allocate a string of the exact size.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Text returns the content of a JSON string, the digits of a number, and ""
// for anything else. Upstreams write codes and IDs in either form.
func Text(v Value) string {
	switch v.Kind() {
	case '"':
		return textOf(v, utf8.Valid(v))
	case '0':
		return string(v)
	default:
		return ""
	}
}

// ReadText returns the content of the string that comes next.
func ReadText(dec *jsontext.Decoder) (string, error) {
	quoted, err := dec.ReadValue()
	if err != nil {
		return "", err
	}
	unchecked, _ := json.GetOption(dec.Options(), jsontext.AllowInvalidUTF8)
	return textOf(quoted, !unchecked || utf8.Valid(quoted)), nil
}

func textOf(quoted []byte, validUTF8 bool) string {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	var done bool
	if validUTF8 {
		*buffer, done = unquote((*buffer)[:0], quoted)
	}
	if !done {
		*buffer, _ = jsontext.AppendUnquote((*buffer)[:0], quoted) // it replaces what is not valid
	}
	return string(*buffer)
}

// unquote appends the content of a string that a decoder has read. It gives up on a lone surrogate.
func unquote(dst, quoted []byte) (_ []byte, valid bool) {
	if len(quoted) < len(`""`) || quoted[0] != '"' || quoted[len(quoted)-1] != '"' {
		return dst, false
	}
	dst = slices.Grow(dst, len(quoted))
	for rest := quoted[1 : len(quoted)-1]; len(rest) > 0; {
		plain := bytes.IndexByte(rest, '\\')
		if plain < 0 {
			return append(dst, rest...), true
		}
		dst = append(dst, rest[:plain]...)
		rest = rest[plain:]
		switch {
		case len(rest) > 1 && meaningOf[rest[1]] != 0:
			dst = append(dst, meaningOf[rest[1]])
			rest = rest[2:]
		default:
			var r rune
			r, rest = cutUnit(rest)
			if utf16.IsSurrogate(r) {
				var low rune
				low, rest = cutUnit(rest)
				r = utf16.DecodeRune(r, low)
			}
			if r == utf8.RuneError {
				return dst, false
			}
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst, true
}

// cutUnit reads an escape such as \u00e9. Anything else gives utf8.RuneError.
func cutUnit(text []byte) (unit rune, rest []byte) {
	const size = len(`\u0000`)
	if len(text) >= size && text[0] == '\\' && text[1] == 'u' {
		if n, err := strconv.ParseUint(string(text[2:size]), 16, 16); err == nil {
			return rune(n), text[size:]
		}
	}
	return utf8.RuneError, text
}
