package traeaccount

import (
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// fields is an object in the replies of a sign-in, where one value has several
// names, any letter case, and may be JSON inside a string. It is nil for anything else.
type fields []jsonx.Member

func fieldsOf(value jsonx.Value) fields {
	if value.Kind() == '"' {
		value = jsonx.Value(jsonx.Text(value))
	}
	if !jsonx.IsObject(value) {
		return nil
	}
	return append(fields{}, jsonx.Members(value)...)
}

// first returns what read makes of the first of these names that has a value.
func first[T comparable](f fields, read func(jsonx.Value) T, names []string) T {
	var zero T
	for _, name := range names {
		for _, member := range f {
			if !strings.EqualFold(member.Name, name) {
				continue
			}
			if value := read(member.Value); value != zero {
				return value
			}
		}
	}
	return zero
}

func (f fields) text(names ...string) string {
	return first(f, func(value jsonx.Value) string { return First(jsonx.Text(value)) }, names)
}

func (f fields) time(names ...string) Millis { return first(f, timestamp, names) }

func (f fields) object(name string) fields {
	for _, member := range f {
		if strings.EqualFold(member.Name, name) {
			return fieldsOf(member.Value)
		}
	}
	return nil
}

func (f fields) or(other fields) fields {
	if f != nil {
		return f
	}
	return other
}

// search is like text, but also looks in nested values, level by level down to a limit.
func (f fields) search(names ...string) string {
	level := []jsonx.Value{jsonx.Object(f)}
	for range 16 {
		var below []jsonx.Value
		for _, value := range level {
			var items []jsonx.Value
			if value.Kind() == '[' && jsonx.Unmarshal(value, &items) == nil {
				below = append(below, items...)
			}
			object := fieldsOf(value)
			if found := object.text(names...); found != "" {
				return found
			}
			for _, member := range object {
				below = append(below, member.Value)
			}
		}
		level = below
	}
	return ""
}
