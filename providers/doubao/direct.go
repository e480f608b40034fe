package doubao

import (
	"cmp"
	"context"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// replyDirectly sends the message and passes the whole reply on, within this request. That
// serves all but the bridge: a plain chat, and tools through the prompt.
func (l *launch) replyDirectly(ctx context.Context) error {
	defer l.releaseAll()
	recorder := l.client.NewShape()
	reply := l.send(ctx, recorder)
	if l.prompted != nil {
		recorder.Set("tool_route", routePrompt)
		reply = l.prompted.Told.Marker.Read(reply, l.req, l.settings.MaxBufferedBytes, l.brokenCall)
	}

	emit := l.remembering(l.claim.conversation)
	mustCall := l.offersTools() && l.req.ToolChoice.Mode == providers.ToolRequired
	for event, err := range reply {
		if event.Kind == providers.Finish && mustCall && event.Reason != providers.ToolCalls {
			err = turn.NoCall()
		}
		if err != nil {
			return recorder.Attach(err)
		}
		if !emit(event) {
			break
		}
	}
	return nil
}

func (l *launch) send(ctx context.Context, recorder *shape.Recorder) textcalls.Stream {
	return upstream.Stream(func(emit upstream.Emit) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stopWatching := context.AfterFunc(l.state.alive, cancel)
		defer stopWatching()
		err := completion.Send(ctx, l.client, &l.message, completion.Listener{
			Log: l.env.Log, MaxEventBytes: l.settings.MaxSSEEventBytes, Shape: recorder,
			Accepted: l.accepted, AfterResults: l.history.endsWithResults, CallsInText: l.prompted != nil,
			Output: func(events []providers.Event) {
				if !emit.Batch(events, false) {
					cancel()
				}
			},
		})
		if err != nil {
			return cmp.Or(context.Cause(l.state.alive), err)
		}
		emit(providers.Event{Kind: providers.Finish, Reason: providers.Stop})
		return nil
	})
}

// brokenCall drops the conversation, since the model would imitate its own broken call.
func (l *launch) brokenCall(reason string) error {
	l.state.conversations.abandon(l.claim)
	failure := l.client.Invalid("a tool call that cannot be run: " + reason)
	failure.Hint = "try again, which starts a new conversation; if this repeats, try another model"
	return failure
}
