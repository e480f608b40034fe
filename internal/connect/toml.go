package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax edits keys under headers and dotted keys, and refuses inline tables. The
// keys that it adds must be bare ones.
type tomlSyntax struct{}

func (tomlSyntax) decode(text string) (tree, error) {
	decoded, line := tree{}, 1
	err := toml.Unmarshal([]byte(text), &decoded)
	if err == nil {
		return decoded, nil
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = fault.Position()
	}
	return nil, syntaxError(line)
}

// statement is a table header, or a key with its value.
type statement struct {
	// key is the whole key, and table the header that it stands under.
	key, table key
	header     bool
	// The value is text[value:end].
	start, value, end int
}

func statements(text string) (all []statement) {
	var parser unstable.Parser
	var table key
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		var names key
		var afterKey int
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			names, afterKey = append(names, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		}
		s := statement{start: lineStart(text, afterKey), header: node.Kind != unstable.KeyValue}
		if s.header {
			table = names
			s.key, s.end = names, len(text)-len(strings.TrimLeft(text[afterKey:], " \t]"))
		} else {
			s.key, s.end = table.child(names...), int(node.Raw.Offset+node.Raw.Length)
			s.value = len(text) - len(strings.TrimLeft(text[afterKey:], " \t="))
		}
		s.table = table
		all = append(all, s)
	}
	return all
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
	var sibling *statement // the last one that a key of the same table can follow
	for _, s := range all {
		switch {
		case !s.header && slices.Equal(s.key, at):
			return text[:s.value] + value + text[s.end:], nil
		case !s.header && at.within(s.key):
			return "", fmt.Errorf("%s is written as a value or an inline table, and has to be a [table]", s.key)
		case s.key.within(at):
			return "", errors.New("it is a table")
		case s.key.within(at.parent()) && at.parent().within(s.table):
			sibling = &s
		}
	}
	nl, assignment := newline(text), " = "+value
	switch {
	case sibling != nil:
		indent := indentAt(text, sibling.end)
		if !sibling.header {
			indent = indentAt(text, sibling.value)
		}
		return insertLines(text, lineEnd(text, sibling.end), indent+at[len(sibling.table):].String()+assignment), nil
	case len(at) > 1:
		return insertLines(text, len(text), nl+"["+at.parent().String()+"]"+nl+at[len(at)-1]+assignment), nil
	case len(all) > 0:
		return insertLines(text, aboveComments(text, all[0].start), at.String()+assignment+nl), nil
	}
	return insertLines(text, len(text), at.String()+assignment), nil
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
		if !restOfLineIsBlank(text, s.end) {
			return text[:s.start] + strings.TrimLeft(text[s.end:], " \t") // the comment stays
		}
		before, nl := text[:s.start], newline(text)
		if s.header && strings.HasSuffix(before, nl+nl) {
			before = strings.TrimSuffix(before, nl)
		}
		return before + text[lineEnd(text, s.end):]
	}
	return text
}
