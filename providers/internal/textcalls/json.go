package textcalls

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// forgottenEscapes are the characters that models write raw in a string. Nothing else is repaired.
var forgottenEscapes = [256]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}

// cutJSON splits text after the object or array with which it starts.
func cutJSON(text string) (value jsonx.Value, rest string, err error) {
	if text == "" || (text[0] != '{' && text[0] != '[') {
		return nil, "", errIncomplete
	}
	var depth int
	var inString, escaped bool
	for i := range len(text) {
		c := text[i]
		if inString && !escaped && forgottenEscapes[c] != "" {
			value = append(value, forgottenEscapes[c]...)
			continue
		}
		value = append(value, c)
		switch {
		case escaped:
			escaped = false
		case c == '"':
			inString = !inString
		case inString:
			escaped = c == '\\'
		case c == '{', c == '[':
			depth++
		case c == '}', c == ']':
			depth--
		}
		if depth > 0 {
			continue
		}
		if !isStrictJSON(value) {
			return nil, "", errBadJSON
		}
		return value, text[i+1:], nil
	}
	return nil, "", errIncomplete
}

// isStrictJSON refuses a repeated key, since the client might act on the other value.
func isStrictJSON(value jsonx.Value) bool { return value.IsValid(jsontext.AllowInvalidUTF8(true)) }
