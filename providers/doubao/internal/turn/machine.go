package turn

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const (
	// settleTime lets the text that precedes a call catch up: they come on different streams.
	settleTime = 50 * time.Millisecond
	// maxRefusals is how many unusable calls a turn allows.
	maxRefusals = 16
	// eventOverhead is what a buffered event counts, besides its text.
	eventOverhead = 96
)

// state is where a turn stands with its one outstanding call.
//
//	streaming ─ call ─▶ settling ─ the client gets it ─▶ pending ─ Wait passes ─▶ detached
//	    ▲                                                   │ result                 │ result
//	    ├───────────────────────────────────────────────────┘                        ▼
//	    └───────────────────────── a wait call takes it ────────────────────────── holding
//
// The reply's end leads to ending once the client owes no result. So does, from any
// state, a failure, the time limit, or a client that leaves in mid-response.
type state int

const (
	streaming state = iota
	settling
	pending  // the service waits for the call's result
	detached // the service has been told "still running"
	holding  // the result is here, and the service has yet to ask for it
	ending   // only the client's last response is left
	closed
)

// machine is the logic of a turn. It does no I/O and reads no clock, and only the
// turn's owner touches it.
type machine struct {
	Options
	state state

	call     Call   // the outstanding one
	clientID string // its ID as the client knows it
	waiter   *Call  // a wait call that has no answer yet
	held     Result

	// due is the deadline of the state, and expires that of the turn. Zero is none.
	due, expires time.Time

	seen       map[string]bool // the service's call IDs
	answered   map[string]bool // the client's
	refusals   int
	replyEnded bool

	// queue is what the client has yet to get. A Finish in it ends a response.
	queue    []providers.Event
	queued   int
	attached bool
	// responses numbers the client's responses.
	responses int

	outcome Outcome
}

func newMachine(options Options) *machine {
	return &machine{Options: options, seen: map[string]bool{}, answered: map[string]bool{}}
}

func (m *machine) onOutput(events []providers.Event) {
	if m.state >= ending {
		return
	}
	for _, event := range events {
		clientIsWaiting := m.attached && len(m.queue) == 0
		if event.Kind != providers.Progress || clientIsWaiting {
			m.push(event)
		}
	}
	m.checkRoom()
}

// full means that the reader must wait for the client.
func (m *machine) full() bool { return m.queued > m.MaxBuffered }

func (m *machine) checkRoom() {
	if m.full() && m.parked() {
		m.fail(&providers.Error{
			Kind: providers.KindServer, Code: "doubao_output_overflow",
			Message: fmt.Sprintf("the model wrote more than %d bytes while a tool was running", m.MaxBuffered),
			Hint:    "raise max_buffered_bytes under [providers.doubao]",
		})
	}
}

func (m *machine) push(event providers.Event) {
	m.queue = append(m.queue, event)
	m.queued += len(event.Text) + eventOverhead
}

func (m *machine) onReplyEnd() {
	m.replyEnded = true
	m.waiter = nil
	switch m.state {
	case streaming:
		if m.MustCall && !m.outcome.Called {
			m.fail(NoCall())
			return
		}
		m.finish()
	case holding:
		m.outcome.ResultLost = true
		m.finish()
	case pending, detached:
		m.due = time.Time{} // the client's result fetches the ending
	}
}

func (m *machine) finish() {
	m.push(providers.Event{Kind: providers.Finish, Reason: providers.Stop})
	m.beginEnding()
}

func (m *machine) beginEnding() {
	m.state = ending
	m.due = time.Time{}
	m.expires = time.Time{}
}

// fail lets a client that is listening have what came before the failure.
func (m *machine) fail(err error) {
	if m.state >= ending {
		return
	}
	if m.state == pending || m.state == detached { // a call that it has not got yet could never be answered
		m.queue = slices.DeleteFunc(m.queue, func(e providers.Event) bool {
			return e.Kind == providers.Call || e.Kind == providers.Arguments || e.Kind == providers.Finish
		})
	}
	m.outcome.Err = err
	m.beginEnding()
	m.closeIfDone()
}

// closeIfDone closes a turn that has nothing more to tell anyone.
func (m *machine) closeIfDone() {
	if m.state == ending && m.responses > 0 && (!m.attached || len(m.queue) == 0) {
		m.state = closed
	}
}

// onCall answers every call that it does not give to the client, since the service waits for ever otherwise.
func (m *machine) onCall(call Call, now time.Time) {
	if m.seen[call.ID] || m.replyEnded || m.state >= ending {
		return
	}
	m.seen[call.ID] = true
	switch {
	case call.Kind == Unusable:
		m.refuse(call, call.Problem)
	case call.Kind == Wait:
		m.onWaitCall(call, now)
	case call.Kind == Unchosen && !m.outcome.Called:
		m.fail(unsupported("the model called another tool than the one that tool_choice names"))
	case m.state == detached || m.state == holding:
		call.Answer("Not run: an earlier call has not returned yet. Call "+m.WaitTool+" for its result first.", true)
	case m.state != streaming:
		call.Answer("Not run: parallel calls are unsupported. Send this call again once the current one has returned.", true)
	default:
		m.state = settling
		m.call = call
		m.clientID = m.NameCall(call.ID)
		m.due = now.Add(settleTime)
		m.outcome.Called = true
		if m.expires.IsZero() { // later calls do not extend the limit
			m.expires = now.Add(m.Limit)
		}
	}
}

func (m *machine) refuse(call Call, problem string) {
	m.refusals++
	if m.refusals > maxRefusals {
		m.fail(unsupported("the model keeps calling tools that the request does not offer"))
		return
	}
	call.Answer(problem, true)
}

func unsupported(message string) error {
	return &providers.Error{Kind: providers.KindUnsupported, Code: "unsupported_tools", Message: message, Hint: "try again, or choose another model"}
}

func (m *machine) onWaitCall(call Call, now time.Time) {
	switch m.state {
	case holding:
		m.resume(call, m.held)
	case detached:
		if m.waiter != nil {
			m.stillRunning(*m.waiter)
		}
		m.waiter = &call
		m.due = now.Add(m.Wait)
	default:
		m.refuse(call, "Nothing to wait for: no call has been reported as still running.")
	}
}

func (m *machine) stillRunning(call Call) {
	call.Answer("The tool is still running on the caller's machine. Do not repeat it; call "+m.WaitTool+" for its result.", true)
}

// resume gives the result to the service, as the answer to this call.
func (m *machine) resume(call Call, result Result) {
	call.Answer(result.Text, result.IsError)
	m.state = streaming
	m.waiter = nil
	m.held = Result{}
	m.due = time.Time{}
}

// deadline returns when onTime is next due, or zero.
func (m *machine) deadline() time.Time {
	if m.due.IsZero() || m.expires.Before(m.due) {
		return m.expires
	}
	return m.due
}

func (m *machine) onTime(now time.Time) {
	if !m.expires.IsZero() && !now.Before(m.expires) {
		m.fail(&providers.Error{
			Kind: providers.KindConflict, Code: CodeExpired,
			Message: fmt.Sprintf("the tool turn passed its limit of %v", m.Limit),
			Hint:    "send a new message to go on, or raise tool_limit under [providers.doubao]",
		})
		return
	}
	if m.due.IsZero() || now.Before(m.due) {
		return
	}
	m.due = time.Time{}
	switch m.state {
	case settling:
		m.push(providers.Event{Kind: providers.Call, CallID: m.clientID, Name: m.call.Name})
		m.push(providers.Event{Kind: providers.Arguments, Text: m.call.Arguments})
		m.push(providers.Event{Kind: providers.Finish, Reason: providers.ToolCalls})
		m.state = pending
		if !m.replyEnded {
			m.due = now.Add(m.Wait)
		}
	case pending:
		m.stillRunning(m.call)
		m.state = detached
	default:
		m.stillRunning(*m.waiter)
		m.waiter = nil
	}
}

// parked reports whether the turn waits for the client's next request.
func (m *machine) parked() bool { return !m.attached && (m.state == pending || m.state == detached) }

// onRequest starts a response. The first has no results; a later one must answer the
// outstanding call and nothing else, or it is refused and the turn stays as it was.
func (m *machine) onRequest(results []Result, note string) error {
	if m.responses == 0 {
		m.attached = true
		m.responses = 1
		m.closeIfDone()
		return nil
	}
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return m.answered[r.CallID] })
	if !m.parked() || len(results) != 1 || results[0].CallID != m.clientID {
		return m.mismatch()
	}
	result := results[0]
	if note != "" {
		result.Text += "\n\n" + note
	}
	m.attached = true
	m.answered[result.CallID] = true
	m.responses++
	switch {
	case m.replyEnded:
		m.outcome.ResultLost = true
		m.finish()
	case m.state == pending:
		m.resume(m.call, result)
	case m.waiter != nil:
		m.resume(*m.waiter, result)
	default:
		m.state = holding
		m.held = result
	}
	return nil
}

func (m *machine) mismatch() error {
	failure := &providers.Error{
		Kind: providers.KindConflict, Code: "tool_output_mismatch",
		Message: "this conversation is not waiting for a tool result", Hint: "send each result once",
	}
	if m.parked() {
		failure.Message = "this conversation waits for the result of one tool call"
		failure.Hint = "send that result, once, and no other"
		failure.Detail = m.clientID
	}
	return failure
}

// batch returns what the attached client can be given now.
func (m *machine) batch() []providers.Event {
	if !m.attached {
		return nil
	}
	if end := slices.IndexFunc(m.queue, func(e providers.Event) bool { return e.Kind == providers.Finish }); end >= 0 {
		return m.queue[: end+1 : end+1]
	}
	return slices.Clip(m.queue)
}

// onDelivered is called once the client has taken what batch returned.
func (m *machine) onDelivered(batch []providers.Event) {
	for _, event := range batch {
		m.queued -= len(event.Text) + eventOverhead
	}
	m.queue = m.queue[len(batch):]
	m.attached = batch[len(batch)-1].Kind != providers.Finish
	m.checkRoom()
	m.closeIfDone()
}

// onHangUp ends the turn if the client left its latest response unfinished.
func (m *machine) onHangUp(response int, cause error) {
	if response == m.responses {
		m.outcome.Err = cmp.Or(m.outcome.Err, cause)
		m.state = closed
	}
}
