package doubao

import (
	"context"
	"errors"
	"slices"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/bridge"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers/doubao/internal/prompted"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
)

// launch is a turn on its way to the service.
type launch struct {
	*exchange
	client *doubaoaccount.Client
	claim  *claim
	// At most one of bridged and prompted is set.
	bridged  *bridge.Tools
	prompted *prompted.Message
	message  completion.Request
	// undo releases what the turn has taken. It runs in reverse order.
	undo []func()
}

// begin sends a message, and serves the first response. bridged is nil unless the tools go through the bridge.
func (x *exchange) begin(ctx context.Context, client *doubaoaccount.Client, bridged *bridge.Tools) error {
	l := &launch{exchange: x, client: client, bridged: bridged}
	if err := l.prepare(ctx); err != nil {
		l.releaseAll()
		return err
	}
	if bridged == nil {
		return l.replyDirectly(ctx)
	}
	t := l.start(ctx)
	x.emit(providers.Event{Kind: providers.Progress, Text: "no call has come through the tool bridge; try tool_route = \"prompt\""})
	err := x.respond(ctx, t, nil, "")
	if err != nil && !x.state.hasCalled(t) {
		return advisePromptRoute(err, t.link.Frames())
	}
	return err
}

func (l *launch) releaseAll() {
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
	l.message = completion.Request{Model: selectionOf(l.req)}
	if l.message.Prompt, err = l.writePrompt(); err != nil {
		return err
	}
	if l.bridged != nil {
		if l.message.Sandbox, err = l.sandbox(ctx); err != nil {
			return err
		}
	}
	if before.id == "" {
		return nil
	}

	l.message.RuntimeChanged = before.bridged != (l.bridged != nil)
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

// writePrompt goes on with a conversation's marker even if this request offers no tools, since the model still knows it.
func (l *launch) writePrompt() (string, error) {
	var tools notation = bracketNotation{}
	told := l.claim.before.prompted
	if l.bridged == nil && (l.offersTools() || told.Marker != "") {
		l.prompted = prompted.NewMessage(l.req, told)
		tools = l.prompted
		// An error or a notice can quote the prompt or the answer. The client serves this request only.
		l.client.Secrets = append(l.client.Secrets, string(l.prompted.Told.Marker))
	}
	text := l.claim.text(&l.history, tools)
	switch {
	case text == "":
		return "", invalid("messages", "the request holds no new text for Doubao Work")
	case l.prompted != nil:
		return l.prompted.Wrap(text), nil
	case l.bridged != nil:
		return text + "\n\n" + l.bridged.Policy(), nil
	default:
		return text, nil
	}
}

// accepted notes what the conversation has been told, now that the service has the message.
func (l *launch) accepted(conversationID string) {
	c := l.claim.conversation
	seen := marks(l.state.conversations.seed, l.history.entries)
	l.state.conversations.update(c, func() {
		c.id = conversationID
		c.model = l.message.Model
		c.bridged = l.bridged != nil
		c.diverged = false
		c.prompted = prompted.Told{}
		if l.prompted != nil {
			c.prompted = l.prompted.Told
		}
		if slices.Equal(c.seen, l.claim.before.seen) { // unless a response has ended already
			c.seen = seen
			if l.history.isOneUserMessage() {
				c.hasOwnCalls = false
			}
		}
	})
}

// abandonIfRefused forgets a conversation that the service will not open, as when
// the user has deleted it. The client's next try then starts a new one.
func (l *launch) abandonIfRefused(err error) {
	if providers.AsError(err).Code == "upstream_response_error" {
		l.state.conversations.abandon(l.claim)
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
