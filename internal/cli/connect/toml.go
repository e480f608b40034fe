package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax edits the text at the parser's offsets. The keys that it adds must be bare ones.
type tomlSyntax struct{}

func (tomlSyntax) decode(text string) (tree, error) {
	decoded := tree{}
	err := toml.Unmarshal([]byte(text), &decoded)
	if err == nil {
		return decoded, nil
	}
	line := 1
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = decodeErr.Position()
	}
	return nil, syntaxError(line)
}

// statement is a table header, or a key with its value.
type statement struct {
	// key is the whole key, and table the header or the inline table that holds it.
	key, table key
	header     bool
	// opens is set if the value is an inline table, and inline for each member of one.
	opens, inline bool
	// The value is text[value:end].
	start, value, end int
}

// statements lists them in the order of the text, so an inline table precedes its members.
func statements(text string) (all []statement) {
	var parser unstable.Parser
	var table key
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			all = append(all, assignments(text, node, table, false)...)
			continue
		}
		var afterKey int
		table, afterKey = keyOf(node)
		all = append(all, statement{key: table, table: table, header: true, start: lineStart(text, afterKey), end: skip(text, afterKey, " \t]")})
	}
	return all
}

func assignments(text string, node *unstable.Node, table key, inline bool) []statement {
	names, afterKey := keyOf(node)
	s := statement{
		key: table.child(names...), table: table, opens: node.Value().Kind == unstable.InlineTable, inline: inline,
		start: int(node.Raw.Offset), value: skip(text, afterKey, " \t="), end: int(node.Raw.Offset + node.Raw.Length),
	}
	all := []statement{s}
	if !s.opens {
		return all
	}
	for members := node.Value().Children(); members.Next(); {
		all = append(all, assignments(text, members.Node(), s.key, true)...)
	}
	return all
}

func keyOf(node *unstable.Node) (names key, end int) {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		names = append(names, string(part.Data))
		end = int(part.Raw.Offset + part.Raw.Length)
	}
	return names, end
}

func skip(text string, offset int, characters string) int {
	return len(text) - len(strings.TrimLeft(text[offset:], characters))
}

func (tomlSyntax) source(text string, at key) string {
	for _, s := range statements(text) {
		if !s.header && slices.Equal(s.key, at) {
			return text[s.value:s.end]
		}
	}
	return ""
}

func (tomlSyntax) set(text string, at key, value string) (string, error) {
	all := statements(text)
	var sibling *statement   // the last one that a key of the same table can follow
	var enclosing *statement // the innermost inline table on the way to the key
	for _, s := range all {
		switch {
		case !s.header && slices.Equal(s.key, at):
			return text[:s.value] + value + text[s.end:], nil
		case s.opens && at.within(s.key):
			enclosing = &s
		case !s.header && at.within(s.key):
			return "", fmt.Errorf("%s is not a table", s.key)
		case s.key.within(at):
			return "", errors.New("it is a table")
		case s.key.within(at.parent()) && at.parent().within(s.table):
			sibling = &s
		}
	}
	nl := newline(text)
	assignment := " = " + value
	switch {
	case enclosing != nil:
		return appendInline(text, all, *enclosing, at[len(enclosing.key):].String()+assignment), nil
	case sibling != nil:
		indent := text[lineStart(text, sibling.start):skip(text, sibling.start, " \t")]
		return insertLines(text, lineEnd(text, sibling.end), indent+at[len(sibling.table):].String()+assignment), nil
	case len(at) > 1:
		return insertLines(text, len(text), nl+"["+at.parent().String()+"]"+nl+at[len(at)-1]+assignment), nil
	case len(all) > 0:
		return insertLines(text, aboveComments(text, lineStart(text, all[0].start)), at.String()+assignment+nl), nil
	}
	return insertLines(text, len(text), at.String()+assignment), nil
}

func appendInline(text string, all []statement, table statement, member string) string {
	at := table.value + 1
	lead := ""
	for _, s := range all {
		if s.inline && slices.Equal(s.table, table.key) {
			at = s.end
			lead = ", "
		}
	}
	return text[:at] + lead + member + text[at:]
}

func insertLines(text string, offset int, lines string) string {
	if offset > 0 && text[offset-1] != '\n' {
		return text + newline(text) + lines // a file with no final newline keeps that
	}
	return text[:offset] + lines + newline(text) + text[offset:]
}

// aboveComments moves up past the comments that belong to the line at offset. A
// directive such as #:schema has to stay at the top.
func aboveComments(text string, offset int) int {
	for offset > 0 {
		above := lineStart(text, offset-1)
		if line := strings.TrimSpace(text[above:offset]); !strings.HasPrefix(line, "#") || strings.HasPrefix(line, "#:") {
			break
		}
		offset = above
	}
	return offset
}

func (tomlSyntax) remove(text string, at key) string {
	for _, s := range statements(text) {
		if !slices.Equal(s.key, at) {
			continue
		}
		if s.inline {
			return removeInline(text, s)
		}
		if !restOfLineIsBlank(text, s.end) {
			return text[:s.start] + strings.TrimLeft(text[s.end:], " \t") // the comment stays
		}
		before := text[:lineStart(text, s.start)]
		after := text[lineEnd(text, s.end):]
		nl := newline(text)
		// The blank line that set put beside it goes too.
		if s.header && strings.HasSuffix(nl+before, nl+nl) {
			before = strings.TrimSuffix(before, nl)
		} else if before == "" {
			after = strings.TrimPrefix(after, nl)
		}
		if after == "" && !strings.HasSuffix(text, "\n") {
			return strings.TrimSuffix(before, nl)
		}
		return before + after
	}
	return text
}

// removeInline takes a member out of an inline table, with one of the commas beside it.
func removeInline(text string, member statement) string {
	before, after := text[:member.start], text[member.end:]
	if rest, ok := strings.CutSuffix(strings.TrimRight(before, " \t"), ","); ok {
		return rest + after
	}
	return before + strings.TrimPrefix(strings.TrimLeft(after, " \t"), ",")
}
