package connect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// jsonSyntax is JSON with comments and trailing commas. It edits the text at the parser's offsets.
type jsonSyntax struct{}

// parseJSON also accepts a last line that is a comment with no newline.
func parseJSON(text string) (hujson.Value, error) { return hujson.Parse([]byte(text + "\n")) }

// withRoot adds the outer braces to a text that is empty or all comments.
func withRoot(text string) string {
	if strings.HasPrefix(text, "{") {
		return text
	}
	rooted := text
	if text != "" && !strings.HasSuffix(text, "\n") {
		rooted += newline(text)
	}
	rooted += "{}" + newline(text)
	if root, err := parseJSON(rooted); err == nil && root.StartOffset >= len(text) {
		return rooted
	}
	return text
}

func (jsonSyntax) decode(text string) (decoded tree, err error) {
	root, err := parseJSON(withRoot(text))
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line) // it has no type for its errors
		return nil, syntaxError(min(line, 1+strings.Count(text, "\n")))
	}
	start := min(root.StartOffset, len(text))
	root.Standardize()
	err = jsonx.Unmarshal(root.Pack(), &decoded)
	if err != nil || root.Value.Kind() != '{' {
		return nil, syntaxError(1 + strings.Count(text[:start], "\n"))
	}
	return decoded, nil
}

// isPlainJSON reports whether a text has neither comments nor trailing commas.
func isPlainJSON(text string) bool {
	root, err := parseJSON(text)
	return err == nil && root.IsStandard()
}

// hasComment takes the text between two tokens.
func hasComment(gap string) bool { return strings.Trim(gap, whitespace) != "" }

// descend follows a key as far as it exists, and returns the last value with its depth.
func descend(text string, at key) (value hujson.Value, depth int) {
	value, _ = parseJSON(text)
	for _, name := range at {
		members, i := member(value, name)
		if i < 0 {
			break
		}
		value = members[i].Value
		depth++
	}
	return value, depth
}

// member finds a name in an object, or returns -1. If the name is repeated, it finds the last, as clients do.
func member(value hujson.Value, name string) (members []hujson.ObjectMember, index int) {
	index = -1
	if object, ok := value.Value.(*hujson.Object); ok {
		members = object.Members
	}
	for i := range members {
		if literal, ok := members[i].Name.Value.(hujson.Literal); ok && literal.String() == name {
			index = i
		}
	}
	return members, index
}

func (jsonSyntax) source(text string, at key) string {
	if value, depth := descend(text, at); depth == len(at) {
		return text[value.StartOffset:value.EndOffset]
	}
	return ""
}

func (s jsonSyntax) set(text string, at key, value string) (string, error) {
	text = withRoot(text)
	found, depth := descend(text, at)
	if depth == len(at) {
		return text[:found.StartOffset] + value + text[found.EndOffset:], nil
	}
	object, ok := found.Value.(*hujson.Object)
	if !ok {
		return "", fmt.Errorf("%s is not an object", at[:depth])
	}
	var last *item
	if n := len(object.Members); n > 0 {
		last = &item{object.Members[n-1].Name, object.Members[n-1].Value}
	}
	if depth == len(at)-1 {
		return appendItem(text, found, last, quote(at[depth])+": "+value), nil
	}
	return s.set(appendItem(text, found, last, quote(at[depth])+": {}"), at, value)
}

// item is an object's member: head is its name, and tail its value. For an array's element, both are the element.
type item struct{ head, tail hujson.Value }

// comma returns the offset of the comma after a value, or -1.
func comma(text string, value hujson.Value) int {
	if at := value.EndOffset + len(value.AfterExtra); text[at] == ',' {
		return at
	}
	return -1
}

// appendItem adds to an object or an array in the style of its last item, which may be nil.
func appendItem(text string, container hujson.Value, last *item, addition string) string {
	closing := container.EndOffset - 1
	at := len(strings.TrimRight(text[:closing], whitespace)) // after any comment
	spansLines := strings.Contains(text[container.StartOffset:closing], "\n")
	outer := newline(text) + indentAt(text, container.StartOffset)
	lead := outer + indentUnit(text)
	switch {
	case last == nil && !spansLines:
		return text[:at] + lead + addition + outer + text[closing:]
	case last == nil:
		return text[:at] + lead + addition + text[at:]
	case !spansLines:
		lead = " "
	case lineStart(text, last.head.StartOffset) > container.StartOffset:
		lead = newline(text) + indentAt(text, last.head.StartOffset)
	}
	if comma(text, last.tail) >= 0 {
		return text[:at] + lead + addition + "," + text[at:]
	}
	return text[:last.tail.EndOffset] + "," + text[last.tail.EndOffset:at] + lead + addition + text[at:]
}

// indentUnit returns one level of the file's indentation.
func indentUnit(text string) (unit string) {
	root, _ := parseJSON(text)
	if object, ok := root.Value.(*hujson.Object); ok && len(object.Members) > 0 {
		unit = indentAt(text, object.Members[0].Name.StartOffset)
	}
	return cmp.Or(unit, "  ")
}

func (jsonSyntax) remove(text string, at key) string {
	parent, depth := descend(text, at.parent())
	members, i := member(parent, at[len(at)-1])
	if depth < len(at)-1 || i < 0 {
		return text
	}
	start, end := members[i].Name.StartOffset, members[i].Value.EndOffset
	inside := parent.StartOffset + 1
	if len(members) == 1 && strings.Trim(text[inside:start]+text[end:parent.EndOffset-1], ","+whitespace) == "" {
		return text[:inside] + text[parent.EndOffset-1:]
	}
	separator := comma(text, members[i].Value)
	if separator >= 0 {
		text = text[:separator] + text[separator+1:]
	}
	// The line break before it must stay if more follows on its line: it may end a comment.
	gap := string(members[i].Name.BeforeExtra)
	onlyBraceFollows := text[end] == '}' && !hasComment(gap)
	if restOfLineIsBlank(text, end) || onlyBraceFollows || !strings.Contains(gap, "\n") {
		start = len(strings.TrimRight(text[:start], whitespace))
	}
	text = text[:start] + text[end:]
	if separator < 0 && i > 0 {
		separator = comma(text, members[i-1].Value)
		text = text[:separator] + text[separator+1:]
	}
	return text
}
