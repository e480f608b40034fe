package jsonx

import (
	"bytes"
	"slices"
)

// Series decodes the events of one stream. Most servers repeat an event byte for
// byte, except for the one string that carries the delta, and then only that string
// is read. The result is always what Unmarshal would give. The zero value is ready.
type Series[T any] struct {
	// Two, since a server may follow each delta with an event of another shape.
	shapes [2]shape[T]
	older  int
}

type shape[T any] struct {
	event         T
	delta         *Value // within event
	before, after []byte // the text of event around it
}

// Decode returns the next event, which is valid until the next call and must not be changed.
// deltaOf points to the string of an event that is likely to change, or is nil.
func (s *Series[T]) Decode(data []byte, deltaOf func(*T) *Value) (*T, error) {
	for _, i := range [...]int{otherShape(s.older), s.older} {
		known := &s.shapes[i]
		if delta, ok := known.match(data); ok {
			*known.delta = append((*known.delta)[:0], delta...)
			s.older = otherShape(i)
			return &known.event, nil
		}
	}
	next := &s.shapes[s.older]
	s.older = otherShape(s.older)
	if err := next.learn(data, deltaOf); err != nil {
		return nil, err
	}
	return &next.event, nil
}

func otherShape(i int) int { return 1 - i }

// match returns the delta of data, if the rest of data is the same as this shape.
func (s *shape[T]) match(data []byte) (delta []byte, ok bool) {
	if s.delta == nil {
		return nil, false
	}
	rest, starts := bytes.CutPrefix(data, s.before)
	delta, ends := bytes.CutSuffix(rest, s.after)
	return delta, starts && ends && isString(delta)
}

// learn decodes data in full, and notes where its delta is.
func (s *shape[T]) learn(data []byte, deltaOf func(*T) *Value) error {
	var zero T
	s.event = zero
	s.delta = nil
	if err := Unmarshal(data, &s.event); err != nil {
		return err
	}
	delta := deltaOf(&s.event)
	if delta == nil || !isString(*delta) {
		return nil
	}
	at := bytes.Index(data, *delta)
	if at < 0 || bytes.Contains(data[at+1:], *delta) {
		return nil // the delta's position is not certain
	}
	s.delta = delta
	s.before = append(s.before[:0], data[:at]...)
	s.after = append(s.after[:0], data[at+len(*delta):]...)
	return nil
}

// Longest returns the longest of the values that are strings, or nil.
func Longest(values ...*Value) (longest *Value) {
	for _, v := range values {
		if v.Kind() == '"' && (longest == nil || len(*v) > len(*longest)) {
			longest = v
		}
	}
	return longest
}

func isString(v Value) bool {
	if len(v) < len(`""`) || v[0] != '"' || v[len(v)-1] != '"' {
		return false
	}
	// Most deltas have no escape, and setting up the library's check takes longer than reading them.
	return !slices.ContainsFunc(v[1:len(v)-1], needsEscape) || v.IsValid(tolerant)
}

func needsEscape(c byte) bool { return c < ' ' || c == '"' || c == '\\' }
