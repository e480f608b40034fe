package providertest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/xadapter/x-adapter/providers"
)

// transcript is what one stream yielded. Read it once done is closed.
type transcript struct {
	done chan struct{}

	mu      sync.Mutex
	events  []providers.Event
	err     error
	stopped bool
	// violation is a panic, or the first yield after the stream should have stopped.
	violation error
}

// transcribe reads a stream in the background, for as long as wanted returns true. It
// calls the sequence without range, which would panic where this reports.
func transcribe(stream iter.Seq2[providers.Event, error], wanted func(providers.Event) bool) *transcript {
	got := &transcript{done: make(chan struct{})}
	go func() {
		defer close(got.done)
		defer func() {
			if cause := recover(); cause != nil {
				got.violation = fmt.Errorf("the stream panicked: %v", cause)
			}
		}()
		stream(func(event providers.Event, err error) bool {
			got.mu.Lock()
			defer got.mu.Unlock()
			switch {
			case got.stopped:
				got.violation = cmp.Or(got.violation, errors.New("the stream yielded after the caller had stopped"))
			case got.err != nil || got.finished():
				got.violation = cmp.Or(got.violation, errors.New("the stream yielded after its end"))
			case err != nil:
				got.err = err
			default:
				got.events = append(got.events, event)
				got.stopped = !wanted(event)
			}
			return !got.stopped && got.violation == nil
		})
	}()
	return got
}

func everything(providers.Event) bool { return true }

// play reads a whole turn, and holds it to what is true of every stream.
func (tr *trial) play(req *providers.Request) (*transcript, error) {
	ctx, cancel := context.WithCancel(tr.ctx)
	defer cancel()
	got := transcribe(tr.Provider.Stream(ctx, req), everything)
	if !within(patience, got.done) {
		return nil, errors.New("the stream did not end")
	}
	return got, got.check()
}

// succeed is play for a turn that must finish.
func (tr *trial) succeed(req *providers.Request) (*transcript, error) {
	got, err := tr.play(req)
	if err == nil && got.err != nil {
		err = fmt.Errorf("the turn failed: %w", got.err)
	}
	return got, err
}

// fail is play for a turn that must not finish.
func (tr *trial) fail(req *providers.Request) (*transcript, error) {
	got, err := tr.play(req)
	if err == nil && got.err == nil {
		err = errors.New("the stream ended with Finish, and not with an error")
	}
	return got, err
}

func (got *transcript) finished() bool {
	return len(got.events) > 0 && got.events[len(got.events)-1].Kind == providers.Finish
}

func (got *transcript) has(kind providers.EventKind) bool {
	return slices.ContainsFunc(got.events, func(event providers.Event) bool { return event.Kind == kind })
}

// calls is for a transcript that has passed check.
func (got *transcript) calls() (calls []providers.Part) {
	for _, event := range got.events {
		switch event.Kind {
		case providers.Call:
			id := cmp.Or(event.CallID, fmt.Sprint("call_", event.Index))
			calls = append(calls, providers.Part{Kind: providers.CallPart, CallID: id, Name: event.Name})
		case providers.Arguments:
			calls[event.Index].Text += event.Text
		}
	}
	for i := range calls {
		calls[i].Text = cmp.Or(calls[i].Text, "{}")
	}
	return calls
}

func (got *transcript) check() error {
	if err := cmp.Or(got.violation, checkOrder(got.events)); err != nil {
		return err
	}
	if got.err != nil {
		return checkFailure(got.err)
	}
	if !got.finished() {
		return errors.New("the stream ended in silence, with neither Finish nor an error")
	}
	for _, call := range got.calls() {
		if !json.Valid([]byte(call.Text)) {
			return fmt.Errorf("the arguments of %s do not add up to JSON: %s", call.Name, call.Text)
		}
	}
	return nil
}

func checkOrder(events []providers.Event) error {
	calls, content := 0, false
	for _, event := range events {
		if event.Extra != "" && !isObject(event.Extra) {
			return fmt.Errorf("an event's Extra is not a JSON object: %s", event.Extra)
		}
		switch event.Kind {
		case providers.Progress:
			continue
		case providers.Dropped:
			if content || event.Text == "" {
				return fmt.Errorf("the event Dropped (%q) needs a name, and comes before any content", event.Text)
			}
			continue
		case providers.Text, providers.Reasoning, providers.Signature, providers.Annotation:
		case providers.Opaque:
			if event.Name == "" {
				return errors.New("the event Opaque needs its type in Name")
			}
		case providers.Call:
			if event.Index != calls || event.Name == "" {
				return fmt.Errorf("call number %d has the Index %d and the Name %q", calls, event.Index, event.Name)
			}
			calls++
		case providers.Arguments:
			if event.Index < 0 || event.Index >= calls {
				return fmt.Errorf("arguments came for call %d before it was opened", event.Index)
			}
		case providers.Finish:
			return checkFinish(event)
		default:
			return fmt.Errorf("an event has the unknown kind %d", event.Kind)
		}
		content = true
	}
	return nil
}

func isObject(text string) bool {
	var members map[string]json.RawMessage
	return json.Unmarshal([]byte(text), &members) == nil && members != nil
}

func checkFinish(event providers.Event) error {
	switch event.Reason {
	case providers.Stop, providers.StopSequence, providers.ToolCalls, providers.Length, providers.ContentFilter:
	case providers.Paused:
		if event.Text == "" {
			return errors.New("the reason Paused needs the upstream's word in Text")
		}
	default:
		return fmt.Errorf("the event Finish has the unknown reason %q", event.Reason)
	}
	count := func(n *int) int { return *cmp.Or(n, new(0)) }
	if u := event.Usage; u != nil && (u.Input < count(u.CacheRead)+count(u.CacheWrite) || u.Output < count(u.Reasoning)) {
		return fmt.Errorf("in Usage, Input includes the cache and Output the reasoning: %s", snapshot(u))
	}
	return nil
}

// checkFailure holds any error of a provider to the contract.
func checkFailure(err error) error {
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok {
		return fmt.Errorf("an error is a %T, and not a *providers.Error: %w", err, err)
	}
	switch failure.Kind {
	case providers.KindBadRequest, providers.KindUnsupported, providers.KindAuth, providers.KindForbidden,
		providers.KindNotFound, providers.KindConflict, providers.KindQuota, providers.KindRateLimit,
		providers.KindServer, providers.KindNetwork, providers.KindUnknown, providers.KindTimeout:
	default:
		return fmt.Errorf("an error has the unknown kind %q: %w", failure.Kind, err)
	}
	if failure.Code == "" || failure.Message == "" {
		return fmt.Errorf("an error of kind %s needs a Code and a Message: %w", failure.Kind, err)
	}
	return nil
}
