package upstream

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// TextDeltas decodes the successive JSON strings of one text. Servers that cut
// text by UTF-16 units can end a delta in the middle of a character.
type TextDeltas struct{ half []byte }

// Next returns the whole characters of the next delta. Anything but a string is empty.
func (t *TextDeltas) Next(delta jsonx.Value) string {
	if delta.Kind() != '"' {
		return ""
	}
	if t.half != nil {
		delta = slices.Concat(delta[:1], t.half, delta[1:])
		t.half = nil
	}
	if at := len(delta) - len(`\ud83d"`); at > 0 && isHighSurrogateAt(delta, at) {
		t.half = slices.Clone(delta[at : len(delta)-1])
		delta = append(delta[:at:at], '"')
	}
	return jsonx.Text(delta)
}

func isHighSurrogateAt(quoted []byte, at int) bool {
	isEscape := quoted[at] == '\\' && quoted[at+1] == 'u'
	if !isEscape || strings.IndexByte("dD", quoted[at+2]) < 0 || strings.IndexByte("89abAB", quoted[at+3]) < 0 {
		return false
	}
	escaped := false
	for i := at - 1; quoted[i] == '\\'; i-- {
		escaped = !escaped
	}
	return !escaped
}

// CallDelta is one entry of a tool_calls array in a stream. Any field may be absent.
type CallDelta struct {
	Index *int
	ID    string
	Name  string
	// Arguments is a piece of JSON text in a string, or a whole object.
	Arguments jsonx.Value
}

func (d CallDelta) text() string {
	if d.Arguments.Kind() == '{' {
		return string(d.Arguments)
	}
	return jsonx.Text(d.Arguments)
}

// Calls sorts the tool-call deltas of one reply into calls. Servers leave out the
// index, give every call the same one, change it halfway, leave out the ID, repeat
// the name, or send the name late or in pieces. The zero value is ready.
type Calls struct {
	// Offered, if it is set, tells the first piece of a name from a whole one.
	Offered []providers.Tool
	// Cumulative allows for deltas that each hold all the arguments so far. The caller must then end with Release.
	Cumulative bool

	all       []*call
	byIndex   map[int]*call
	byID      map[string]*call
	last      *call
	announced int
}

type call struct {
	named     bool // the name is whole, and the call has been announced
	number    int  // as in Event.Index, once named
	id, name  string
	index     *int
	deltas    TextDeltas
	arguments strings.Builder
	nesting   jsonx.Nesting
	restated  restated
	empty     bool // the arguments so far were "{}"
}

// Add appends the events that delta amounts to.
func (c *Calls) Add(events []providers.Event, delta CallDelta) []providers.Event {
	target := c.find(delta)
	piece := target.take(delta.Arguments, c.Cumulative && target.named)
	if !target.named {
		if delta.Name != target.name {
			target.name += delta.Name
		}
		if target.name == "" || !target.hasArguments() && c.isPartOfName(target.name) {
			return events
		}
		target.named = true
		target.number = c.announced
		c.announced++
		events = append(events, providers.Event{Kind: providers.Call, Index: target.number, CallID: target.id, Name: target.name})
		piece = target.arguments.String()
	}
	if piece == "" {
		return events
	}
	return append(events, providers.Event{Kind: providers.Arguments, Index: target.number, Text: piece})
}

// take adds to the call's arguments, and returns what is new in them.
func (c *call) take(arguments jsonx.Value, mayRestate bool) string {
	piece := string(arguments)
	if arguments.Kind() != '{' {
		piece = c.deltas.Next(arguments)
	}
	first := c.arguments.Len() == 0
	trimmed := strings.TrimSpace(piece)
	switch {
	case first && (trimmed == "{}" || trimmed == "null"):
		c.empty = true
		piece = "" // some servers send this ahead of the real arguments
	case first && strings.HasPrefix(piece, "{}{"):
		piece = piece[len("{}"):] // and a proxy may have joined the two
	case c.nesting.Closed() && (piece == "{}" || c.isRepeatedBy(piece)):
		piece = "" // some repeat the whole call at the end
	case mayRestate && piece != "" && c.nesting.Open():
		if c.restated.hold(c.arguments.String(), piece) {
			return ""
		}
		piece = c.restated.release(c.arguments.String(), false) + piece
	}
	c.add(piece)
	return piece
}

func (c *call) add(piece string) {
	c.arguments.WriteString(piece)
	c.nesting.Feed(piece)
}

func (c *call) hasArguments() bool { return c.arguments.Len() > 0 || c.empty }

// isRepeatedBy ignores spacing, since a server that repeats arguments may have parsed them.
func (c *call) isRepeatedBy(arguments string) bool {
	again := jsonx.Value(arguments)
	if again.Kind() != '{' {
		return false
	}
	first := jsonx.Value(c.arguments.String())
	_, _ = first.Compact(), again.Compact() // what is not JSON stays as it is
	return bytes.Equal(first, again)
}

func (c *Calls) isPartOfName(name string) bool {
	return !slices.ContainsFunc(c.Offered, func(tool providers.Tool) bool { return tool.Name == name }) &&
		slices.ContainsFunc(c.Offered, func(tool providers.Tool) bool { return strings.HasPrefix(tool.Name, name) })
}

func (c *Calls) find(delta CallDelta) *call {
	if c.byID == nil {
		c.byIndex, c.byID = map[int]*call{}, map[string]*call{}
	}
	target := c.last
	if delta.Index != nil {
		target = c.byIndex[*delta.Index]
	}
	if known := c.byID[delta.ID]; known != nil && (delta.Index == nil || known.index != nil && *known.index == *delta.Index) {
		target = known
	}
	if target == nil && delta.Name == "" {
		target = c.awaiting(delta)
	}
	if target == nil || target.isFollowedBy(delta) {
		target = &call{}
		if delta.Index != nil {
			target.index = new(*delta.Index)
		}
		c.all = append(c.all, target)
	}
	target.id = cmp.Or(target.id, delta.ID)
	if target.id != "" {
		c.byID[target.id] = target
	}
	if delta.Index != nil {
		c.byIndex[*delta.Index] = target
	}
	c.last = target
	return target
}

// awaiting handles arguments that came under an unknown index: it returns the call that still needs them, or nil.
func (c *Calls) awaiting(delta CallDelta) *call {
	target := c.last
	if delta.ID != "" {
		target = c.byID[delta.ID]
	}
	if target == nil || !target.named || target.nesting.Closed() {
		return nil
	}
	arguments := delta.text()
	if arguments == "" || target.hasArguments() && arguments[0] == '{' {
		return nil
	}
	return target
}

// isFollowedBy reports whether delta opens a new call in the place that c had.
func (c *call) isFollowedBy(delta CallDelta) bool {
	otherID := delta.ID != "" && c.id != "" && delta.ID != c.id
	if delta.Name == "" || !c.named {
		return otherID && (c.nesting.Closed() || delta.Index == nil && !c.nesting.Open())
	}
	if delta.Name != c.name {
		return true
	}
	if otherID {
		return !c.nesting.Open()
	}
	// The same name and no new ID: a second call, if it brings arguments of its own.
	if !c.nesting.Closed() || !strings.HasPrefix(delta.text(), "{") {
		return false
	}
	return delta.ID == "" && delta.Index == nil || !c.isRepeatedBy(delta.text())
}

// Any reports whether a call has been announced.
func (c *Calls) Any() bool { return c.announced > 0 }

// Cut reports whether the arguments of a call end inside a string or a bracket.
func (c *Calls) Cut() bool {
	return slices.ContainsFunc(c.all, func(one *call) bool { return one.nesting.Open() })
}

// LacksArguments reports whether a call has no arguments, though its tool in Offered requires some.
func (c *Calls) LacksArguments() bool {
	return slices.ContainsFunc(c.all, func(one *call) bool {
		return strings.TrimSpace(one.arguments.String()) == "" && c.requiresArguments(one.name)
	})
}

func (c *Calls) requiresArguments(name string) bool {
	i := slices.IndexFunc(c.Offered, func(tool providers.Tool) bool { return tool.Name == name })
	if i < 0 {
		return false
	}
	var schema struct {
		Required []string `json:"required"`
	}
	_ = jsonx.Unmarshal(c.Offered[i].Schema, &schema) // a schema that cannot be read requires nothing
	return len(schema.Required) > 0
}

// Nameless reports whether a call was begun and never got a whole name.
func (c *Calls) Nameless() bool {
	return slices.ContainsFunc(c.all, func(one *call) bool { return !one.named && (one.name != "" || one.hasArguments()) })
}
