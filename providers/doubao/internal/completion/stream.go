package completion

import (
	"context"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// The values of end_type.
const (
	endOfMessage = 1
	endOfAnswer  = 2
	endOfReply   = 3
)

// stream is one connection that carries a part of the reply.
type stream struct {
	*reply
	connection context.Context
	hangUp     context.CancelFunc
	subTask    bool

	views   map[*message]*view
	current *view
	deltas  upstream.TextDeltas

	textDeltas  jsonx.Series[textDelta]
	patchChunks jsonx.Series[patchChunk]

	// ended is the highest end_type since a message was last opened.
	ended int
	// replaced says that the reply goes on elsewhere, so this stream need not end it.
	replaced bool
	done     bool
	// cut is why the stream closed before its end.
	cut error

	waiting waitKind
	// waits counts the changes of waiting, so that a timer can tell that it is late.
	waits int
	timer *time.Timer
}

func (r *reply) newStream(subTask bool) *stream {
	s := &stream{reply: r, subTask: subTask, views: map[*message]*view{}}
	s.connection, s.hangUp = context.WithCancel(r.ctx)
	r.streams = append(r.streams, s)
	return s
}

// isExpected reports whether the reply has to wait for more from this stream.
func (s *stream) isExpected() bool { return !s.done && !s.replaced && s.ended != endOfReply }

func (s *stream) run(request doubaoaccount.Request) {
	defer s.hangUp()
	err := s.read(request)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	s.done = true
	switch {
	case err != nil && providers.AsError(err).Kind != providers.KindNetwork:
		s.fail(err)
	case err != nil && s.ended < endOfAnswer:
		s.cut = err
	case s.ended == 0:
		s.cut = s.client.Broken(nil)
	}
	s.schedule(s)
}

func (s *stream) read(request doubaoaccount.Request) error {
	body, err := s.client.Open(s.connection, request)
	if err != nil {
		return err
	}
	defer body.Close()
	s.onHeaders()
	for event, err := range sse.Events(body, s.MaxEventBytes) {
		if err != nil {
			return s.client.Broken(err)
		}
		if err := s.onEvent(event); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) onHeaders() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress()
	s.flush()
}

func (s *stream) onEvent(event sse.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return s.failure
	}
	s.Shape.Event(event.Name)
	meaningful, err := s.take(event)
	if err != nil {
		return err
	}
	if !event.More {
		s.flush()
	}
	if meaningful {
		s.schedule(s)
	}
	return nil
}

// view returns this stream's view of the message with this ID, or of the current one for no ID.
func (s *stream) view(id string) *view {
	if id == "" && s.current != nil {
		return s.current
	}
	m := s.message(id)
	if s.views[m] == nil {
		s.views[m] = m.newView(s)
	}
	s.current = s.views[m]
	return s.current
}

func (s *stream) message(id string) *message {
	if known := s.messages[id]; known != nil {
		return known
	}
	var m *message
	if s.current != nil {
		m = s.current.message
	} else if !s.subTask {
		m = s.newest // a hand-over may go on in the middle of a message
	}
	if m == nil || (id != "" && m.id != "") {
		m = &message{subTask: s.subTask, previous: s.newest}
		if !s.subTask {
			s.newest = m
		}
	}
	if id != "" { // text can come before its message is named
		m.id = id
		s.messages[id] = m
	}
	return m
}

// open is view for an event that adds to a message. A new message cancels an earlier end.
func (s *stream) open(id string, thread jsonx.Value) *view {
	if id != "" && s.messages[id] == nil {
		s.ended = 0
	}
	return s.viewIn(id, thread)
}

// viewIn is view for an event that may name the thread of a sub-task.
func (s *stream) viewIn(id string, thread jsonx.Value) *view {
	v := s.view(id)
	if idOf(thread) != "" {
		v.subTask = true
		if s.newest == v.message {
			s.newest = v.previous
		}
	}
	return v
}
