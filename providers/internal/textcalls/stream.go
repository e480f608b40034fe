package textcalls

import (
	"iter"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Stream is a reply, as providers.Provider gives it.
type Stream = iter.Seq2[providers.Event, error]

// filter rewrites the events of one reply.
type filter interface {
	// take adds to out what one event becomes. An error ends the reply after them.
	take(event providers.Event, out *batch) error
	// release adds to out what a reply that has failed still holds back.
	release(out *batch)
}

// batch is the events that are ready to go on.
type batch []providers.Event

func (b *batch) add(event providers.Event) { *b = append(*b, event) }

func (b *batch) addText(kind providers.EventKind, text string) {
	if text != "" {
		b.add(providers.Event{Kind: kind, Text: text})
	}
}

func (b *batch) addCalls(calls []Call) {
	for i, call := range calls {
		b.add(providers.Event{Kind: providers.Call, Index: i, Name: call.Name, CallID: ids.NewCall()})
		b.add(providers.Event{Kind: providers.Arguments, Index: i, Text: call.Arguments})
	}
}

// apply passes a reply through a filter. An event that is held back goes on as
// Progress, so that a long call is not taken for silence.
func apply(reply Stream, f filter) Stream {
	return upstream.Stream(func(emit upstream.Emit) error {
		var out batch
		for event, err := range reply {
			out = out[:0]
			if err == nil {
				err = f.take(event, &out)
			} else {
				f.release(&out)
			}
			if err != nil && len(out) == 0 {
				return err
			}
			wanted := emit.Batch(out, event.More && err == nil)
			if err != nil || !wanted {
				return err
			}
		}
		return nil
	})
}

// endedNormally is false for a reply that was cut, which may have lost the text after a call.
func endedNormally(finish providers.Event) bool {
	return finish.Reason == providers.Stop || finish.Reason == providers.ToolCalls
}
