// Package adjust changes a request so that one model accepts it. It recognises the
// refusals that name their own fix, and remembers the fixes that worked.
//
// A new vendor quirk is one row of the table in table.go, and one case in its test.
package adjust

import (
	"slices"

	"github.com/xadapter/x-adapter/providers"
)

// Adjustment is one row of the table, with the value that a refusal gave it, if the row takes one.
type Adjustment struct {
	Name  string `json:"name"`
	Value string `json:"value,omitzero"`
}

func (a Adjustment) String() string {
	if a.Value == "" {
		return a.Name
	}
	return a.Name + ":" + a.Value
}

// Draft is an adjusted request, ready for a protocol's encoder. It shares with the
// client's request whatever did not change, so a row replaces a slice and never writes into it.
type Draft struct {
	providers.Request
	Options
	// Dropped names what was left out or replaced, by adjustments and by the encoder.
	Dropped []string
}

// Options are the adjustments that a providers.Request cannot express. An encoder follows
// those that its protocol has a use for, and calls Drop if one changes what it sends.
type Options struct {
	// LimitField is the name that the model demands for the output limit, or empty.
	LimitField string
	// ThinkingType is the type of Anthropic's thinking that the model demands, or empty.
	ThinkingType string
	// ThinkingTurnedOff says that the effort "none" is not the client's own wording, and may be put in the vendor's.
	ThinkingTurnedOff bool
	// MergeTurns joins neighbouring messages of one role, and starts with the user's.
	MergeTurns bool
	// AnswerResults puts an assistant message between a tool's result and a user message.
	AnswerResults bool
	// StandInReasoning sends reasoning with every message that makes calls.
	StandInReasoning bool
	// StandInSignature sends a thought signature with every message that makes calls.
	StandInSignature bool
	// NoMarkers leaves out all cache markers.
	NoMarkers bool

	forcesMarkers bool

	omitted, refusedKeywords []string
}

// Drop names something that the upstream does not get as the client sent it.
func (d *Draft) Drop(name string) {
	if !slices.Contains(d.Dropped, name) {
		d.Dropped = append(d.Dropped, name)
	}
}

// Allow is called by an encoder that is about to send a field of its own making.
// If the model refuses that field, Allow names it as dropped and returns false.
func (d *Draft) Allow(field string) bool {
	if !slices.Contains(d.omitted, field) {
		return true
	}
	d.Drop("field:" + field)
	return false
}

// newDraft applies what is right for every server, and then the adjustments in the order of the table.
func newDraft(req *providers.Request, adjustments []Adjustment) *Draft {
	d := &Draft{Request: *req}
	d.typeSchemaRoots()
	d.sayThinkingIsOff()
	if len(adjustments) > 0 {
		d.apply(adjustments)
	}
	d.keepWithinWindow()
	return d
}

func (d *Draft) apply(adjustments []Adjustment) {
	for i := range table {
		for _, adjustment := range adjustments {
			if adjustment.Name == table[i].name {
				table[i].apply(d, adjustment.Value)
			}
		}
	}
}

// with returns a new list that also holds next, in place of an earlier value of a row that takes only one.
func with(list []Adjustment, next ...Adjustment) []Adjustment {
	list = slices.Clone(list)
	for _, added := range next {
		list = slices.DeleteFunc(list, func(old Adjustment) bool {
			return old == added || old.Name == added.Name && !rowNamed(added.Name).many
		})
		list = append(list, added)
	}
	return list
}

// edited returns items after edit has seen a copy of each. It allocates only if edit reports a change.
func edited[T any](items []T, edit func(index int, item *T) (changed bool)) (result []T, changed bool) {
	result = items
	var item T
	for i := range items {
		item = items[i]
		if !edit(i, &item) {
			continue
		}
		if !changed {
			result = slices.Clone(items)
			changed = true
		}
		result[i] = item
	}
	return result, changed
}

// editParts edits the parts of every message, but not those inside a result.
func (d *Draft) editParts(edit func(message int, part *providers.Part) (changed bool)) (changed bool) {
	d.Messages, changed = edited(d.Messages, func(i int, message *providers.Message) (changed bool) {
		message.Parts, changed = edited(message.Parts, func(_ int, part *providers.Part) bool { return edit(i, part) })
		return changed
	})
	return changed
}

func textPart(text string) providers.Part {
	return providers.Part{Kind: providers.TextPart, Text: text}
}
