package completion

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/shape"
	"github.com/xadapter/x-adapter/internal/wire/sse"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// quietAfterEnd is how long a stream may stay open once the reply has ended.
	quietAfterEnd = 2 * time.Second
	maxHandOvers  = 64
	// longestPrompt is in characters. It rests on one report, so it only explains a refusal.
	longestPrompt = 262_144
)

// Listener hears a reply as it arrives.
type Listener struct {
	// Accepted names the conversation that the message went into.
	Accepted func(conversationID string)
	// Output takes text, reasoning and progress, and may keep the slice.
	Output func([]providers.Event)
	// Log gets the names of the tools that the service runs by itself.
	Log           *slog.Logger
	MaxEventBytes int
	// Shape gets the shape of every call and stream of the reply.
	Shape *shape.Recorder
	// AfterResults reports whether the model was last given tool results, to which it may have nothing to add.
	AfterResults func() bool
}

// Send sends the message once, and returns when the reply is complete.
func Send(ctx context.Context, client *doubaoaccount.Client, req *Request, listener Listener) error {
	r := &reply{Listener: listener, client: client, conversationID: req.conversationID()}
	next := doubaoaccount.Request{Path: "/chat/completion", ConversationID: r.conversationID, Body: req.body(time.Now())}
	for range maxHandOvers {
		if err := r.follow(ctx, next); err != nil {
			return explain(err, req.Prompt)
		}
		if r.handOver == nil {
			return nil
		}
		next = doubaoaccount.Request{Path: "/chat/async/chunk_stream", ConversationID: r.conversationID, Body: r.handOver}
		r.handOver, r.ended = nil, 0
	}
	return client.Invalid("one hand-over after another")
}

// explain words the refusal of a long prompt so that clients compact and go on.
func explain(err error, prompt string) error {
	failure := providers.AsError(err)
	if length := utf8.RuneCountInString(prompt); failure.UpstreamCode == "710020202" && length > longestPrompt {
		failure.Kind, failure.Code, failure.Hint = providers.KindBadRequest, "context_length_exceeded", "shorten or compact the conversation"
		failure.Message = fmt.Sprintf("prompt is too long: Doubao Work takes %d characters in one message, and this has %d", longestPrompt, length)
	}
	return failure
}

// follow reads one stream, to the end of the reply or to a hand-over.
func (r *reply) follow(ctx context.Context, request doubaoaccount.Request) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	body, err := r.client.Open(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	r.Output([]providers.Event{{Kind: providers.Progress}})
	return r.read(body, cancel)
}

func (r *reply) read(body io.Reader, cancel context.CancelFunc) error {
	quiet := time.AfterFunc(time.Hour, cancel)
	quiet.Stop()
	defer quiet.Stop()
	defer r.flush()
	for event, err := range sse.Events(body, r.MaxEventBytes) {
		if err != nil {
			if broken := r.client.Broken(err); r.ended < endOfAnswer || broken.Kind != providers.KindNetwork {
				return broken
			}
			return nil
		}
		meaningful, err := r.take(event)
		if err != nil || r.handOver != nil {
			return err
		}
		if !event.More {
			r.flush()
		}
		if meaningful && r.ended == endOfReply {
			quiet.Reset(quietAfterEnd)
		} else if meaningful && r.sawEndOfReply {
			quiet.Stop()
		}
	}
	if r.ended == 0 {
		return r.client.Broken(nil)
	}
	return nil
}

func (r *reply) flush() {
	if len(r.events) > 0 {
		r.Output(r.events)
		r.events = nil
	}
}

// handOver is the request that fetches the rest of a reply.
type handOver struct {
	TaskID string      `json:"task_id"`
	Start  int         `json:"seq_start"`
	Scene  jsonx.Value `json:"append_scene,omitzero"`
	Ext    struct{}    `json:"ext"`
}
