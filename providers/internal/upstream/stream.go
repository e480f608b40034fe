package upstream

import (
	"bytes"
	"io"
	"iter"

	"github.com/xadapter/x-adapter/providers"
)

// Emit passes one event on. When it returns false, the caller wants no more.
type Emit func(providers.Event) bool

// Stream adapts a function that emits events and returns an error to Provider.Stream.
func Stream(run func(Emit) error) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		wanted := true
		err := run(func(event providers.Event) bool {
			if wanted {
				wanted = yield(event, nil)
			}
			return wanted
		})
		if err != nil && wanted {
			yield(providers.Event{}, err)
		}
	}
}

// Batch emits what one upstream event amounts to, or Progress if that is nothing.
// more says that the next upstream event has already arrived.
func (emit Emit) Batch(events []providers.Event, more bool) bool {
	if len(events) == 0 {
		return emit(providers.Event{Kind: providers.Progress, More: more})
	}
	for i, event := range events {
		event.More = more || i < len(events)-1
		if !emit(event) {
			return false
		}
	}
	return true
}

// Dropped emits a Dropped event for each name.
func (emit Emit) Dropped(names []string) bool {
	for _, name := range names {
		if !emit(providers.Event{Kind: providers.Dropped, Text: name}) {
			return false
		}
	}
	return true
}

// WithoutDone removes the [DONE] that some servers add to a reply that is one JSON document.
func WithoutDone(document []byte) []byte {
	before, found := bytes.CutSuffix(bytes.TrimSpace(document), []byte("[DONE]"))
	if !found || len(before) == 0 {
		return document
	}
	return bytes.TrimSuffix(bytes.TrimSpace(before), []byte("data:"))
}

// FirstByte waits for the first byte of a reply that is neither white space nor
// part of a byte order mark. It returns the reply from that byte on.
func FirstByte(body io.Reader) (byte, io.Reader, error) {
	head := make([]byte, 1)
	for {
		if _, err := io.ReadFull(body, head); err != nil {
			return 0, nil, err
		}
		if bytes.IndexByte([]byte(" \t\r\n\uFEFF"), head[0]) < 0 {
			return head[0], io.MultiReader(bytes.NewReader(head), body), nil
		}
	}
}
