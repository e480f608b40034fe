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
	if a.events--; a.events < 0 {
		return events[:0], false
	}
	texts := 0
	for ; texts < len(events) && (events[texts].Kind == providers.Text || events[texts].Kind == providers.Reasoning); texts++ {
		text := &events[texts].Text
		if len(*text) <= a.bytes {
			a.bytes -= len(*text)
			continue
		}
		for a.bytes > 0 && !utf8.RuneStart((*text)[a.bytes]) {
			a.bytes--
		}
		if *text = (*text)[:a.bytes]; *text != "" {
			texts++
		}
		return events[:texts], false
	}
	if a.bytes -= callBytes; a.bytes < 0 {
		return events[:texts], false
	}
	return events, true
}
