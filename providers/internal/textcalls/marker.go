package textcalls

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	keyPrefix = "calls_"
	// mask replaces the marker in what a client gets.
	mask = "****"
)

// Marker is a secret between us and the model of one conversation. The model writes its
// calls under it, so no file or user's text can spell one. It must not reach a log or a client.
type Marker string

// NewMarker returns 64 random bits.
func NewMarker() Marker {
	var bits [8]byte
	rand.Read(bits[:])
	return Marker(hex.EncodeToString(bits[:]))
}

// Key is the name of the one member of the object that holds a reply's calls.
func (m Marker) Key() string { return keyPrefix + string(m) }

// Write returns calls as the model must write them.
func (m Marker) Write(calls []Call) string {
	type written struct {
		Name      string      `json:"name"`
		Arguments jsonx.Value `json:"arguments"`
	}
	list := make([]written, len(calls))
	for i, call := range calls {
		arguments := jsonx.Value(call.Arguments)
		if !jsonx.IsObject(arguments) { // a client's history may hold anything
			arguments = jsonx.AppendString(nil, call.Arguments)
		}
		list[i] = written{Name: call.Name, Arguments: arguments}
	}
	return string(jsonx.Object([]jsonx.Member{{Name: m.Key(), Value: jsonx.Marshal(list)}}))
}

// KnownTo reports whether the client's text holds the marker, which is then no longer a secret.
func (m Marker) KnownTo(req *providers.Request) bool {
	inHistory := slices.ContainsFunc(req.Messages, func(message providers.Message) bool { return partsHold(message.Parts, string(m)) })
	return inHistory || requestHolds(req, string(m))
}

// Read turns the calls at the end of a reply into events, and masks the marker everywhere else.
// An answer that holds the marker but no valid call fails with the error that invalid makes
// from the reason. maxBytes bounds the text that is held back.
func (m Marker) Read(reply Stream, req *providers.Request, maxBytes int, invalid func(reason string) error) Stream {
	calls := element{pattern(`{~"` + m.Key() + `"~:`), "}"}
	fenced := func(fence pattern) form {
		return form{block: element{"~" + fence + "~" + calls.open, calls.close + "~```"}, wholeReply: true}
	}
	return apply(reply, &markerFilter{
		req: req, invalid: invalid,
		text:      masker{finder: finder{wanted: string(m)}},
		reasoning: masker{finder: finder{wanted: string(m)}},
		scanner: scanner{
			forms:    []form{{block: calls}, fenced("```"), fenced("```$word")},
			isMarkup: func(prose string) bool { return strings.Contains(prose, string(m)) },
			allows:   func(*form) bool { return true },
			maxBytes: maxBytes,
		},
	})
}

type markerFilter struct {
	req             *providers.Request
	invalid         func(reason string) error
	scanner         scanner
	text, reasoning masker
}

func (f *markerFilter) take(event providers.Event, out *batch) error {
	switch event.Kind {
	case providers.Reasoning:
		out.addText(providers.Reasoning, f.reasoning.write(event.Text))
	case providers.Text:
		return f.write(event.Text, out)
	case providers.Finish:
		return f.finish(event, out)
	default:
		out.add(event)
	}
	return nil
}

func (f *markerFilter) write(piece string, out *batch) error {
	text := f.scanner.write(piece)
	if f.scanner.refusal != nil {
		return f.invalid(f.scanner.refusal.Error())
	}
	if text != "" {
		out.addText(providers.Reasoning, f.reasoning.release()) // keeps the order
		out.addText(providers.Text, f.text.write(text))
	}
	return nil
}

func (f *markerFilter) finish(finish providers.Event, out *batch) error {
	calls, err := f.scanner.calls(offeredBy(f.req))
	if err == nil && !endedNormally(finish) {
		err = errIncomplete
	}
	if err != nil && f.scanner.opened != nil {
		return f.invalid(err.Error())
	}
	rest := f.text.write(f.scanner.undecided)
	if err != nil && f.text.found {
		return f.invalid(err.Error())
	}

	out.addText(providers.Reasoning, f.reasoning.release())
	out.addText(providers.Text, rest+f.text.release())
	if len(calls) > 0 {
		out.addCalls(f.toRun(calls))
		finish.Reason = providers.ToolCalls
	}
	out.add(finish)
	return nil
}

// toRun drops the calls that the model repeats, and all but the first if the client takes one at a time.
func (f *markerFilter) toRun(calls []Call) []Call {
	if f.req.ParallelCalls != nil && !*f.req.ParallelCalls {
		return calls[:1]
	}
	var distinct []Call
	seen := map[Call]bool{}
	for _, call := range calls {
		if !seen[call] {
			distinct = append(distinct, call)
		}
		seen[call] = true
	}
	return distinct
}

// release adds nothing, since what is held back may be a part of the marker or of a call.
func (f *markerFilter) release(*batch) {}

// masker replaces the marker in a text that arrives in pieces.
type masker struct {
	finder
	found bool
}

func (m *masker) write(piece string) string {
	var masked strings.Builder
	for {
		before, after, found := m.cut(piece)
		masked.WriteString(before)
		if !found {
			return masked.String()
		}
		m.found = true
		masked.WriteString(mask)
		piece = after
	}
}
