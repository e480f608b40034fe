package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"
)

// DecodeStrictly reads one JSON value in UTF-8 into v, and refuses any field
// that v does not declare.
func DecodeStrictly(data []byte, v any) error {
	if !utf8.Valid(data) || !json.Valid(data) {
		return errors.New("not one JSON value in UTF-8")
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	return dec.Decode(v)
}

// JSON encodes v. It panics on a value that has no encoding, which can only be
// a mistake in a simulator or a script.
func JSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
