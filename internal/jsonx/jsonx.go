// Package jsonx sets the rules for all JSON that clients and upstreams send, on
// top of go-json-experiment/json. Such JSON holds lone surrogates, where a sender
// cut a text, and now and then a repeated name. Neither is an error here: the
// first becomes U+FFFD, and the later name wins.
package jsonx

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Value is raw JSON. As a struct field tagged `json:",embed"`, it holds the members
// that the struct has no field for.
type Value = jsontext.Value

var tolerant = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

// Unmarshal decodes data into v, and keeps no reference to data.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, tolerant) }

var validOnly = json.JoinOptions(tolerant, jsontext.AllowInvalidUTF8(false))

// UnmarshalLarge is Unmarshal for a document that is mostly text. It first takes the text to be
// valid, which the decoder checks anyway, so that ReadText need not check it again. v must point at a zero value.
func UnmarshalLarge(data []byte, v any) error {
	if json.Unmarshal(data, v, validOnly) == nil {
		return nil
	}
	reflect.ValueOf(v).Elem().SetZero()
	return Unmarshal(data, v)
}

// Marshal encodes v. It panics if v cannot be encoded, which takes a bug: a Value
// that no decoder has read, or a type that JSON cannot hold.
func Marshal(v any) []byte {
	data, err := json.Marshal(v, tolerant)
	mustEncode(v, err)
	return data
}

// Write appends the encoding of v to out, under the rules of Marshal.
func Write(out *bytes.Buffer, v any) { mustEncode(v, json.MarshalWrite(out, v, tolerant)) }

func mustEncode(v any, err error) {
	if err != nil {
		panic(fmt.Sprintf("jsonx: cannot encode %T", v))
	}
}

// Indent encodes v for files and terminals: two spaces a level, and a final newline.
func Indent(v any) []byte {
	value := Value(Marshal(v))
	_ = value.Indent(jsontext.WithIndent("  ")) // Marshal's output is valid
	return append(value, '\n')
}

// Present returns v, or nil if v is absent or null.
func Present(v Value) []byte {
	if len(v) == 0 || v.Kind() == 'n' {
		return nil
	}
	return v
}

// IsObject reports whether data is one valid JSON object.
func IsObject(data []byte) bool {
	return Value(data).Kind() == '{' && Value(data).IsValid(tolerant)
}

// Member is one name and value of an object.
type Member struct {
	Name  string
	Value Value
}

// Members splits a JSON object, in order. Anything else has none.
func Members(object []byte) []Member {
	if Value(object).Kind() != '{' {
		return nil
	}
	var members []Member
	dec := jsontext.NewDecoder(bytes.NewBuffer(object), tolerant)
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		var name, value Value
		if name, err = dec.ReadValue(); err != nil {
			break
		}
		member := Member{Name: Text(name)}
		if value, err = dec.ReadValue(); err == nil {
			member.Value = value.Clone()
			members = append(members, member)
		}
	}
	return members
}

// Object joins members into a JSON object.
func Object(members []Member) Value {
	object := []byte{'{'}
	for i, member := range members {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(AppendString(object, member.Name), ':'), member.Value...)
	}
	return append(object, '}')
}
