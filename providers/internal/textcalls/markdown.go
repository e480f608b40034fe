package textcalls

import "strings"

const (
	shortestFence = 3
	// maxCloserIndent is how much further than its opener a fence's closer may be indented. A deeper one is code.
	maxCloserIndent = 3
	tabWidth        = 4
)

// markdown follows the code fences and code spans of a text, line by line.
type markdown struct {
	// fence is the run of backticks or tildes that opened the current fence.
	fence string
	// fenceColumn is where that run starts in its line.
	fenceColumn int
	// span is the number of backticks that opened the current code span.
	span int
}

func (m *markdown) inCode() bool { return m.fence != "" || m.span > 0 }

// readLine takes the next line, and returns the parts of it that are not code.
func (m *markdown) readLine(line string) (prose string) {
	trimmed := strings.Trim(line, whiteSpace)
	content := afterListMarkers(trimmed)
	run := fenceRun(content)
	switch {
	case m.fence != "":
		if run == trimmed && strings.HasPrefix(run, m.fence) && indent(line) <= m.fenceColumn+maxCloserIndent {
			m.fence = ""
		}
		return ""
	case run != "":
		m.fence = run
		m.fenceColumn = indent(line) + len(trimmed) - len(content)
		m.span = 0
		return ""
	case trimmed == "":
		m.span = 0 // a span does not outlast its paragraph
		return ""
	default:
		return m.withoutSpans(line)
	}
}

// indent is the width of the white space that starts a line.
func indent(line string) int {
	space := line[:len(line)-len(trimSpace(line))]
	return strings.Count(space, " ") + tabWidth*strings.Count(space, "\t")
}

// afterListMarkers skips the "- " or "1. " of list items, since a fence can open right after them.
func afterListMarkers(line string) string {
	for {
		rest := strings.TrimLeft(line, "0123456789")
		signs := "-*+"
		if len(rest) < len(line) {
			signs = ".)"
		}
		if len(rest) < 2 || strings.IndexByte(signs, rest[0]) < 0 || rest[1] != ' ' {
			return line
		}
		line = trimSpace(rest[1:])
	}
}

// fenceRun returns the backticks or tildes that make this line a fence, if it is one.
func fenceRun(line string) string {
	if line == "" || (line[0] != '`' && line[0] != '~') {
		return ""
	}
	label := strings.TrimLeft(line, line[:1])
	run := line[:len(line)-len(label)]
	if len(run) < shortestFence || (run[0] == '`' && strings.Contains(label, "`")) {
		return ""
	}
	return run
}

func (m *markdown) withoutSpans(line string) string {
	if m.span == 0 && !strings.Contains(line, "`") {
		return line
	}
	var prose strings.Builder
	for {
		before, _, found := strings.Cut(line, "`")
		if m.span == 0 {
			prose.WriteString(before)
		}
		if !found {
			return prose.String()
		}
		after := strings.TrimLeft(line[len(before):], "`")
		ticks := len(line) - len(before) - len(after)
		switch m.span {
		case 0:
			m.span = ticks
		case ticks:
			m.span = 0
		}
		line = after
	}
}
