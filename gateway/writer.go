package gateway

import (
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

// holdStatus is how long a stream's status waits for content. Until then, a
// refusal or a context overflow can still be an HTTP error, which clients act on.
const holdStatus = 15 * time.Second

// output is the connection to the client. A streamed reply gets startStream, then
// write and flush; any other gets only sendWhole. Calls never overlap.
type output interface {
	startStream(dropped wire.Dropped)
	// write empties events. They may wait for a flush, or for the end of the request.
	write(events *sse.Buffer) error
	flush() error
	sendWhole(body []byte, dropped wire.Dropped)
}

// replyWriter encodes one reply for the client. It belongs to the request, not to an
// attempt, because a stream can start, with keep-alives only, before an attempt fails.
type replyWriter struct {
	out     output
	request *wire.Request
	reply   *wire.Reply
	encoder wire.Encoder
	pending sse.Buffer

	// started is set once the status is 200, and errors must go in the stream.
	started bool
	// opened is set once the stream has its first event other than a keep-alive.
	opened bool
	// modelMayChange says that another member of a chain follows if this attempt fails.
	modelMayChange          bool
	firstAttempt, lastWrite time.Time
}

// useRoute names the model that is about to answer.
func (w *replyWriter) useRoute(route catalog.Route) {
	w.reply.Model = route.ID
	w.reply.SerialCalls = route.Provider.Description.SerialCalls
	if w.firstAttempt.IsZero() {
		w.firstAttempt = time.Now()
	}
	if !w.opened {
		w.encoder = w.request.NewEncoder(w.reply, &w.pending)
	}
}

// listener returns what must be told of each block as it grows.
func (w *replyWriter) listener() blockListener {
	if w.request.Stream {
		return w.encoder
	}
	return noListener{}
}

// holdsStatus reports whether the reply is a stream that has not started yet.
func (w *replyWriter) holdsStatus() bool { return w.request.Stream && !w.started }

// nextWrite returns when the client must next be sent something, or zero for never.
func (w *replyWriter) nextWrite(keepAliveInterval time.Duration) time.Time {
	switch {
	case w.holdsStatus():
		return w.firstAttempt.Add(holdStatus)
	case w.started && keepAliveInterval > 0:
		return w.lastWrite.Add(keepAliveInterval)
	default:
		return time.Time{}
	}
}

// start sends the status, if it is still held.
func (w *replyWriter) start(dropped wire.Dropped) {
	if w.started {
		return
	}
	w.started = true
	w.out.startStream(dropped)
	w.lastWrite = time.Now()
}

func (w *replyWriter) open(dropped wire.Dropped) {
	w.start(dropped)
	w.opened = true
	w.encoder.Start()
}

func (w *replyWriter) flush() error {
	if w.pending.Len() == 0 {
		return nil
	}
	if err := w.out.write(&w.pending); err != nil {
		return writeFailed()
	}
	if err := w.out.flush(); err != nil {
		return writeFailed()
	}
	w.lastWrite = time.Now()
	return nil
}

// finish sends the end of a stream, or the whole reply. It does not flush, so that
// the last events and the end of the HTTP reply leave together.
func (w *replyWriter) finish(dropped wire.Dropped) error {
	if w.started {
		w.encoder.Finish()
		if err := w.out.write(&w.pending); err != nil {
			return writeFailed()
		}
		return nil
	}
	body, err := w.encoder.Whole()
	if err != nil {
		return err
	}
	w.out.sendWhole(body, dropped)
	return nil
}

// fail ends a stream that has started.
func (w *replyWriter) fail(failure *providers.Error) {
	if failure.Status == statusClientClosed {
		return
	}
	w.encoder.Fail(failure)
	_ = w.out.write(&w.pending) // nothing more can be told to a client that has left
}

func writeFailed() error { return clientGone("the client hung up, or stopped reading") }
