package wire

import (
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/ids"
)

const (
	maxDropped     = 32
	maxDroppedName = 48
)

// Dropped names what a request held that the upstream will not see as it was
// sent. An entry is "kind" or "kind:name".
type Dropped []string

// Add notes one thing. kind is a constant, so it is safe as a metric's label.
// name may be the client's, and is cut down to what is safe in a header.
func (d *Dropped) Add(kind, name string) {
	if name != "" {
		kind += ":" + ids.Safe(name[:min(len(name), maxDroppedName)])
	}
	if len(*d) < maxDropped && !slices.Contains(*d, kind) {
		*d = append(*d, kind)
	}
}

// Kinds returns each kind once.
func (d Dropped) Kinds() []string {
	var kinds []string
	for _, entry := range d {
		kind, _, _ := strings.Cut(entry, ":")
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
