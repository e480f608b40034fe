package jsonx

import "bytes"

// Series decodes the events of one stream. Most servers repeat an event byte for
// byte but for the one string that carries the delta, and then only that string
// is read. The result is always what Unmarshal would give. The zero value is ready.
type Series[T any] struct {
	last          T
	delta         *Value // within last
	before, after []byte // the text of last around it
}

// Decode returns the next event, which is valid until the next call and must not be changed.
// deltaOf points to the string of an event that is likely to change, or is nil.
func (s *Series[T]) Decode(data []byte, deltaOf func(*T) *Value) (*T, error) {
	if s.delta != nil {
		rest, starts := bytes.CutPrefix(data, s.before)
		if delta, ends := bytes.CutSuffix(rest, s.after); starts && ends && isString(delta) {
			*s.delta = append((*s.delta)[:0], delta...)
			return &s.last, nil
		}
	}

	var zero T
	s.last, s.delta = zero, nil
	if err := Unmarshal(data, &s.last); err != nil {
		return nil, err
	}
	if delta := deltaOf(&s.last); delta != nil && isString(*delta) {
		if at := bytes.Index(data, *delta); at >= 0 && !bytes.Contains(data[at+1:], *delta) { // or its place is in doubt
			s.delta, s.before, s.after = delta, append(s.before[:0], data[:at]...), append(s.after[:0], data[at+len(*delta):]...)
		}
	}
	return &s.last, nil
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
