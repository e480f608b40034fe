package jsonx

import "bytes"

// Nesting follows the brackets of JSON text that arrives in pieces. It does not
// validate. The zero value is at the start of a text.
type Nesting struct {
	depth                     int
	opened, inString, escaped bool
}

// Feed takes the next piece of the text.
func (n *Nesting) Feed(piece string) {
	for i := range len(piece) {
		switch c := piece[i]; {
		case n.escaped:
			n.escaped = false
		case c == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = c == '\\'
		case c == '{' || c == '[':
			n.depth++
			n.opened = n.opened || n.depth > 0
		case c == '}' || c == ']':
			n.depth--
		}
	}
}

// Open reports whether the text so far ends inside a string or a bracket.
func (n *Nesting) Open() bool { return n.inString || n.depth > 0 }

// Closed reports whether an object or an array has been opened and closed.
func (n *Nesting) Closed() bool { return n.opened && !n.Open() }

// Measure tells what a whole text would cost to decode, without validating it: how
// deep it nests, and how many objects it has. A null in an array counts as one,
// since it may stand for one.
func Measure(text []byte) (deepest, objects int) {
	depth := 0
	afterName := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case ':':
			afterName = true
		case ',':
			afterName = false
		case 'n':
			if !afterName {
				objects++
			}
		case '{':
			objects++
			fallthrough
		case '[':
			depth++
			deepest = max(deepest, depth)
			afterName = false
		case '}', ']':
			depth--
		}
	}
	return deepest, objects
}

func closingQuote(text []byte, at int) int {
	for {
		next := bytes.IndexByte(text[at+1:], '"')
		if next < 0 {
			return len(text)
		}
		at += 1 + next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}
