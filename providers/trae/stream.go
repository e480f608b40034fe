package trae

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

const (
	chatPath    = "/api/agent/v3/llm_utils_chat"
	eventStream = "text/event-stream"
)

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	reply := upstream.Stream(func(emit upstream.Emit) error { return p.turn(ctx, req, emit) })
	if p.settings.TextCalls {
		reply = textcalls.Thinking(reply)
	}
	return textcalls.Leaked(reply, req, p.settings.TextCalls, p.env.Log)
}

// turn returns nil after a Finish, and once emit has asked it to stop.
func (p *provider) turn(ctx context.Context, req *providers.Request, emit upstream.Emit) error {
	var model metadata
	if !traeaccount.Decode(req.Model.Metadata, &model) || model.function() == "" {
		return &providers.Error{Kind: providers.KindNotFound, Code: "model_not_found", Message: "the model is not in Trae's catalog"}
	}
	r, err := p.realm(string(model.Realm))
	if err != nil {
		return err
	}
	c, err := p.connect(r)
	if err != nil {
		return err
	}
	c.renewed = r.takeListRenewal(c.access)
	body, dropped := newChatRequest(req, &model, &p.schemas)
	if !emit.Dropped(dropped) {
		return nil
	}
	body.SessionID = sessionID(c.access.UID, req)
	err = p.tryFunctions(ctx, c, model.callableIn(), body, emit)
	return c.shape.Attach(err)
}

// tryFunctions goes on to the next function when one that lists the model refuses it
// before any content. Nothing else is sent twice: Trae may already be charging for it.
func (p *provider) tryFunctions(ctx context.Context, c *client, names []string, body *chatRequest, emit upstream.Emit) error {
	var mismatch *providers.Error
	for i, name := range names {
		body.Function = name
		tried := strings.Join(names[:i+1], ",")
		c.shape.Set("function", tried)
		err := c.authorized(ctx, func() error {
			c.shape.Set("function", tried) // again, since a renewal starts a new shape
			return p.chat(ctx, c, body, emit)
		})
		if err == nil || providers.AsError(err).Code != codeFunctionMismatch {
			return err
		}
		mismatch = providers.AsError(err)
	}
	mismatch.Message += fmt.Sprintf(" (tried %s, with version code %s)", strings.Join(names, ", "), c.access.Product.VersionCode)
	return mismatch
}

// chat makes one attempt.
func (p *provider) chat(ctx context.Context, c *client, body *chatRequest, emit upstream.Emit) error {
	body.RequestID = uuid.NewString()
	d := &decoder{
		reply:   reply{client: c, log: p.env.Log, left: p.settings.allowance(body.MaxTokens), mayBeEmpty: body.mayBeEmpty},
		observe: p.env.Observe,
	}
	defer d.reply.leaveQueue()
	return upstream.Attempt{
		Service:       c.Service,
		MaxEventBytes: p.settings.MaxSSEEventBytes,
		Send: func(ctx context.Context) (*http.Response, error) {
			return c.post(ctx, chatPath, eventStream, jsonx.Body(body))
		},
		Accept: d.accept,
	}.Relay(ctx, emit)
}

// decoder is the upstream.Decoder of Trae's replies. A refusal can be a 200 with any content type.
type decoder struct {
	reply   reply
	resp    *http.Response
	observe func(providers.Observation)
}

func (d *decoder) accept(resp *http.Response) (upstream.Decoder, error) {
	if !succeeded(resp) {
		failure := d.reply.client.statusFailure(resp)
		if resp.StatusCode == http.StatusBadRequest && blamesFunction(failure) {
			failure.Code = codeFunctionMismatch
		}
		return nil, failure
	}
	d.resp = resp
	return d, nil
}

func (d *decoder) Event(event sse.Event) ([]providers.Event, upstream.Stage, error) {
	events, err := d.reply.read(event)
	switch {
	case err != nil:
		return nil, upstream.Ended, err
	case d.reply.capped:
		d.observe(providers.Observation{Kind: providers.OutputCapped, Realm: string(d.reply.client.realm)})
		return events, upstream.Aborted, nil
	case d.reply.finished:
		return events, upstream.Ended, nil
	default:
		return events, upstream.Streaming, nil
	}
}

func (d *decoder) Finish(upstream.Emit) error {
	c := d.reply.client
	switch {
	case d.reply.finished:
		return nil // Event has returned the Finish
	case c.shape.Events() == "" && traeaccount.IsWebPage(d.resp.Header, nil):
		return d.WebPage()
	default:
		return c.Broken(nil)
	}
}

func (d *decoder) Empty() error {
	if strings.HasPrefix(d.resp.Header.Get("Content-Type"), eventStream) {
		return d.reply.client.Broken(io.EOF)
	}
	return d.reply.client.unreadable("an empty reply")
}

func (d *decoder) WebPage() error { return d.reply.client.webPage(d.resp.StatusCode) }

// Document always fails, since Trae answers a chat only with a stream.
func (d *decoder) Document(body io.Reader) ([]providers.Event, error) {
	c := d.reply.client
	document, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // a cut document fails IsObject
	if jsonx.IsObject(document) && isFailureCode(upstream.ParseError(document).Code) {
		return nil, c.replyFailure(document)
	}
	c.shape.Unknown("body", document)
	failure := c.unreadable("a JSON document in place of a stream (fields: " + c.shape.Fields() + ")")
	if jsonx.IsObject(document) {
		failure.Detail = c.Quote(upstream.ParseError(document).Message)
	}
	return nil, failure
}
