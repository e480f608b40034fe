package endpoint

import (
	"context"
	"iter"
	"net/http"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Protocol is the upstream side of one API, such as Chat Completions.
type Protocol interface {
	// Encode translates req, which it does not modify.
	Encode(req *providers.Request) Outgoing
	// NewDecoder returns the decoder for one reply to req.
	NewDecoder(req *providers.Request, seen *shape.Recorder) upstream.Decoder
	// Refusal classifies an error reply.
	Refusal(reply upstream.ErrorReply) *providers.Error
}

// Outgoing is a request that is ready to be sent.
type Outgoing struct {
	URL    string
	Header http.Header
	Body   []byte
	// Dropped names what the translation left out or replaced.
	Dropped []string
	// ArrayIsDocument is as in upstream.Attempt.
	ArrayIsDocument bool
}

// Reply runs one turn in a protocol. It also finds the calls that the model wrote as text.
func (e *Endpoint) Reply(ctx context.Context, protocol Protocol, req *providers.Request) iter.Seq2[providers.Event, error] {
	events := upstream.Stream(func(emit upstream.Emit) error { return e.attempt(ctx, protocol, req, emit) })
	return textcalls.Leaked(textcalls.Thinking(events), req, e.settings.TextCalls, e.log)
}

// attempt encodes req and sends it once. It shares no state with another attempt.
func (e *Endpoint) attempt(ctx context.Context, protocol Protocol, req *providers.Request, emit upstream.Emit) error {
	out := protocol.Encode(req)
	if !emit.Dropped(out.Dropped) {
		return nil
	}
	var seen *shape.Recorder // nil until a reply comes
	err := upstream.Attempt{
		Service:         e.Service,
		MaxEventBytes:   e.MaxEventBytes(),
		ArrayIsDocument: out.ArrayIsDocument,
		ReadsAllLines:   true,
		Send:            func(ctx context.Context) (*http.Response, error) { return e.send(ctx, req, out) },
		Accept: func(resp *http.Response) (upstream.Decoder, error) {
			seen = e.ShapeOf(resp)
			if resp.StatusCode != http.StatusOK {
				return nil, protocol.Refusal(upstream.ReadError(resp))
			}
			return protocol.NewDecoder(req, seen), nil
		},
	}.Relay(ctx, emit)
	if seen == nil {
		return err
	}
	return seen.Attach(err)
}

// WebPage is the error for HTML in place of what was expected, such as "a message".
func (e *Endpoint) WebPage(expected string) *providers.Error {
	failure := e.Invalid("a web page in place of " + expected)
	failure.Hint = "check base_url, and any proxy on the way"
	return failure
}
