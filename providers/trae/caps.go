package trae

import (
	"unicode/utf8"

	"github.com/xadapter/x-adapter/providers"
)

// allowance is what is left of a reply's caps. Trae ignores max_tokens and can run
// on to the model's own limit, so each content event is counted as a token.
type allowance struct{ events, bytes int }

func (s *settings) allowance(maxTokens int) allowance {
	if s.MaxOutputEvents > 0 {
		maxTokens = min(maxTokens, s.MaxOutputEvents)
	}
	return allowance{events: maxTokens, bytes: s.MaxOutputBytes}
}

// admit returns as much of one upstream event as fits, and whether that is all of it.
// Its tool-call deltas, which are callBytes of JSON, pass whole or not at all.
func (a *allowance) admit(events []providers.Event, callBytes int) (admitted []providers.Event, whole bool) {
	if len(events) == 0 && callBytes == 0 {
		return events, true
	}
	a.events--
	if a.events < 0 {
		return events[:0], false
	}
	texts := 0 // text and reasoning come before the calls
	for texts < len(events) && isTextOrReasoning(events[texts]) {
		event := &events[texts]
		if len(event.Text) > a.bytes {
			event.Text = wholeCharacters(event.Text, a.bytes)
			if event.Text == "" {
				return events[:texts], false
			}
			return events[:texts+1], false
		}
		a.bytes -= len(event.Text)
		texts++
	}
	a.bytes -= callBytes
	if a.bytes < 0 {
		return events[:texts], false
	}
	return events, true
}

func isTextOrReasoning(event providers.Event) bool {
	return event.Kind == providers.Text || event.Kind == providers.Reasoning
}

// wholeCharacters cuts a text that is longer than limit bytes, without splitting a character.
func wholeCharacters(text string, limit int) string {
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
