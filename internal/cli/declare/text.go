package declare

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// statement is a table header, or a key with its value, as whole lines of a text.
type statement struct {
	// key leads from the top of the file, in the file's own spelling.
	key    []string
	header bool
	// The lines are text[start:end].
	start, end int
}

// statements takes a text that is valid TOML.
func statements(text string) (all []statement) {
	var parser unstable.Parser
	var table []string
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		node := parser.Expression()
		var names []string
		var inFirstLine int
		for parts := node.Key(); parts.Next(); {
			names = append(names, string(parts.Node().Data))
			inFirstLine = int(parts.Node().Raw.Offset)
		}
		s := statement{key: names, header: node.Kind != unstable.KeyValue, start: lineStart(text, inFirstLine)}
		if s.header {
			table = names
			s.end = lineEnd(text, inFirstLine)
		} else {
			s.key = slices.Concat(table, names)
			s.end = lineEnd(text, int(node.Raw.Offset+node.Raw.Length))
		}
		all = append(all, s)
	}
	return all
}

// isNamed compares as the configuration does.
func isNamed(written, name string) bool { return strings.ToLower(strings.TrimSpace(written)) == name }

func (s statement) belongsTo(id string) bool {
	return len(s.key) > 1 && isNamed(s.key[0], "providers") && isNamed(s.key[1], id)
}

// providersTable returns the file's spelling of "providers", since a second spelling is an error.
// inline is set for providers = {…}, which no section can extend.
func providersTable(text string) (name string, inline bool) {
	for _, s := range statements(text) {
		if isNamed(s.key[0], "providers") {
			return s.key[0], len(s.key) == 1 && !s.header
		}
	}
	return "providers", false
}

// withSection appends lines after a blank one. A text with no final newline keeps that.
func withSection(text string, lines []string) string {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	section := strings.Join(lines, newline)
	switch {
	case text == "":
		return section + newline
	case strings.HasSuffix(text, "\n"):
		return text + newline + section + newline
	default:
		return text + newline + newline + section
	}
}

// withoutProvider removes each table of a provider, from its header to its last key, and each
// of its keys in another table. Comments above and below stay. It undoes withSection exactly.
func withoutProvider(text, id string) string {
	for {
		parts := partsOf(text, id) // again, since a cut can take the newline of the part above
		if len(parts) == 0 {
			return text
		}
		text = cut(text, parts[len(parts)-1])
	}
}

// partsOf returns a provider's statements, with each of its tables as one.
func partsOf(text, id string) (parts []statement) {
	inOwnTable := false
	for _, s := range statements(text) {
		if s.header {
			inOwnTable = s.belongsTo(id)
		}
		switch {
		case inOwnTable && !s.header:
			parts[len(parts)-1].end = s.end
		case s.belongsTo(id):
			parts = append(parts, s)
		}
	}
	return parts
}

// cut removes lines, and with a table also the blank line that set it apart.
func cut(text string, part statement) string {
	before, after := text[:part.start], text[part.end:]
	if part.header && before == "" {
		after = withoutBlankFirstLine(after)
	}
	// Where the next line follows at once, the blank line now sets that one apart.
	isLastOfParagraph := strings.TrimSpace(after[:lineEnd(after, 0)]) == ""
	if part.header && isLastOfParagraph {
		before = withoutBlankLastLine(before)
	}
	if after == "" && !strings.HasSuffix(text, "\n") {
		return withoutNewline(before)
	}
	return before + after
}

func withoutBlankFirstLine(text string) string {
	end := lineEnd(text, 0)
	if withoutNewline(text[:end]) == "" {
		return text[end:]
	}
	return text
}

func withoutBlankLastLine(text string) string {
	if shorter := withoutNewline(text); shorter == "" || strings.HasSuffix(shorter, "\n") {
		return shorter
	}
	return text
}

func withoutNewline(text string) string {
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns the offset after the line's newline, or the end of the text.
func lineEnd(text string, offset int) int {
	if n := strings.IndexByte(text[offset:], '\n'); n >= 0 {
		return offset + n + 1
	}
	return len(text)
}
