package textcalls

import (
	"errors"
	"strings"
)

// maxOpenerBytes is how much of a line's start may be needed to tell whether it opens a call.
const maxOpenerBytes = 256

// scanner splits an answer, as it arrives, into text and the markup at its end. Only the first
// markup outside code can be a call: any later one may be inside an argument of the first.
// How the answer is cut into pieces makes no difference to the result.
type scanner struct {
	forms []form
	// isMarkup reports whether prose holds markup, which then is in the wrong place.
	isMarkup func(prose string) bool
	// allows reports whether calls in this form may be taken from the reply.
	allows   func(*form) bool
	maxBytes int

	markdown markdown
	// sawText is set after the first line that is not blank.
	sawText bool
	// line is the current line so far, once it is known not to open a call.
	line strings.Builder
	// undecided is the start of a line that may open a call.
	undecided string
	// opened is the first form whose opener was found. From there on, all is markup.
	opened *form
	markup strings.Builder
	// refusal is why the answer can hold no call. From there on, all is text.
	refusal error
}

// errNotAllowed is the refusal when allows says no.
var errNotAllowed = errors.New("calls in this form are not taken")

// write takes the next piece of the answer, and returns what is now known to be text.
func (s *scanner) write(piece string) string {
	if s.refusal != nil {
		return piece
	}
	if s.opened != nil {
		return s.hold(piece)
	}
	all := s.undecided + piece
	s.undecided = ""
	for rest := all; rest != "" && s.refusal == nil; {
		if s.line.Len() == 0 && !s.markdown.inCode() {
			text := all[:len(all)-len(rest)]
			switch form, verdict := s.opens(rest); verdict {
			case undecided:
				s.undecided = rest
				return text
			case matches:
				return text + s.open(form, rest)
			}
		}
		rest = s.passLine(rest)
	}
	return all
}

// opens returns the first form that starts this text.
func (s *scanner) opens(text string) (*form, verdict) {
	start := text[:min(len(text), maxOpenerBytes)]
	result := differs
	for i := range s.forms {
		form := &s.forms[i]
		if form.wholeReply && s.sawText {
			continue
		}
		_, verdict := form.opener().match(start)
		if verdict == matches {
			return form, matches
		}
		if verdict == undecided && len(start) < maxOpenerBytes {
			result = undecided
		}
	}
	return nil, result
}

// passLine takes text up to the end of the current line, and returns the rest.
func (s *scanner) passLine(text string) (rest string) {
	part, rest, ended := strings.Cut(text, "\n")
	s.line.WriteString(part)
	if !ended {
		return rest
	}
	line := s.line.String()
	s.line.Reset()
	if trimSpace(line) != "" {
		s.sawText = true
	}
	if s.isMarkup(s.markdown.readLine(line)) {
		s.refusal = errMisplaced
	}
	return rest
}

func (s *scanner) open(form *form, markup string) string {
	s.opened = form
	if !s.allows(form) {
		s.refusal = errNotAllowed
		return markup
	}
	return s.hold(markup)
}

func (s *scanner) hold(piece string) string {
	s.markup.WriteString(piece)
	if s.markup.Len() > s.maxBytes {
		return s.giveUp(errTooLong)
	}
	return ""
}

// giveUp makes all of the answer text, and returns what was held back.
func (s *scanner) giveUp(why error) string {
	held := s.undecided + s.markup.String()
	s.undecided = ""
	s.markup.Reset()
	if s.refusal == nil {
		s.refusal = why
	}
	return held
}

// calls returns the calls of a complete answer, or why it has none.
func (s *scanner) calls(tools offered) ([]Call, error) {
	if s.refusal != nil {
		return nil, s.refusal
	}
	if s.opened == nil {
		return nil, errMisplaced
	}
	markup := s.markup.String()
	problem := errIncomplete
	for i := range s.forms {
		form := &s.forms[i]
		if _, verdict := form.opener().match(markup); verdict != matches {
			continue
		}
		calls, err := form.parse(markup, tools)
		if err == nil {
			return calls, nil
		}
		if errors.Is(problem, errIncomplete) { // any other reason says more
			problem = err
		}
	}
	return nil, problem
}
