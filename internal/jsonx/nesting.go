package jsonx

// Nesting follows the brackets of JSON text that arrives in pieces. It does not
// validate. The zero value is at the start of a text.
type Nesting struct {
	depth    int
	deepest  int
	inString bool
	escaped  bool
}

// Feed takes the next piece of the text.
func Feed[T ~string | ~[]byte](n *Nesting, piece T) {
	i := 0
	if n.escaped && len(piece) > 0 {
		i, n.escaped = 1, false
	}
	for ; i < len(piece); i++ {
		if n.inString {
			for i < len(piece) && piece[i] != '"' {
				if piece[i] == '\\' {
					i++
				}
				i++
			}
			n.inString, n.escaped = i >= len(piece), i > len(piece)
			continue
		}
		switch piece[i] {
		case '"':
			n.inString = true
		case '{', '[':
			n.depth++
			n.deepest = max(n.deepest, n.depth)
		case '}', ']':
			n.depth--
		}
	}
}

// Open reports whether the text so far ends inside a string or a bracket.
func (n *Nesting) Open() bool { return n.inString || n.depth > 0 }

// Closed reports whether an object or an array has been opened and closed.
func (n *Nesting) Closed() bool { return n.deepest > 0 && !n.Open() }

// Deepest returns the greatest depth so far.
func (n *Nesting) Deepest() int { return n.deepest }
