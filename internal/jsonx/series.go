package jsonx

import "bytes"

// Series decodes the events of one stream. Most servers repeat an event byte for
// byte but for the one string that carries the delta, and then only that string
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
	for _, i := range [...]int{1 - s.older, s.older} {
		if known := &s.shapes[i]; known.take(data) {
			s.older = 1 - i
			return &known.event, nil
		}
	}
	next := &s.shapes[s.older]
	s.older = 1 - s.older
	if err := next.learn(data, deltaOf); err != nil {
		return nil, err
	}
	return &next.event, nil
}

func (s *shape[T]) take(data []byte) bool {
	if s.delta == nil {
		return false
	}
	rest, starts := bytes.CutPrefix(data, s.before)
	delta, ends := bytes.CutSuffix(rest, s.after)
	if !starts || !ends || !isString(delta) {
		return false
	}
	*s.delta = append((*s.delta)[:0], delta...)
	return true
}

func (s *shape[T]) learn(data []byte, deltaOf func(*T) *Value) error {
	var zero T
	s.event, s.delta = zero, nil
	if err := Unmarshal(data, &s.event); err != nil {
		return err
	}
	if delta := deltaOf(&s.event); delta != nil && isString(*delta) {
		if at := bytes.Index(data, *delta); at >= 0 && !bytes.Contains(data[at+1:], *delta) { // or its place is in doubt
			s.delta, s.before, s.after = delta, append(s.before[:0], data[:at]...), append(s.after[:0], data[at+len(*delta):]...)
		}
	}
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
	return len(v) >= len(`""`) && v[0] == '"' && v[len(v)-1] == '"' && v.IsValid(tolerant)
}
