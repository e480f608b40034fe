package jsonx

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// DecodeError is a decoding error in words for the sender. It quotes none of the values.
type DecodeError struct {
	// Field is a path such as messages[2].content, or empty for the whole text.
	Field   string
	Problem string
}

func (e DecodeError) Error() string {
	if e.Field == "" {
		return e.Problem
	}
	return e.Field + " " + e.Problem
}

// Want is an error for UnmarshalJSONFrom methods. It completes "must be …".
type Want string

func (w Want) Error() string { return "must be " + string(w) }

// EndsEarly reports whether an error of Unmarshal means that the text was cut.
func EndsEarly(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) }

// Explain rewords an error of Unmarshal.
func Explain(err error) DecodeError {
	if EndsEarly(err) {
		return DecodeError{Problem: "the JSON ends too early"}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return DecodeError{Problem: fmt.Sprintf("the JSON is malformed at byte %d", syntax.ByteOffset)}
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return DecodeError{Problem: err.Error()}
	}
	want, ok := errors.AsType[Want](err)
	if !ok {
		want = describe(semantic.GoType)
	}
	if semantic.JSONPointer == "" {
		return DecodeError{Problem: "the JSON " + want.Error()}
	}
	return DecodeError{Field: fieldPath(semantic.JSONPointer), Problem: want.Error()}
}

func describe(typ reflect.Type) Want {
	if typ == nil {
		return "of another type"
	}
	switch typ.Kind() {
	case reflect.Pointer:
		return describe(typ.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}

func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	return fmt.Sprintf("%.200s", strings.TrimPrefix(path.String(), "."))
}
