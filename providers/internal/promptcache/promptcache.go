// Package promptcache places Claude's cache markers in a request. Claude caches nothing
// without one, and then bills an agent's whole history again on every turn.
//
// A marker writes the prompt up to its block into the cache. A later request reads that
// entry if it has a marker on the same block, or at most lookBack blocks further on.
package promptcache

import (
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	// maxMarkers is the most that Claude takes in one request.
	maxMarkers = 4
	lookBack   = 20

	standardMarker = `{"type":"ephemeral"}`
)

// Section says where in the prompt a block stands.
type Section int

// The sections. Input is all that the client says after the instructions: user text and tool results.
const (
	Tool Section = iota
	Instruction
	Input
	Reply
)

// Block is one block of the upstream's request.
type Block struct {
	Section Section
	// Marker points at its cache_control field. It is nil for a block that can have none.
	Marker *jsonx.Value
}

func (b Block) isMarked() bool { return b.Marker != nil && len(*b.Marker) > 0 }

// Place sets the markers that a request lacks. blocks are in the order in which Claude reads
// them: tools, instructions, messages. It reports whether it removed one of the client's own.
func Place(blocks []Block) (removed bool) {
	var marked []int
	for i, block := range blocks {
		if block.isMarked() {
			marked = append(marked, i)
		}
	}
	switch {
	case len(marked) == 0:
		placeOwn(blocks)
	case len(marked) < maxMarkers:
		bridgeLongTurn(blocks, marked)
	case len(marked) > maxMarkers:
		// The first is the prefix that sessions share, and the last ones are the longest prefixes.
		for _, i := range marked[1 : len(marked)-maxMarkers+1] {
			*blocks[i].Marker = nil
		}
		return true
	}
	return false
}

// placeOwn marks the instructions, which other sessions share; the end of the last request,
// to read what that one wrote; and the end of this one.
func placeOwn(blocks []Block) {
	for _, i := range []int{lastOf(blocks, Tool, Instruction), endOfLastRequest(blocks), lastOf(blocks, Input)} {
		if i >= 0 {
			*blocks[i].Marker = jsonx.Value(standardMarker)
		}
	}
}

// bridgeLongTurn adds one marker if the client's own are too far past the last request's
// end to find its entry, as after a turn with many parallel calls.
func bridgeLongTurn(blocks []Block, marked []int) {
	end := endOfLastRequest(blocks)
	next := slices.IndexFunc(marked, func(i int) bool { return i >= end })
	if end < 0 || next < 0 || marked[next]-end < lookBack {
		return
	}
	*blocks[end].Marker = *blocks[marked[next]].Marker // a shorter lifetime may not come before a longer one
}

// endOfLastRequest returns the last input before the model's last reply, or -1.
func endOfLastRequest(blocks []Block) int {
	for i := lastOf(blocks, Input); i >= 0; i-- {
		if blocks[i].Section == Reply {
			return lastOf(blocks[:i], Input)
		}
	}
	return -1
}

// lastOf returns the last block of these sections that can have a marker, or -1.
func lastOf(blocks []Block, sections ...Section) int {
	for i, block := range slices.Backward(blocks) {
		if block.Marker != nil && slices.Contains(sections, block.Section) {
			return i
		}
	}
	return -1
}

// Remove takes all markers away, and reports whether there was one.
func Remove(blocks []Block) (removed bool) {
	for _, block := range blocks {
		if block.isMarked() {
			*block.Marker = nil
			removed = true
		}
	}
	return removed
}
