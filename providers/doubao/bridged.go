package doubao

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/bridge"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
)

// runOnBridge hands the request's results to their open turn, or else begins a turn.
func (x *exchange) runOnBridge(ctx context.Context, client *doubaoaccount.Client) error {
	tools, err := bridge.NewTools(x.req, x.settings.BuiltInToolBridge)
	if err != nil {
		return err
	}
	if !x.emit.Dropped(x.droppedFields(tools)) {
		return nil
	}
	results, note, userSpoke := x.history.answers()
	if len(results) == 0 {
		return x.begin(ctx, client, tools)
	}
	if !userSpoke {
		return x.resume(ctx, results, note)
	}
	owner, _ := x.state.owner(results, x.namedSession())
	if owner == nil || x.continues(owner, results, tools) {
		if err := x.resume(ctx, results, note); !errors.Is(err, turn.ErrGone) {
			return err
		}
	} else if x.state.answersLastCall(owner, results) && owner.Parked() {
		owner.Fail(movedOn()) // its result goes into a new conversation
		owner.Wait()
	}
	x.want.fresh = true // the user has moved on, so a restart does not block the session for good
	return x.begin(ctx, client, tools)
}

// continues reports whether the user's text beside these results is for their live turn. It is not
// in a side request, or if the client never got the last call. A compaction request offers no
// tools, and a turn cannot change its model.
func (x *exchange) continues(owner *liveTurn, results []turn.Result, tools *bridge.Tools) bool {
	return x.state.answersLastCall(owner, results) && tools != nil && owner.model == x.req.Model.ID
}

// movedOn is the failure of a parked turn whose result went elsewhere, and so will never come.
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
	failure, known := errors.AsType[*providers.Error](cause)
	if !known {
		return gone
	}
	if failure.Code == turn.CodeExpired {
		gone.Code = failure.Code
		gone.Message = failure.Message
		gone.Hint = failure.Hint
	} else if failure.Code != gone.Code {
		gone.Message = "the turn that made this tool call has failed with " + failure.Code
	}
	return gone
}

// respond serves one response of a turn.
func (x *exchange) respond(ctx context.Context, t *liveTurn, results []turn.Result, note string) error {
	leave := t.captured.Join(ctx)
	defer leave()
	return t.shape.Attach(t.Respond(ctx, results, note, x.remembering(t.conversation)))
}

func (l *launch) sandbox(ctx context.Context) (_ *completion.Sandbox, err error) {
	s := &completion.Sandbox{
		ID: "sandbox-" + uuid.NewString(), AppID: l.client.AppID(), ConnectorID: l.connectorID,
		Workspace: l.claim.before.workspace, Tools: l.bridged.Registered,
	}
	if s.DeviceID, err = l.client.DeviceID(); err != nil {
		return nil, err
	}
	leave, err := l.state.admitToolTurn(l.settings.MaxToolTurns)
	if err != nil {
		return nil, err
	}
	l.env.Observe(providers.Observation{Kind: providers.ToolTurnOpened})
	l.undo = append(l.undo, leave, func() { l.env.Observe(providers.Observation{Kind: providers.ToolTurnClosed}) })

	if s.ConnectorID == "" {
		if s.ConnectorID, err = l.client.Connector(ctx); err != nil {
			return nil, err
		}
	}
	if !exists(s.Workspace) {
		if s.Workspace, err = newWorkspace(filepath.Join(l.account.Dir(), "workspaces")); err != nil {
			return nil, err
		}
		l.state.conversations.update(l.claim.conversation, func() { l.claim.workspace = s.Workspace })
	}
	return s, nil
}

// start sends the message. The turn belongs to no request from here on: its streams
// stay open while the client runs a tool.
func (l *launch) start(ctx context.Context) *liveTurn {
	t := &liveTurn{conversation: l.claim.conversation, session: l.namedSession(), model: l.req.Model.ID, shape: l.client.NewShape()}
	t.captured = capture.NewTurn(ctx)
	inHistory := l.history.callIDs()
	t.Turn = turn.Start(t.captured.Context(l.state.alive), turn.Options{
		Wait: l.settings.ToolWait, Limit: l.settings.ToolLimit, MaxBuffered: l.settings.MaxBufferedBytes, Log: l.env.Log,
		MustCall: l.req.ToolChoice.Mode == providers.ToolRequired, WaitTool: bridge.WaitTool,
		NameCall: func(id string) string { return l.state.nameCall(t, id, inHistory) },
	})
	t.link = &bridge.Link{
		Client: l.client, Sandbox: l.message.Sandbox, Tools: l.bridged, Turn: t.Turn,
		MaxEventBytes: l.settings.MaxSSEEventBytes, Shape: t.shape,
	}
	t.shape.Set("tool_route", routeBridge)
	l.state.conversations.update(t.conversation, func() { t.conversation.turn = t.Turn })

	l.state.running.Go(func() {
		defer l.releaseAll()
		var streams sync.WaitGroup
		streams.Go(func() { l.converse(t) })
		outcome := t.Wait()
		l.state.retire(t, outcome.Err)
		streams.Wait()
		if outcome.ResultLost || (outcome.Called && outcome.Err != nil) {
			l.state.conversations.update(t.conversation, func() { t.conversation.diverged = true })
		}
	})
	return t
}

func (l *launch) converse(t *liveTurn) {
	t.link.SetConversation(l.claim.before.id)
	wait := l.state.hub.Open(t.link)
	defer wait()
	defer t.Recover() // before the wait, which lasts as long as the turn
	if t.Context().Err() != nil {
		return
	}

	err := completion.Send(t.Context(), l.client, &l.message, completion.Listener{
		Output: t.Output, Log: l.env.Log, MaxEventBytes: l.settings.MaxSSEEventBytes,
		Shape: t.shape, AfterResults: func() bool { return l.history.endsWithResults() || l.state.hasCalled(t) },
		Accepted: func(id string) {
			t.link.SetConversation(id)
			l.accepted(id)
		},
	})
	if err != nil {
		t.Fail(err)
	} else {
		t.End()
	}
}
