package completion

import (
	"context"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf16"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers/internal/shape"
)

const (
	// longestPrompt is what one message holds, in UTF-16 units.
	longestPrompt = 262_144
	// longPrompt is where refusals begin, since the service adds text of its own.
	longPrompt = 250_000
	// codeBadParameter is also how the service refuses a message for its size.
	codeBadParameter = "710020202"
	// echoRoom is how many times larger than the request its echo can be. The echo has the prompt three times, escaped.
	echoRoom = 8
)

// Listener hears a reply as it arrives. Its functions are called one at a time.
type Listener struct {
	// Accepted names the conversation that the message went into.
	Accepted func(conversationID string)
	// Output takes text, reasoning and progress, and may keep the slice. Text is the
	// answer alone, once and in order, however often the service repeats it.
	Output func([]providers.Event)
	// Log gets the names of the tools that the service runs by itself.
	Log           *slog.Logger
	MaxEventBytes int
	// Shape gets the shape of every call and stream of the reply.
	Shape *shape.Recorder
	// AfterResults reports whether the model was last given tool results, to which it may have nothing to add.
	AfterResults func() bool
	// CallsInText says that the answer may end with a call, which is a JSON object at the start of a line.
	CallsInText bool
}

// Send sends the message once, and returns when the reply is complete.
func Send(ctx context.Context, client *doubaoaccount.Client, req *Request, listener Listener) error {
	if isLonger(req.Prompt, longestPrompt) {
		return tooLong(req.Prompt)
	}
	body := jsonx.Body(req.body(time.Now()))
	// max guards against an overflow of the sum.
	listener.MaxEventBytes = max(listener.MaxEventBytes, listener.MaxEventBytes+echoRoom*len(body))

	r := newReply(client, listener, req.conversationID())
	err := r.readStreams(ctx, body)
	if err == nil && r.needsReadBack() {
		err = r.readBack(ctx)
	}
	if err == nil {
		return r.checkAnswer()
	}
	if providers.AsError(err).UpstreamCode == codeBadParameter && isLonger(req.Prompt, longPrompt) {
		refusal := tooLong(req.Prompt)
		refusal.UpstreamCode = codeBadParameter
		return refusal
	}
	return err
}

func isLonger(prompt string, limit int) bool {
	return len(prompt) > limit && units(prompt) > limit // no character has fewer bytes than units
}

func units(text string) (count int) {
	for _, c := range text {
		count += utf16.RuneLen(c)
	}
	return count
}

// tooLong is worded so that clients compact and go on.
func tooLong(prompt string) *providers.Error {
	return &providers.Error{
		Kind: providers.KindBadRequest, Code: "context_length_exceeded", Hint: "shorten or compact the conversation",
		Message: fmt.Sprintf("prompt is too long: it has %d characters, and one message to Doubao Work holds between %d and %d", units(prompt), longPrompt, longestPrompt),
	}
}

// checkAnswer keeps a changed interface from passing for a model that had nothing to say.
func (r *reply) checkAnswer() error {
	switch {
	case r.answered && r.misread:
		r.Log.Info("a part of the reply was not understood", "reply_shape", r.Shape.String())
		return nil
	case r.answered, !r.misread && r.AfterResults():
		return nil
	default:
		return r.client.Invalid("a reply with no answer in it (its events were " + r.Shape.Events() + ")")
	}
}
