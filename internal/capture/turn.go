package capture

import "context"

// Turn records upstream calls that outlive a request, as when a stream stays open while the
// client runs a tool. They go to the request that has joined, and between two requests to
// the next one. A nil Turn records nothing.
type Turn struct {
	recorder *Recorder
	// current is a request's Recording while joined is set, and else one that only waits to be taken over.
	current *Recording
	joined  bool
}

// NewTurn returns nil unless the request of ctx is being recorded. That request must Join.
func NewTurn(ctx context.Context) *Turn {
	r, ok := tapOf(ctx).(*Recording)
	if !ok {
		return nil
	}
	return &Turn{recorder: r.recorder, current: r}
}

// Context returns the context for the turn's calls, from one that belongs to no request.
func (t *Turn) Context(parent context.Context) context.Context {
	if t == nil {
		return parent
	}
	return context.WithValue(parent, tapKey{}, t)
}

// Join gives the turn's calls to the request of ctx until it calls leave, unless another request has them.
func (t *Turn) Join(ctx context.Context) (leave func()) {
	r, _ := tapOf(ctx).(*Recording)
	if t == nil {
		r.change(func() {
			r.notes = append(r.notes, "This request goes on with a turn whose start was not captured, so its upstream calls are missing.")
		})
		return func() {}
	}
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	if t.joined {
		return func() {}
	}
	if r != nil && t.current != nil && t.current != r {
		r.takeOver(t.current)
	}
	t.current = r
	t.joined = true
	return t.leave
}

func (t *Turn) leave() {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	t.joined = false
	if t.current != nil {
		t.current = &Recording{recorder: t.recorder, model: t.current.model, room: maxBodyBytes}
	}
}

// takeOver moves the calls that a turn made between two requests into r.
func (r *Recording) takeOver(waiting *Recording) {
	for _, c := range waiting.calls {
		c.owner = r
		r.add(c)
	}
	r.omittedCalls += waiting.omittedCalls
	r.room -= maxBodyBytes - waiting.room
	r.secrets = append(r.secrets, waiting.secrets...)
}

func (t *Turn) change(edit func()) {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	if t.current != nil && t.current.ended.IsZero() {
		edit()
	}
}

func (t *Turn) target() *Recording { return t.current }
