// Package turn is one reply of Doubao Work, which a tool call stretches over several
// of the client's requests. One goroutine owns the state machine; the readers of the
// service's streams and the client's requests send it messages. It knows no HTTP.
package turn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// CodeExpired is the code of a turn that passed Options.Limit.
const CodeExpired = "doubao_tool_turn_expired"

// ErrGone means that the turn had ended before a request could join it.
var ErrGone = errors.New("the turn has ended")

// NoCall is the failure of a reply that lacks the call which tool_choice demands.
func NoCall() error {
	return &providers.Error{
		Kind: providers.KindServer, Code: "upstream_tool_choice_not_satisfied",
		Message: "Doubao Work answered without the tool call that the request demands", Hint: `try again, or use tool_choice "auto"`,
	}
}

// Options are the rules of one turn.
type Options struct {
	// Wait is how long the service waits for a result before it is told "still running".
	Wait time.Duration
	// Limit counts from the first call to the end of the turn.
	Limit time.Duration
	// MaxBuffered bounds the output that waits for the client, in bytes.
	MaxBuffered int
	// MustCall makes a reply without a call a failure.
	MustCall bool
	// WaitTool is the wait tool's name, as the model must call it.
	WaitTool string
	// NameCall returns the ID under which the client gets a call. It must not block.
	NameCall func(serviceID string) string
	Log      *slog.Logger
}

// CallKind says what the service's call asks for.
type CallKind int

// The kinds of Call.
const (
	Tool     CallKind = iota // one of the client's tools
	Unchosen                 // one of them, but not the one that tool_choice names
	Wait                     // the result of a call that was reported as still running
	Unusable                 // anything else
)

// Call is one call by the model.
type Call struct {
	ID              string
	Kind            CallKind
	Name, Arguments string
	// Problem tells the model why its call is Unusable.
	Problem string
	// Answer sends the service a result. It is called at most once, and must not block.
	Answer func(text string, isError bool)
}

// Result is the client's answer to a call.
type Result struct {
	CallID  string
	Text    string
	IsError bool
}

// Outcome is how a turn ended.
type Outcome struct {
	Err    error
	Called bool
	// ResultLost says that the reply ended before the model had the client's last result.
	ResultLost bool
}

// Turn is safe for concurrent use. Its first Respond must follow, or it never ends.
type Turn struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	log    *slog.Logger

	outputs chan []providers.Event
	inbox   chan func(*machine)
	// client belongs to the owner: it leads to the response that is attached.
	client chan []providers.Event
	parked atomic.Bool

	done    chan struct{}
	outcome Outcome
}

// Start begins a turn, which fails when ctx ends.
func Start(ctx context.Context, options Options) *Turn {
	t := &Turn{log: options.Log, outputs: make(chan []providers.Event), inbox: make(chan func(*machine)), done: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	go t.own(newMachine(options))
	return t
}

func (t *Turn) own(m *machine) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for m.state != closed {
		// A channel that is set to nil turns its case of the select off.
		batch := m.batch()
		client := t.client
		outputs := t.outputs
		failed := t.ctx.Done()
		if len(batch) == 0 {
			client = nil
		}
		if m.full() {
			outputs = nil
		}
		if m.state == ending {
			t.cancel(nil) // the service's streams have no more to give
			failed = nil
		}
		if deadline := m.deadline(); deadline.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(deadline))
		}
		t.parked.Store(m.state == pending || m.state == detached)

		select {
		case client <- batch:
			m.onDelivered(batch)
		case events := <-outputs:
			m.onOutput(events)
		case message := <-t.inbox:
			message(m)
		case <-timer.C:
			m.onTime(time.Now())
		case <-failed:
			m.fail(context.Cause(t.ctx))
		}
	}
	t.cancel(nil)
	t.parked.Store(false)
	t.outcome = m.outcome
	close(t.done)
}

// tell sends the owner a message, which it acts on at once. It returns false if the turn has ended.
func (t *Turn) tell(message func(*machine)) bool {
	select {
	case t.inbox <- message:
		return true
	case <-t.done:
		return false
	}
}

// Context ends when the turn needs the service no more.
func (t *Turn) Context() context.Context { return t.ctx }

// Output takes text, reasoning and progress, and the slice with them. It waits
// while an attached client is too far behind.
func (t *Turn) Output(events []providers.Event) {
	select {
	case t.outputs <- events:
	case <-t.ctx.Done():
	}
}

// Call takes a call of the model. One that it has seen is ignored.
func (t *Turn) Call(call Call) { t.tell(func(m *machine) { m.onCall(call, time.Now()) }) }

// End says that the service's reply is complete.
func (t *Turn) End() { t.tell((*machine).onReplyEnd) }

// Fail ends the turn with err, unless it has ended. It does not block.
func (t *Turn) Fail(err error) { t.cancel(err) }

// Recover is deferred to make a panic the failure of this turn alone. No HTTP server
// is above the goroutines that read the service's streams.
func (t *Turn) Recover() {
	if cause := recover(); cause != nil {
		t.log.Error("panic", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack())) // its value could hold a prompt
		t.Fail(&providers.Error{Kind: providers.KindUnknown, Code: "internal_error", Message: "x-adapter hit a bug", Hint: "please report it, with the log's panic line"})
	}
}

// Parked reports whether the client owes a result.
func (t *Turn) Parked() bool { return t.parked.Load() }

// Wait returns once the turn has ended.
func (t *Turn) Wait() Outcome {
	<-t.done
	return t.outcome
}

// Respond serves one request of the client, up to a Finish event or an error. Each
// request but the first brings the result of the last call, and note, any text that
// came with it. If ctx ends first, or emit returns false, so does the turn.
func (t *Turn) Respond(ctx context.Context, results []Result, note string, emit func(providers.Event) bool) error {
	batches := make(chan []providers.Event)
	joined := make(chan error, 1)
	var response int
	delivered := t.tell(func(m *machine) {
		err := m.onRequest(results, note)
		if err == nil {
			t.client = batches
			response = m.responses
		}
		joined <- err
	})
	if !delivered {
		return ErrGone
	}
	if err := <-joined; err != nil {
		return err
	}
	hangUp := func() error {
		t.tell(func(m *machine) { m.onHangUp(response, context.Canceled) })
		return ctx.Err()
	}
	for {
		select {
		case <-ctx.Done():
			return hangUp()
		case <-t.done:
			return t.outcome.Err
		case batch := <-batches:
			for i, event := range batch {
				event.More = i < len(batch)-1
				wanted := emit(event)
				if event.Kind == providers.Finish {
					return nil
				}
				if !wanted {
					return hangUp()
				}
			}
		}
	}
}
