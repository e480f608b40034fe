package completion

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	// quietAfterEnd is how long a stream may stay open once nothing more is expected of it.
	quietAfterEnd = 2 * time.Second
	// quietBeforeNext lets a stream deliver the text that it has under way before the next one starts.
	quietBeforeNext = 200 * time.Millisecond
	maxHandOvers    = 64
)

// relay is the state of the streams of one reply. The service can hand a reply over to
// further streams. Those of the answer start one after another, which keeps its text
// in order; those of sub-tasks start at once. Every stream is read to its end.
type relay struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	streams []*stream
	// lead is the last stream of the answer that has been started.
	lead    *stream
	queue   []*handOver
	fetched map[string]bool

	failure error
	// panicked is a hand-over's panic, which belongs to the caller's goroutine.
	panicked any
}

// handOver is the request that fetches a further stream.
type handOver struct {
	TaskID string      `json:"task_id"`
	Start  int         `json:"seq_start"`
	Scene  jsonx.Value `json:"append_scene,omitzero"`
	Ext    struct{}    `json:"ext"`
}

// readStreams sends the message, and returns once every stream has ended. A reply
// without a hand-over needs no goroutine.
func (r *reply) readStreams(ctx context.Context, body []byte) error {
	r.ctx, r.cancel = context.WithCancel(ctx)
	defer r.cancel()
	first := r.newStream(false)
	r.lead = first
	r.running.Add(1) // a timer can start a hand-over for as long as the first stream runs
	first.run(r.request("/chat/completion", body))
	r.running.Done()
	r.running.Wait()
	switch {
	case r.panicked != nil:
		panic(r.panicked)
	case r.failure != nil:
		return r.failure
	case !r.handedOver() && first.cut != nil:
		return first.cut
	}
	return nil
}

func (r *reply) request(path string, body any) doubaoaccount.Request {
	return doubaoaccount.Request{Path: path, ConversationID: r.conversationID, Body: body, Shape: r.Shape}
}

func (r *reply) handedOver() bool { return len(r.fetched) > 0 }

// fail ends every stream. The first failure counts.
func (r *reply) fail(err error) {
	if r.failure == nil {
		r.failure = err
	}
	r.cancel()
}

// add takes a hand-over that a stream has announced.
func (r *reply) add(from *stream, next *handOver, subTask bool) error {
	if r.fetched[next.TaskID] {
		return nil
	}
	if len(r.fetched) == maxHandOvers {
		return r.client.Invalid("one hand-over after another")
	}
	if r.fetched == nil {
		r.fetched = map[string]bool{}
	}
	r.fetched[next.TaskID] = true
	r.Shape.Add("hand_overs", 1)
	if !subTask || from == r.streams[0] {
		from.replaced = true
	}
	if subTask {
		r.start(next, true)
	} else {
		r.queue = append(r.queue, next)
	}
	return nil
}

func (r *reply) start(next *handOver, subTask bool) *stream {
	s := r.newStream(subTask)
	request := r.request("/chat/async/chunk_stream", next)
	r.running.Go(func() {
		defer r.catchPanic()
		s.run(request)
	})
	return s
}

func (r *reply) catchPanic() {
	if cause := recover(); cause != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.panicked = cause
		r.cancel()
	}
}

func (r *reply) startNext() {
	r.lead = r.start(r.queue[0], false)
	r.queue = r.queue[1:]
}

// schedule decides what each stream waits for, after active has had an event or has ended.
func (r *reply) schedule(active *stream) {
	if len(r.queue) > 0 && r.lead.done && r.ctx.Err() == nil {
		r.startNext()
	}
	allEnded := len(r.queue) == 0 && !slices.ContainsFunc(r.streams, (*stream).isExpected)
	for _, s := range r.streams {
		wait := s.nextWait(allEnded)
		restartsTimer := s == active && wait != noWait
		if wait != s.waiting || restartsTimer {
			s.setWait(wait)
		}
	}
}

// waitKind says what happens to a stream if it stays quiet.
type waitKind int

const (
	noWait      waitKind = iota
	waitToYield          // the next stream of the answer starts beside it
	waitToClose
)

func (s *stream) nextWait(allEnded bool) waitKind {
	switch {
	case s.done:
		return noWait
	case s == s.lead && len(s.queue) > 0 && !s.isExpected():
		return waitToYield
	case s.ended == endOfReply, s.replaced && allEnded:
		return waitToClose
	default:
		return noWait
	}
}

func (s *stream) setWait(wait waitKind) {
	s.waiting = wait
	s.waits++
	if s.timer != nil {
		s.timer.Stop()
	}
	if wait == noWait {
		return
	}
	serial := s.waits
	delay := quietAfterEnd
	if wait == waitToYield {
		delay = quietBeforeNext
	}
	s.timer = time.AfterFunc(delay, func() { s.onQuiet(serial) })
}

func (s *stream) onQuiet(serial int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if serial != s.waits {
		return // an event came just in time
	}
	if s.waiting == waitToYield {
		s.startNext()
		s.schedule(s)
	} else {
		s.hangUp()
	}
}
