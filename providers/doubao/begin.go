package doubao

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/bridge"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
)

// launch is a turn on its way to the service.
type launch struct {
	*exchange
	client  *doubaoaccount.Client
	tools   *bridge.Tools
	claim   *claim
	message completion.Request
	// undo gives back what the turn has taken, in reverse.
	undo []func()
}

// begin starts a turn, and serves its first response.
func (x *exchange) begin(ctx context.Context, client *doubaoaccount.Client, tools *bridge.Tools) error {
	l := &launch{exchange: x, client: client, tools: tools}
	if err := l.prepare(ctx); err != nil {
		l.giveBack()
		return err
	}
	return x.respond(ctx, l.start(), nil, "")
}

func (l *launch) giveBack() {
	for _, undo := range slices.Backward(l.undo) {
		undo()
	}
}

// prepare does all that can fail before the message is sent.
func (l *launch) prepare(ctx context.Context) (err error) {
	if err := l.takeConversation(ctx); err != nil {
		return err
	}
	before := l.claim.before
	l.message = completion.Request{Prompt: l.claim.prompt, Model: selectionOf(l.req)}
	if l.message.Prompt == "" {
		return invalid("messages", "the request holds no new text for Doubao Work")
	}
	if l.tools != nil {
		if l.message.Sandbox, err = l.sandbox(ctx); err != nil {
			return err
		}
		l.message.Prompt += "\n\n" + l.tools.Policy()
	}
	if before.id == "" {
		return nil
	}

	l.message.RuntimeChanged = before.bridged != (l.tools != nil)
	if l.message.Cursor, err = completion.FindCursor(ctx, l.client, before.id); err != nil {
		l.abandonIfRefused(err)
		return err
	}
	if before.model != l.message.Model {
		l.state.conversations.update(l.claim.conversation, func() { l.claim.model = completion.Model{} }) // unknown until acknowledged
		return completion.SetModel(ctx, l.client, before.id, l.message.Model)
	}
	return nil
}

// abandonIfRefused forgets a conversation that the service will not open, as when
// the user has deleted it. The client's next try then starts a new one.
func (l *launch) abandonIfRefused(err error) {
	if providers.AsError(err).Code == "upstream_response_error" {
		l.state.conversations.update(l.claim.conversation, func() { l.claim.id = "" })
	}
}

func (l *launch) takeConversation(ctx context.Context) error {
	for l.claim == nil {
		claimed, parked, err := l.state.conversations.take(ctx, l.want)
		if parked != nil {
			err = parked.Respond(ctx, nil, "", l.emit) // its refusal names the call that it waits for
		}
		if err != nil && !errors.Is(err, turn.ErrGone) {
			return err
		}
		l.claim = claimed
	}
	l.undo = append(l.undo, func() { l.state.conversations.release(l.claim, l.settings.MaxSessions) })
	return nil
}

func (l *launch) sandbox(ctx context.Context) (_ *completion.Sandbox, err error) {
	s := &completion.Sandbox{ID: "sandbox-" + uuid.NewString(), AppID: l.client.AppID(), Workspace: l.claim.before.workspace, Tools: l.tools.Registered}
	if s.DeviceID, err = l.client.DeviceID(); err != nil {
		return nil, err
	}
	leave, err := l.state.admitToolTurn(l.settings.MaxToolTurns)
	if err != nil {
		return nil, err
	}
	l.env.Observe(providers.Observation{Kind: providers.ToolTurnOpened})
	l.undo = append(l.undo, leave, func() { l.env.Observe(providers.Observation{Kind: providers.ToolTurnClosed}) })

	if s.ConnectorID, err = l.client.Connector(ctx); err != nil {
		return nil, err
	}
	if _, missing := os.Stat(s.Workspace); missing != nil {
		if s.Workspace, err = newWorkspace(filepath.Join(l.account.Dir(), "workspaces")); err != nil {
			return nil, err
		}
		l.state.conversations.update(l.claim.conversation, func() { l.claim.workspace = s.Workspace })
	}
	return s, nil
}

// start sends the message. The turn belongs to no request from here on: its streams
// stay open while the client runs a tool.
func (l *launch) start() *liveTurn {
	t := &liveTurn{conversation: l.claim.conversation, session: l.namedSession(), model: l.req.Model.ID, shape: l.client.NewShape()}
	inHistory := l.history.callIDs()
	t.Turn = turn.Start(l.state.alive, turn.Options{
		Wait: l.settings.ToolWait, Limit: l.settings.ToolLimit, MaxBuffered: l.settings.MaxBufferedBytes, Log: l.env.Log,
		MustCall: l.tools != nil && l.req.ToolChoice.Mode == providers.ToolRequired, WaitTool: bridge.WaitTool,
		NameCall: func(id string) string { return l.state.nameCall(t, id, inHistory) },
	})
	l.state.conversations.update(t.conversation, func() { t.conversation.turn = t.Turn })

	l.state.running.Go(func() {
		defer l.giveBack()
		var streams sync.WaitGroup
		streams.Go(func() { l.converse(t) })
		outcome := t.Wait()
		l.state.retire(t, outcome.Err)
		streams.Wait()
		if outcome.ResultLost || outcome.Called && outcome.Err != nil {
			l.state.conversations.update(t.conversation, func() { t.conversation.diverged = true })
		}
	})
	return t
}

func (l *launch) converse(t *liveTurn) {
	link := &bridge.Link{Client: l.client, Sandbox: l.message.Sandbox, Tools: l.tools, Turn: t.Turn, MaxEventBytes: l.settings.MaxSSEEventBytes}
	link.SetConversation(l.claim.before.id)
	if l.tools != nil {
		wait := l.state.hub.Open(link)
		defer wait()
	}
	defer t.Recover() // before the wait, which lasts as long as the turn
	if t.Context().Err() != nil {
		return
	}

	c, told := t.conversation, marks(l.state.conversations.seed, l.history.entries)
	err := completion.Send(t.Context(), l.client, &l.message, completion.Listener{
		Output: t.Output, Log: l.env.Log, MaxEventBytes: l.settings.MaxSSEEventBytes,
		Shape: t.shape, AfterResults: func() bool { return l.history.endsWithResults() || l.state.hasCalled(t) },
		Accepted: func(id string) {
			link.SetConversation(id)
			l.state.conversations.update(c, func() {
				c.id, c.model, c.bridged, c.diverged = id, l.message.Model, l.tools != nil, false
				if slices.Equal(c.seen, l.claim.before.seen) { // unless a response has ended already
					c.seen = told
				}
			})
		},
	})
	if err != nil {
		t.Fail(err)
	} else {
		t.End()
	}
}
