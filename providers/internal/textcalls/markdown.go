package textcalls

import "strings"

const shortestFence = 3

// markdown follows the code fences and code spans of a text, line by line.
type markdown struct {
	// fence is the run of backticks or tildes that opened the current fence.
	fence string
	// span is the number of backticks that opened the current code span.
	span int
}

func (m *markdown) inCode() bool { return m.fence != "" || m.span > 0 }

// readLine takes the next line, and returns the parts of it that are not code.
func (m *markdown) readLine(line string) (prose string) {
	trimmed := strings.Trim(line, whiteSpace)
	run := fenceRun(trimmed)
	switch {
	case m.fence != "":
		if run == trimmed && strings.HasPrefix(run, m.fence) {
			m.fence = ""
		}
		return ""
	case run != "":
		m.fence = run
		m.span = 0
		return ""
	case trimmed == "":
		m.span = 0 // a span does not outlast its paragraph
		return ""
	default:
		return m.withoutSpans(line)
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
