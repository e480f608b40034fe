package endpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"iter"
	"net/http"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Protocol is the upstream side of one API, such as Chat Completions.
type Protocol interface {
	// Encode translates a draft. It changes nothing there but Dropped, to name what it leaves out or replaces.
	Encode(draft *adjust.Draft) Outgoing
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
	// ArrayIsDocument is as in upstream.Attempt.
	ArrayIsDocument bool
}

// Reply runs one turn in a protocol. It also finds the calls that the model wrote as text.
func (e *Endpoint) Reply(ctx context.Context, protocol Protocol, req *providers.Request) iter.Seq2[providers.Event, error] {
	events := upstream.Stream(func(emit upstream.Emit) error { return e.sendAdjusted(ctx, protocol, req, emit) })
	return textcalls.Leaked(textcalls.Thinking(events), req, e.settings.TextCalls, e.log)
}

// sendAdjusted sends req, and sends it again, adjusted, for as long as a refusal before any content names its fix.
func (e *Endpoint) sendAdjusted(ctx context.Context, protocol Protocol, req *providers.Request, emit upstream.Emit) error {
	model, memory := req.Model.ID, e.adjuster.memory
	chosen := e.adjuster.choicesFor(model)
	plan := adjust.NewPlan(req, &chosen.Settings, memory.Of(model))
	encode := func(draft *adjust.Draft) Outgoing {
		out := protocol.Encode(draft)
		if chosen.extraBody != nil {
			out.Body = adjust.Merge(out.Body, chosen.extraBody)
		}
		return out
	}

	answered := false
	watch := func(event providers.Event) bool {
		answered = answered || event.Kind != providers.Progress
		if event.Kind == providers.Finish {
			memory.Remember(model, plan.Learnt()) // first, since the client's next request may follow at once
		}
		return emit(event)
	}
	for {
		draft := plan.Draft()
		out := encode(draft)
		if !emit.Dropped(draft.Dropped) {
			return nil
		}
		var refusal adjust.Refusal
		err := e.attempt(ctx, protocol, req, out, &refusal, watch)
		if err == nil || answered || ctx.Err() != nil {
			return err
		}
		refusal.Failure = providers.AsError(err)
		if refusal.Status == 0 {
			refusal.Message = refusal.Failure.Detail
		}
		if !plan.Revise(refusal, func(draft *adjust.Draft) adjust.Digest { return encode(draft).digest() }) {
			return err
		}
	}
}

func (o Outgoing) digest() adjust.Digest {
	hash := sha256.New()
	_ = o.Header.Write(hash) // a hash takes everything
	hash.Write(o.Body)
	return adjust.Digest(hash.Sum(nil))
}

// readRefusal is upstream.ReadError that also fills in refusal.
func readRefusal(resp *http.Response, refusal *adjust.Refusal) upstream.ErrorReply {
	var body bytes.Buffer
	copied := *resp
	copied.Body = io.NopCloser(io.TeeReader(resp.Body, &body))
	reply := upstream.ReadError(&copied)
	*refusal = adjust.Refusal{Status: reply.Status, Message: reply.Message, Body: body.Bytes()}
	return reply
}

// attempt sends a request once, and fills in refusal for an HTTP error. It shares no state with another attempt.
func (e *Endpoint) attempt(ctx context.Context, protocol Protocol, req *providers.Request, out Outgoing, refusal *adjust.Refusal, emit upstream.Emit) error {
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
				return nil, protocol.Refusal(readRefusal(resp, refusal))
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
