package capture

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/redact"
)

// Recording is an exchange in progress. It holds credentials, and stays in memory until End
// has taken them out. Each method of a nil Recording does nothing, and allocates nothing.
type Recording struct {
	recorder   *Recorder
	generation int
	id         string
	began      time.Time
	// ended is zero until End. After that, nothing changes.
	ended time.Time

	// room is what is left of maxExchangeBytes.
	room   int
	client message
	answer buffer
	// model is that of the attempt in progress.
	model        string
	calls        []*call
	omittedCalls int
	secrets      []string
	notes        []string
}

// Begin starts to record a client's request, and returns the context under which calls
// to upstreams are recorded with it. Unless a capture is running, it returns ctx and nil.
func Begin(ctx context.Context, id string, req *http.Request) (context.Context, *Recording) {
	recorder := From(ctx)
	if recorder.running() == nil {
		return ctx, nil
	}
	r := recorder.admit()
	if r == nil {
		recorder.setProblem(fmt.Sprintf("more than %d requests ran at once", maxRecordings))
		return ctx, nil
	}
	r.id = id
	r.client = messageOf(req)
	return context.WithValue(ctx, tapKey{}, r), r
}

func (r *Recorder) admit() *Recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recordings == maxRecordings {
		return nil
	}
	r.recordings++
	return &Recording{recorder: r, generation: r.generation, began: time.Now(), room: maxExchangeBytes}
}

// change runs edit under the lock, unless there is nothing to record to.
func (r *Recording) change(edit func()) {
	if r == nil {
		return
	}
	r.recorder.mu.Lock()
	defer r.recorder.mu.Unlock()
	if r.ended.IsZero() {
		edit()
	}
}

// Received adds to the body of the client's request.
func (r *Recording) Received(body []byte) {
	r.change(func() { r.client.body.write(body, &r.room) })
}

// Attempt names the model for which the next calls are made.
func (r *Recording) Attempt(model string) {
	r.change(func() { r.model = model })
}

// SentHeader notes the start of the reply to the client.
func (r *Recording) SentHeader(status int, header http.Header) {
	r.change(func() {
		r.client.status = status
		r.client.replyHeader = header.Clone()
	})
}

// Sent adds to the body of the reply to the client.
func (r *Recording) Sent(body []byte) {
	r.change(func() { r.client.replyBody.write(body, &r.room) })
}

// SentMessage adds a message on a WebSocket to the reply.
func (r *Recording) SentMessage(text []byte) {
	r.Sent(text)
	r.Sent([]byte{'\n'})
}

// Tee returns a writer to the client that also calls Sent.
func (r *Recording) Tee(client io.Writer) io.Writer {
	if r == nil {
		return client
	}
	return tee{client, r}
}

type tee struct {
	client    io.Writer
	recording *Recording
}

func (t tee) Write(p []byte) (int, error) {
	n, err := t.client.Write(p)
	t.recording.Sent(p[:n])
	return n, err
}

// Answered adds to the content of the reply.
func (r *Recording) Answered(text string) {
	r.change(func() { r.answer.write([]byte(text), &r.room) })
}

// End has the exchange saved, without these secrets or any that it has seen. It does not
// wait for that, and a failure shows only in the Recorder's State and in the log.
func (r *Recording) End(outcome Outcome, secrets *redact.Set) {
	if r == nil {
		return
	}
	r.change(func() { r.ended = time.Now() })
	outcome.Dropped = slices.Clone(outcome.Dropped)
	r.recorder.queue(func() { r.save(outcome, secrets) })
}

func (r *Recording) save(outcome Outcome, secrets *redact.Set) {
	recorder := r.recorder
	recorder.mu.Lock()
	recorder.recordings--
	discarded := r.generation != recorder.generation
	recorder.mu.Unlock()
	if discarded {
		return
	}
	problem := ""
	if err := recorder.store.save(r.cleaned(outcome, secrets), r.ended); err != nil {
		problem = err.Error()
	}
	recorder.setProblem(problem)
	recorder.sweep()
}
