package trae

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// node is a JSON value that can be edited without losing the order of its members
// or the digits of its numbers.
type node struct {
	kind jsontext.Kind
	// text is the content of a string, and the source of any other scalar.
	text string
	// members are those of an object or, without names, the items of an array.
	members []member
}

type member struct {
	name  string
	value *node
}

func object(members ...member) *node { return &node{kind: '{', members: members} }
func stringNode(text string) *node   { return &node{kind: '"', text: text} }

func parseTree(data []byte) (*node, error) {
	return readNode(jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)))
}

func readNode(in *jsontext.Decoder) (*node, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	n := &node{kind: token.Kind()}
	if n.kind != '{' && n.kind != '[' {
		n.text = token.String()
		return n, nil
	}
	for in.PeekKind() != '}' && in.PeekKind() != ']' {
		var next member
		if n.kind == '{' {
			if token, err = in.ReadToken(); err != nil {
				return nil, err
			}
			next.name = token.String()
		}
		if next.value, err = readNode(in); err != nil {
			return nil, err
		}
		n.members = append(n.members, next)
	}
	_, err = in.ReadToken()
	return n, err
}

func (n *node) appendTo(out []byte) []byte {
	var closing byte
	switch n.kind {
	case '{':
		closing = '}'
	case '[':
		closing = ']'
	case '"':
		return jsonx.AppendString(out, n.text)
	default:
		return append(out, n.text...)
	}
	out = append(out, byte(n.kind))
	for i, m := range n.members {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == '{' {
			out = append(jsonx.AppendString(out, m.name), ':')
		}
		out = m.value.appendTo(out)
	}
	return append(out, closing)
}

// is reports whether n exists and is of the kind.
func (n *node) is(kind jsontext.Kind) bool { return n != nil && n.kind == kind }

// get returns nil when there is no such member. Of repeated names, the last counts.
func (n *node) get(name string) *node {
	for _, m := range slices.Backward(n.members) {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// set replaces a member in its place, or adds it at the end.
func (n *node) set(name string, value *node) {
	for i, m := range slices.Backward(n.members) {
		if m.name == name {
			n.members[i].value = value
			return
		}
	}
	n.members = append(n.members, member{name, value})
}

func (n *node) remove(names ...string) {
	n.members = slices.DeleteFunc(n.members, func(m member) bool { return slices.Contains(names, m.name) })
}
