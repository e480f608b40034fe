package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

// usageWait is how long a reply that is AwaitingUsage may be silent before it counts as ended.
const usageWait = 2 * time.Second

// Stage is how far a streamed reply has come.
type Stage int

// The stages of a reply.
const (
	// Streaming expects more events, so a broken connection is an error.
	Streaming Stage = iota
	// AwaitingUsage has all of its content. Silence or a broken connection ends it normally.
	AwaitingUsage
	// Ended has had the last event of its protocol.
	Ended
	// Aborted was ended by us while the upstream was still generating.
	Aborted
)

// Decoder turns one reply into events, by the rules of one protocol.
type Decoder interface {
	// Event decodes one event of a stream. The result is valid until the next call.
	Event(event sse.Event) ([]providers.Event, Stage, error)
	// Document decodes a reply that is one JSON document and not a stream.
	Document(body io.Reader) ([]providers.Event, error)
	// Finish is called when nothing more will be read. It emits the Finish event, unless
	// Event has returned one, or returns the error for a reply that is not complete.
	Finish(emit Emit) error
	// Empty returns the error for a reply without a body.
	Empty() error
	// WebPage returns the error for a reply that is HTML.
	WebPage() error
}

// Attempt is one request for a reply. To retry, the caller makes another.
type Attempt struct {
	Service Service
	Send    func(context.Context) (*http.Response, error)
	// Accept returns the decoder for a reply, or the error that its status stands for.
	Accept        func(*http.Response) (Decoder, error)
	MaxEventBytes int
	// ArrayIsDocument is for a protocol whose servers may answer with a JSON array.
	ArrayIsDocument bool
	// ReadsAllLines takes a stream's comments as Progress, and an error without "data:" as an event named error.
	ReadsAllLines bool
}

// Relay sends the request and emits the events of its reply. It returns nil after a
// Finish, and once emit has asked it to stop.
func (a Attempt) Relay(ctx context.Context, emit Emit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	resp, err := a.Send(ctx)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	decoder, err := a.Accept(resp)
	if err != nil {
		return err
	}

	// The first byte decides, since servers often send the wrong content type.
	first, body, err := FirstByte(resp.Body)
	switch {
	case errors.Is(err, io.EOF):
		return decoder.Empty()
	case err != nil:
		return a.Service.Broken(err)
	case first == '<':
		return decoder.WebPage()
	case first == '{', first == '[' && a.ArrayIsDocument:
		return relayDocument(decoder, body, emit)
	default:
		return a.relayStream(decoder, body, cancel, emit)
	}
}

func relayDocument(decoder Decoder, body io.Reader, emit Emit) error {
	events, err := decoder.Document(body)
	if err != nil {
		return err
	}
	if !emit.Batch(events, true) {
		return nil
	}
	return decoder.Finish(emit)
}

func (a Attempt) relayStream(decoder Decoder, body io.Reader, cancel context.CancelFunc, emit Emit) error {
	usageTimer := timer{expire: cancel}
	defer usageTimer.stop()
	stage := Streaming
	read := sse.Events
	if a.ReadsAllLines {
		read = sse.EventsAndAsides
	}
	for event, err := range read(body, a.MaxEventBytes) {
		if event.Aside && (len(event.Data) == 0 || !IsError(event.Data)) {
			if !emit.Batch(nil, event.More) {
				return nil
			}
			continue // and the wait for usage runs on
		}
		if event.Aside {
			event.Name = []byte("error")
		}
		usageTimer.stop()
		if err != nil && stage == AwaitingUsage {
			break
		}
		if err != nil {
			return a.Service.Broken(err)
		}
		var events []providers.Event
		events, stage, err = decoder.Event(event)
		if err != nil {
			return err
		}
		if stage == Aborted {
			cancel() // before emit, which may wait for a slow client
		}
		if stage == Ended || stage == Aborted {
			if len(events) > 0 {
				emit.Batch(events, false) // an Emit that has returned false ignores the rest
			}
			break
		}
		if !emit.Batch(events, event.More) {
			return nil
		}
		if stage == AwaitingUsage {
			usageTimer.start(usageWait)
		}
	}
	if stage == Ended {
		drain(body, cancel)
	}
	return decoder.Finish(emit)
}

// timer allocates nothing until it is started.
type timer struct {
	expire func()
	inner  *time.Timer
}

func (t *timer) start(wait time.Duration) {
	if t.inner == nil {
		t.inner = time.AfterFunc(wait, t.expire)
		return
	}
	t.inner.Reset(wait)
}

func (t *timer) stop() {
	if t.inner != nil {
		t.inner.Stop()
	}
}
