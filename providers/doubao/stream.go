package doubao

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/bridge"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// maxConversationIDDigits is the length of the largest 64-bit number.
const maxConversationIDDigits = 20

// exchange is one request of the client. It starts a turn, or goes on with one.
type exchange struct {
	*provider
	req     *providers.Request
	history history
	want    want
	emit    upstream.Emit
	// connectorID is set once the bridge's connector has been looked up.
	connectorID string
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
	if len(x.req.ConversationID) > maxConversationIDDigits || !isDigits(x.req.ConversationID) {
		return invalid("conversation_id", "conversation_id must be the number in the conversation's address")
	}
	x.want = want{
		key: keyOf(client.Identity(), x.req.Session), login: client.Identity(), anonymous: x.namedSession() == "",
		id: strings.TrimLeft(x.req.ConversationID, "0"), history: &x.history, ttl: x.settings.SessionTTL,
	}

	var bridged bool
	bridged, x.connectorID = x.usesBridge(ctx, client)
	x.want.suits = func(c *conversation) bool { return x.suits(c, bridged) }
	if bridged {
		return x.runOnBridge(ctx, client)
	}
	if !x.emit.Dropped(x.droppedFields(nil)) {
		return nil
	}
	return x.begin(ctx, client, nil)
}

// suits is false for a conversation whose tools went the other route, or whose marker the client has learnt.
func (x *exchange) suits(c *conversation, bridged bool) bool {
	if marker := c.prompted.Marker; marker != "" {
		return !bridged && !marker.KnownTo(x.req)
	}
	return bridged || !x.offersTools() || !c.bridged
}

func invalid(field, message string) error {
	return &providers.Error{Kind: providers.KindBadRequest, Code: "invalid_input", Param: field, Message: message}
}

// droppedFields names the parts of the request that Doubao does not get.
func (x *exchange) droppedFields(tools *bridge.Tools) []string {
	dropped := upstream.Tuning(x.req)
	if x.req.MaxOutputTokens > 0 {
		dropped = append(dropped, "max_tokens")
	}
	if tools != nil && tools.Shortened {
		dropped = append(dropped, "tool_description")
	}
	return dropped
}

// namedSession is empty when the client named none, as the gateway then makes one up for each request.
func (x *exchange) namedSession() string {
	if x.req.SessionImplied {
		return ""
	}
	return x.req.Session
}

// remembering returns an Emit that also notes, at the end, that the conversation has seen this response.
func (x *exchange) remembering(c *conversation) upstream.Emit {
	var text strings.Builder
	var calls []providers.Part
	return func(event providers.Event) bool {
		switch event.Kind {
		case providers.Text:
			text.WriteString(event.Text)
		case providers.Call:
			calls = append(calls, providers.Part{CallID: event.CallID})
		case providers.Finish: // before the client can send its next request
			told := history{entries: slices.Clip(x.history.entries)}
			told.add(entry{role: providers.Assistant, text: text.String(), calls: calls})
			seen := marks(x.state.conversations.seed, told.entries)
			x.state.conversations.update(c, func() {
				c.seen = seen
				if len(calls) > 0 && c.prompted.Marker != "" {
					c.hasOwnCalls = true
				}
			})
		}
		return x.emit(event)
	}
}
