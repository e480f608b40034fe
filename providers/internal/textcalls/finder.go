package textcalls

import "strings"

// finder looks for one string in a text that arrives in pieces.
type finder struct {
	wanted string
	// held is the end of the text so far, if it could be the start of wanted.
	held string
}

// cut takes the next piece. It returns the text before the wanted string and, if that is found, the text after it.
func (f *finder) cut(piece string) (before, after string, found bool) {
	before, after, found = strings.Cut(f.release()+piece, f.wanted)
	if found {
		return before, after, true
	}
	for length := min(len(before), len(f.wanted)-1); length > 0; length-- {
		if strings.HasSuffix(before, f.wanted[:length]) {
			f.held = f.wanted[:length]
			return before[:len(before)-length], "", false
		}
	}
	return before, "", false
}

// release returns what is held back.
func (f *finder) release() string {
	held := f.held
	f.held = ""
	return held
}
