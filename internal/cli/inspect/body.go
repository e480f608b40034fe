package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

// A shortened body keeps both ends of each long line and list, since the newest message and a late error are at the end.
const (
	usualLineRunes = 400
	// refusalLineRunes is longer, since the cause may be anywhere in a refusal.
	refusalLineRunes = 4000
	endLines         = 12
)

// body writes a JSON object with a line for each field, and for each item of a list such as messages.
func (p *printer) body(body capture.Body) {
	if !jsonx.IsObject([]byte(body.Text)) {
		p.lines(body.Text)
		return
	}
	if p.full {
		p.lines(string(jsonx.Indent(jsonx.Value(body.Text))))
		return
	}
	for _, member := range jsonx.Members([]byte(body.Text)) {
		name := string(jsonx.Marshal(member.Name))
		var items []jsonx.Value
		if member.Value.Kind() != '[' || jsonx.Unmarshal(member.Value, &items) != nil || len(items) == 0 {
			p.line(name + ": " + string(jsonx.Marshal(member.Value)))
			continue
		}
		lines := make([]string, len(items))
		for i, item := range items {
			lines[i] = fmt.Sprintf("%s[%d]: %s", name, i, jsonx.Marshal(item))
		}
		p.ends(lines, endLines/2)
	}
}

// lines writes text. Unless full is set, it leaves out the empty lines between the events of a stream.
func (p *printer) lines(text string) {
	if text == "" {
		return
	}
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	if !p.full {
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	}
	p.ends(lines, endLines)
}

// ends writes this many lines of each end.
func (p *printer) ends(lines []string, count int) {
	if omitted := len(lines) - 2*count; omitted > 1 && !p.full {
		p.shortened = true
		lines = slices.Concat(lines[:count], []string{fmt.Sprintf("[… %d more lines …]", omitted)}, lines[len(lines)-count:])
	}
	for _, line := range lines {
		p.line(line)
	}
}

// line writes a line of a body behind a bar, so that it cannot pass for a line of ours.
func (p *printer) line(text string) {
	if !p.full {
		short := shortenLine(text, p.lineRunes)
		p.shortened = p.shortened || short != text
		text = short
	}
	fmt.Fprintln(p.w, "  |", text)
}

func shortenLine(text string, length int) string {
	const worthwhile = 40 // the note takes room too
	runes := []rune(text)
	if len(runes) <= length+worthwhile {
		return text
	}
	half := length / 2
	return fmt.Sprintf("%s[… %d more characters …]%s", string(runes[:half]), len(runes)-2*half, string(runes[len(runes)-half:]))
}
