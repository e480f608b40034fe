package upstream

import (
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
		delta, t.half = slices.Concat(delta[:1], t.half, delta[1:]), nil
	}
	if at := len(delta) - len(`\ud83d"`); at > 0 && isHighSurrogateAt(delta, at) {
		t.half = slices.Clone(delta[at : len(delta)-1])
		delta = append(delta[:at:at], '"')
	}
	return jsonx.Text(delta)
}

func isHighSurrogateAt(quoted []byte, at int) bool {
	if quoted[at] != '\\' || quoted[at+1] != 'u' || quoted[at+2]|0x20 != 'd' || !strings.Contains("89abAB", string(quoted[at+3])) {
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

// Calls sorts the tool-call deltas of one reply into calls. Servers leave out the
// index, give every call the same one, leave out the ID, repeat the name, or send
// the name late. The zero value is ready.
type Calls struct {
	all       []*call
	byIndex   map[int]*call
	byID      map[string]*call
	last      *call
	announced int
}

type call struct {
	number    int // as in Event.Index, once the name is known
	id, name  string
	index     *int
	deltas    TextDeltas
	arguments strings.Builder
	nesting   jsonx.Nesting
	empty     bool // the arguments so far were "{}"
}

// Add appends the events that delta amounts to.
func (c *Calls) Add(events []providers.Event, delta CallDelta) []providers.Event {
	target := c.find(delta)
	piece := string(delta.Arguments)
	if delta.Arguments.Kind() != '{' {
		piece = target.deltas.Next(delta.Arguments)
	}
	switch {
	case target.arguments.Len() == 0 && strings.TrimSpace(piece) == "{}":
		piece, target.empty = "", true // some servers send this ahead of the real arguments
	case target.nesting.Closed() && (piece == target.arguments.String() || piece == "{}"):
		piece = "" // and some repeat the whole call at the end
	}
	target.arguments.WriteString(piece)
	jsonx.Feed(&target.nesting, piece)

	if target.name == "" {
		if delta.Name == "" {
			return events
		}
		target.name, target.number = delta.Name, c.announced
		c.announced++
		events = append(events, providers.Event{Kind: providers.Call, Index: target.number, CallID: target.id, Name: target.name})
		piece = target.arguments.String()
	}
	if piece == "" {
		return events
	}
	return append(events, providers.Event{Kind: providers.Arguments, Index: target.number, Text: piece})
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
	if target == nil || target.isFollowedBy(delta) {
		target = &call{}
		if delta.Index != nil {
			target.index = new(*delta.Index)
		}
		c.all = append(c.all, target)
	}
	if target.id = cmp.Or(target.id, delta.ID); target.id != "" {
		c.byID[target.id] = target
	}
	if delta.Index != nil {
		c.byIndex[*delta.Index] = target
	}
	c.last = target
	return target
}

// isFollowedBy reports whether delta opens a new call in the place that c had.
func (c *call) isFollowedBy(delta CallDelta) bool {
	otherID := delta.ID != "" && c.id != "" && delta.ID != c.id
	if delta.Name == "" || c.name == "" {
		return otherID && delta.Index == nil && !c.nesting.Open()
	}
	if delta.Name != c.name {
		return true
	}
	if otherID {
		return !c.nesting.Open()
	}
	// The same name and no new ID: a second call, if it brings arguments of its own.
	arguments := cmp.Or(jsonx.Text(delta.Arguments), string(delta.Arguments))
	repeats := arguments == c.arguments.String() && (delta.ID != "" || delta.Index != nil)
	return c.nesting.Closed() && strings.HasPrefix(arguments, "{") && !repeats
}

// Any reports whether a call has been announced.
func (c *Calls) Any() bool { return c.announced > 0 }

// Cut reports whether the arguments of a call end inside a string or a bracket.
func (c *Calls) Cut() bool {
	return slices.ContainsFunc(c.all, func(one *call) bool { return one.nesting.Open() })
}

// Nameless reports whether arguments came for a call that never got a name.
func (c *Calls) Nameless() bool {
	return slices.ContainsFunc(c.all, func(one *call) bool { return one.name == "" && (one.arguments.Len() > 0 || one.empty) })
}
