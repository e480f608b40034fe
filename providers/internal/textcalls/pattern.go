package textcalls

import "strings"

// pattern is markup with gaps. "~" stands for white space, if there is any. "$name", "$type"
// and "$word" each stand for one word, and a match keeps the first two.
type pattern string

const (
	whiteSpace = " \t\r\n"
	wordEnds   = whiteSpace + `<>":`
	// gapLength is the length of "$name", "$type" and "$word".
	gapLength = 5
)

// verdict says whether text starts with a pattern.
type verdict int

const (
	differs verdict = iota
	// undecided means that the text ended before the pattern did.
	undecided
	matches
)

// match is what a pattern found at the start of a text.
type match struct {
	name, kind string
	// rest is the text after it.
	rest string
}

func (p pattern) match(text string) (match, verdict) {
	var found match
	for p != "" {
		if text == "" {
			return match{}, undecided
		}
		switch p[0] {
		case '~':
			text = trimSpace(text)
			p = p[1:]
		case '$':
			length := strings.IndexAny(text, wordEnds)
			if length < 0 {
				return match{}, undecided
			}
			if length == 0 || text[0] == '/' { // a closing tag is not a word
				return match{}, differs
			}
			found.keep(p[:gapLength], text[:length])
			text = text[length:]
			p = p[gapLength:]
		case text[0]:
			text = text[1:]
			p = p[1:]
		default:
			return match{}, differs
		}
	}
	found.rest = text
	return found, matches
}

func (m *match) keep(gap pattern, word string) {
	switch gap {
	case "$name":
		m.name = word
	case "$type":
		m.kind = word
	}
}

// literalStart is the text with which every match starts.
func (p pattern) literalStart() string {
	if gap := strings.IndexAny(string(p), "~$"); gap >= 0 {
		return string(p[:gap])
	}
	return string(p)
}

// find returns the first match in text, and what comes before it.
func (p pattern) find(text string) (before string, found match, ok bool) {
	start := p.literalStart()
	for from := 0; ; from++ {
		offset := strings.Index(text[from:], start)
		if offset < 0 {
			return "", match{}, false
		}
		from += offset
		if found, verdict := p.match(text[from:]); verdict == matches {
			return text[:from], found, true
		}
	}
}

func trimSpace(text string) string { return strings.TrimLeft(text, whiteSpace) }
