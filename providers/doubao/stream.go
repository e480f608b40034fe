package doubao

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/xadapter/x-adapter/internal/upstream"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/bridge"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
)

// exchange is one request of the client. It starts a turn, or goes on with one.
type exchange struct {
	*provider
	req     *providers.Request
	history history
	want    want
	emit    upstream.Emit
}

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return upstream.Stream(func(emit upstream.Emit) error {
		x := &exchange{provider: p, req: req, history: historyOf(req.Messages), emit: emit}
		if err := x.run(ctx); err != nil {
			return providers.AsError(err)
		}
		return nil
	})
}

func (x *exchange) run(ctx context.Context) error {
	client, err := x.account.Client()
	if err != nil {
		return err
	}
	if id := x.req.ConversationID; strings.Trim(id, "0123456789") != "" || len(id) > 20 {
		return invalid("conversation_id", "conversation_id must be the number in the conversation's address")
	}
	tools, err := bridge.NewTools(x.req, x.settings.BuiltInToolBridge)
	if err != nil {
		return err
	}
	x.want = want{key: keyOf(client.Identity(), x.req.Session), id: strings.TrimLeft(x.req.ConversationID, "0"), history: &x.history, ttl: x.settings.SessionTTL}
	if !x.nameDropped(tools) {
		return nil
	}

	if results, note, userSpoke := x.history.answers(); len(results) > 0 {
		if !userSpoke || !x.leaveTurn(results, tools) {
			if err := x.resume(ctx, results, note); !errors.Is(err, turn.ErrGone) || !userSpoke {
				return err
			}
		}
		x.want.fresh = true // the user has moved on, so a restart does not block the session for good
	}
	return x.begin(ctx, client, tools)
}

func invalid(field, message string) error {
	return &providers.Error{Kind: providers.KindBadRequest, Code: "invalid_input", Param: field, Message: message}
}

func (x *exchange) nameDropped(tools *bridge.Tools) bool {
	dropped := upstream.Tuning(x.req)
	if x.req.MaxOutputTokens > 0 {
		dropped = append(dropped, "max_tokens")
	}
	if tools != nil && tools.Shortened {
		dropped = append(dropped, "tool_description")
	}
	return x.emit.Dropped(dropped)
}

// namedSession is empty when the client named none, as the gateway then makes one up for each request.
func (x *exchange) namedSession() string {
	if x.req.SessionImplied {
		return ""
	}
	return x.req.Session
}

// leaveTurn reports whether the user's words beside these results are not for their live
// turn. A compaction request offers no tools, and a turn cannot change its model.
func (x *exchange) leaveTurn(results []turn.Result, tools *bridge.Tools) bool {
	owner, _ := x.state.owner(results, x.namedSession())
	switch {
	case owner == nil:
		return false
	case !x.state.answersLastCall(owner, results): // an aside, or the client never got that call
		return true
	case tools != nil && owner.model == x.req.Model.ID:
		return false
	case owner.Parked():
		owner.Fail(movedOn())
		owner.Wait()
	}
	return true
}

// movedOn ends a parked turn whose result has gone elsewhere, and so will never come.
func movedOn() error {
	return &providers.Error{Kind: providers.KindConflict, Code: "previous_response_unavailable", Message: "the client has gone on without this turn"}
}

// resume hands results to their turn. If that has ended, the error is a turn.ErrGone.
func (x *exchange) resume(ctx context.Context, results []turn.Result, note string) error {
	owner, cause := x.state.owner(results, x.namedSession())
	if owner != nil {
		err := x.respond(ctx, owner, results, note)
		if !errors.Is(err, turn.ErrGone) {
			return err
		}
		cause = owner.Wait().Err
	} else if parked := x.state.conversations.parked(x.want); parked != nil && cause == nil {
		if err := parked.Respond(ctx, nil, "", x.emit); !errors.Is(err, turn.ErrGone) {
			return err // its refusal names the call that it waits for
		}
	}

	gone := &providers.Error{
		Kind: providers.KindConflict, Code: "previous_response_unavailable", Err: turn.ErrGone,
		Message: "the turn that made this tool call has ended, or was lost in a restart", Hint: "send a new message to go on",
	}
	if failure, ok := errors.AsType[*providers.Error](cause); ok && failure.Code == turn.CodeExpired {
		gone.Code, gone.Message, gone.Hint = failure.Code, failure.Message, failure.Hint
	} else if ok && failure.Code != gone.Code {
		gone.Message = "the turn that made this tool call has failed with " + failure.Code
	}
	return gone
}

// respond serves one response of a turn, and notes that the conversation has seen it.
func (x *exchange) respond(ctx context.Context, t *liveTurn, results []turn.Result, note string) error {
	var text strings.Builder
	var calls []providers.Part
	err := t.Respond(ctx, results, note, func(event providers.Event) bool {
		switch event.Kind {
		case providers.Text:
			text.WriteString(event.Text)
		case providers.Call:
			calls = append(calls, providers.Part{CallID: event.CallID})
		case providers.Finish: // before the client can send its next request
			told := history{entries: x.history.entries[:len(x.history.entries):len(x.history.entries)]}
			told.add(entry{role: providers.Assistant, text: text.String(), calls: calls})
			x.remember(t.conversation, told.entries)
		}
		return x.emit(event)
	})
	return t.shape.Attach(err)
}

func (x *exchange) remember(c *conversation, entries []entry) {
	seen := marks(x.state.conversations.seed, entries)
	x.state.conversations.update(c, func() { c.seen = seen })
}
