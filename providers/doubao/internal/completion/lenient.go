package completion

import (
	"bytes"
	"strconv"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// lenient is a T as the service may write it: plain, or as JSON inside a string.
// What cannot be parsed is ignored, as unknown events are.
type lenient[T any] struct {
	fields   T
	inString bool
	// garbled is the text, if it could not be parsed to its end.
	garbled []byte
}

func (l *lenient[T]) UnmarshalJSON(data []byte) error {
	*l = lenient[T]{inString: jsonx.Value(data).Kind() == '"'}
	if jsonx.Unmarshal(unwrap(data), &l.fields) != nil {
		l.garbled = bytes.Clone(data)
	}
	return nil
}

func unwrap(data []byte) []byte {
	if jsonx.Value(data).Kind() == '"' {
		return []byte(jsonx.Text(data))
	}
	return data
}

func decode[T any](data []byte) (fields T) {
	_ = jsonx.Unmarshal(unwrap(data), &fields)
	return fields
}

func number(value jsonx.Value) int {
	n, _ := strconv.Atoi(jsonx.Text(value))
	return n
}
