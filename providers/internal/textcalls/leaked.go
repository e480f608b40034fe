package textcalls

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// maxLeakedBytes bounds the leaked markup that is held back.
const maxLeakedBytes = 4 << 20

// Leaked turns the markup that a server has left in a reply's text into calls.
// Markup that breaks a rule stays text, unchanged. If the setting text_calls is off, all of it
// does, and the log says which form was seen.
func Leaked(reply Stream, req *providers.Request, textCalls bool, log *slog.Logger) Stream {
	if len(req.Tools) == 0 || req.ToolChoice.Mode == providers.ToolNone {
		return reply
	}
	f := &leakFilter{req: req, enabled: textCalls, log: log}
	f.scanner = scanner{forms: leakedForms, isMarkup: holdsLeakedOpener, allows: f.allows, maxBytes: maxLeakedBytes}
	return apply(reply, f)
}

type leakFilter struct {
	req     *providers.Request
	enabled bool
	log     *slog.Logger
	scanner scanner
	// called is set once the server itself has given a call.
	called bool
}

// allows is false for a form that the request shows, since the model may only be repeating it.
func (f *leakFilter) allows(form *form) bool {
	return f.enabled && !requestHolds(f.req, form.opener().literalStart())
}

func (f *leakFilter) take(event providers.Event, out *batch) error {
	switch event.Kind {
	case providers.Text:
		text := f.scanner.write(event.Text)
		if !f.enabled {
			text = event.Text // only watch
		}
		out.addText(providers.Text, text)
		return nil
	case providers.Call:
		f.called = true
		f.release(out)
	case providers.Opaque, providers.Annotation:
		f.release(out) // held text belongs before them
	case providers.Finish:
		if calls := f.findCalls(event); len(calls) > 0 {
			out.addCalls(calls)
			event.Reason = providers.ToolCalls
		} else {
			f.release(out)
		}
	}
	out.add(event)
	return nil
}

// findCalls returns the calls in the text of the finished reply. If its markup stays text, it logs why.
func (f *leakFilter) findCalls(finish providers.Event) []Call {
	form := f.scanner.opened
	if form == nil || f.called || !endedNormally(finish) {
		return nil
	}
	if !f.enabled {
		f.log.Warn("the model wrote a tool call as text; set text_calls = true for this provider to have such calls run", "form", form.name)
		return nil
	}
	calls, err := f.scanner.calls(offeredBy(f.req))
	if err != nil {
		f.log.Info("tool call markup stays text", "form", form.name, "reason", err.Error())
		return nil
	}
	return calls
}

func (f *leakFilter) release(out *batch) {
	held := f.scanner.giveUp(errIncomplete)
	if f.enabled {
		out.addText(providers.Text, held)
	}
}

// requestHolds reports whether any text of the request contains sign. The model's own messages do not count.
func requestHolds(req *providers.Request, sign string) bool {
	for _, message := range req.Messages {
		if message.Role != providers.Assistant && partsHold(message.Parts, sign) {
			return true
		}
	}
	return slices.ContainsFunc(req.Tools, func(tool providers.Tool) bool {
		return strings.Contains(tool.Description, sign) || strings.Contains(string(tool.Schema), sign)
	})
}

func partsHold(parts []providers.Part, sign string) bool {
	return slices.ContainsFunc(parts, func(part providers.Part) bool {
		return strings.Contains(part.Text, sign) || partsHold(part.Content, sign)
	})
}
