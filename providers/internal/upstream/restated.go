package upstream

import (
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// maxCoincidences is how many pieces in a row can restate the one before by chance.
const maxCoincidences = 16

// restated holds pieces of arguments of which each starts with the one before. Some
// servers send all the arguments so far in every delta, but a true fragment of
// nested JSON can look the same, and only what follows tells which it was.
type restated struct {
	latest  string
	lengths []int
}

// hold reports whether piece restates the arguments, of which sent have been passed on, and keeps it if so.
func (r *restated) hold(sent, piece string) bool {
	if !strings.HasPrefix(piece, sent) || !strings.HasPrefix(piece, r.latest) {
		return false
	}
	if r.latest == "" && jsonx.IsObject([]byte(sent+piece)) {
		return false
	}
	r.latest = piece
	if len(r.lengths) <= maxCoincidences {
		r.lengths = append(r.lengths, len(piece))
	}
	return true
}

// release returns what the held pieces add to sent. complete says that the model has finished the call.
func (r *restated) release(sent string, complete bool) string {
	if r.latest == "" {
		return ""
	}
	held := *r
	*r = restated{}
	if len(held.lengths) > maxCoincidences || complete && jsonx.IsObject([]byte(held.latest)) {
		return held.latest[len(sent):]
	}
	var fragments strings.Builder
	for _, length := range held.lengths {
		fragments.WriteString(held.latest[:length])
	}
	return fragments.String()
}

// Release appends the arguments that Cumulative has held back. complete says that the reply ended normally.
func (c *Calls) Release(events []providers.Event, complete bool) []providers.Event {
	for _, one := range c.all {
		piece := one.restated.release(one.arguments.String(), complete)
		if piece != "" {
			one.add(piece)
			events = append(events, providers.Event{Kind: providers.Arguments, Index: one.number, Text: piece})
		}
	}
	return events
}
