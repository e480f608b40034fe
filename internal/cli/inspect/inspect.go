// Package inspect writes captured exchanges for a person. The caller makes control characters harmless.
package inspect

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/redact"
)

type printer struct {
	w    io.Writer
	full bool
	// lineRunes is the length to which a line of a body is shortened.
	lineRunes int
	// shortened says that something was left out, which full would show.
	shortened bool
}

// Describe writes each message, and a summary. Unless full is set, it shortens long bodies.
// The summary goes where the reader is: at the start for a pager, and else at the end.
func Describe(w io.Writer, e *capture.Exchange, full bool) {
	p := &printer{w: w, full: full, lineRunes: usualLineRunes}
	if full {
		p.summary(e)
	}
	p.heading("The client's request")
	p.request(e.Request)
	p.body(e.Request.Body)
	for i := range e.Upstream {
		p.call(e.Upstream, i)
	}
	p.heading("The reply to the client")
	p.reply(e.Reply)
	if e.Answer.Bytes > 0 {
		p.heading("The content of that stream")
		p.lines(e.Answer.Text)
	}
	if !full {
		p.heading("Summary")
		p.summary(e)
	}
	if p.shortened {
		fmt.Fprintf(w, "\nLong bodies are shortened. For all of it, run: x-adapter inspect %s --full | less\n", e.ID)
	}
}

func (p *printer) summary(e *capture.Exchange) {
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(p.w, "%-9s %s\n", label, oneLine(text))
		}
	}
	row("Request", fmt.Sprintf("%s at %s, %v", e.ID, e.Began.Local().Format(time.DateTime), millis(e.DurationMS)))
	row("Model", e.Model)
	row("Result", fmt.Sprintf("%d %s", e.Status, e.ErrorCode))
	row("Error", e.Error)
	row("Dropped", strings.Join(e.Dropped, ", "))
	row("Fallback", e.Fallback)
	for i, call := range e.Upstream {
		row(fmt.Sprintf("Call %d", i+1), summarize(call))
	}
	if len(e.Upstream) == 0 {
		row("Calls", "none")
	}
	for _, note := range e.Notes {
		row("Note", note)
	}
}

func summarize(call capture.Call) string {
	address, _, _ := strings.Cut(call.Request.URL, "?")
	result := "no reply"
	if call.Reply != nil {
		result = statusLine(call.Reply.Status)
	}
	if call.Error != "" {
		result += " (" + call.Error + ")"
	}
	line := fmt.Sprintf("%s: %s from %s, %v", call.Model, result, address, millis(call.DurationMS))
	if call.Key != "" {
		line += ", key " + call.Key
	}
	if call.Continued {
		line += ", continued"
	}
	return line
}

func (p *printer) call(calls []capture.Call, i int) {
	call := calls[i]
	p.heading(fmt.Sprintf("Call %d: the request for %s, at %v", i+1, oneLine(call.Model), millis(call.StartMS)))
	p.request(call.Request)
	switch changes, compared := changesSince(calls[:i], call); {
	case call.Continued:
		fmt.Fprintln(p.w, "An earlier request of the client began this call. Its capture has the body.")
	case compared && changes == "":
		fmt.Fprintf(p.w, "The body is the same as in call %d.\n", i)
	case compared:
		fmt.Fprintf(p.w, "Since call %d: %s\n", i, oneLine(changes))
		p.body(call.Request.Body)
	default:
		p.body(call.Request.Body)
	}

	p.heading(fmt.Sprintf("Call %d: the reply", i+1))
	p.reply(call.Reply)
	if call.Error != "" {
		fmt.Fprintln(p.w, "Error:", oneLine(call.Error))
	}
}

func (p *printer) heading(title string) { fmt.Fprintf(p.w, "\n=== %s\n", title) }

func (p *printer) request(req capture.Request) {
	fmt.Fprintln(p.w, oneLine(req.Method+" "+req.URL))
	p.headers(req.Headers)
}

func (p *printer) reply(reply *capture.Reply) {
	if reply == nil {
		fmt.Fprintln(p.w, "There was none.")
		return
	}
	if reply.Status != 0 {
		fmt.Fprintln(p.w, statusLine(reply.Status))
	}
	p.headers(reply.Headers)
	if reply.Status >= http.StatusBadRequest {
		p.lineRunes = refusalLineRunes
	}
	p.body(reply.Body)
	p.lineRunes = usualLineRunes
}

// headers has one line for all whose values were not stored, unless full is set.
func (p *printer) headers(headers map[string]string) {
	var masked []string
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if headers[name] == redact.Mask && !p.full {
			masked = append(masked, name)
		} else {
			fmt.Fprintln(p.w, oneLine(name+": "+headers[name]))
		}
	}
	if len(masked) > 0 {
		fmt.Fprintln(p.w, oneLine(strings.Join(masked, ", ")+": "+redact.Mask))
	}
}

func statusLine(status int) string {
	return strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// oneLine keeps the text of a client or a server from passing for a line of ours.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
