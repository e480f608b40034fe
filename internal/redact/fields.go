package redact

import (
	"iter"
	"strings"
)

const longestFieldName = 64

// span stands for text[start:end].
type span struct{ start, end int }

// field is a JSON member whose value is a string or a number.
type field struct {
	name string
	// span is the value, without its quotes.
	span
	// numberQuote is empty for a string. For a number it is the quote, escaped for that place, that would make it a string.
	numberQuote string
}

// fields finds members by their look, and not by parsing. So it also finds those in a
// stream, in a document that has been cut, and in JSON that is quoted inside a string.
func fields(text string) iter.Seq[field] {
	return func(yield func(field) bool) {
		for colon := range len(text) {
			if text[colon] != ':' {
				continue
			}
			name, escapes, ok := nameBefore(text[:colon])
			if !ok {
				continue
			}
			rest := strings.TrimLeft(text[colon+1:], " \t\r\n")
			length := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
			numberQuote := escapes + `"`
			if quoted, isString := strings.CutPrefix(rest, numberQuote); isString {
				rest = quoted
				numberQuote = ""
				length = stringLength(rest, len(escapes))
			}
			start := len(text) - len(rest)
			if length > 0 && !yield(field{name, span{start, start + length}, numberQuote}) {
				return
			}
		}
	}
}

// nameBefore returns the quoted name at the end of text, and the backslashes before each of its quotes.
func nameBefore(text string) (name, escapes string, ok bool) {
	text, ok = strings.CutSuffix(strings.TrimRight(text, " "), `"`)
	if !ok {
		return "", "", false
	}
	upToName := strings.TrimRight(text, `\`)
	near := upToName[max(0, len(upToName)-longestFieldName):]
	quote := strings.LastIndexByte(near, '"')
	return near[quote+1:], text[len(upToName):], quote >= 0
}

// stringLength returns where a string ends whose opening quote came after this many backslashes.
func stringLength(text string, escapes int) int {
	backslashes := 0
	for i := range len(text) {
		switch {
		case text[i] == '\\':
			backslashes++
			continue
		case text[i] == '\n':
			return i
		case text[i] == '"' && backslashes < escapes: // the string around it has ended
			return i - backslashes
		case text[i] == '"' && backslashes%(2*escapes+2) == escapes: // at this depth, a backslash takes 2*escapes+2
			return i - escapes
		}
		backslashes = 0
	}
	return len(text)
}
