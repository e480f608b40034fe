package trae

import (
	"context"
	"errors"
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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	resp, err := c.post(ctx, chatPath, eventStream, jsonx.Body(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	source, err := c.openStream(resp)
	if err != nil {
		return err
	}

	turn := reply{client: c, log: p.env.Log, left: p.settings.allowance(body.MaxTokens), mayBeEmpty: body.mayBeEmpty}
	defer turn.leaveQueue()
	for event, err := range sse.Events(source, p.settings.MaxSSEEventBytes) {
		if err != nil {
			return c.Broken(err)
		}
		events, err := turn.read(event)
		if err != nil {
			return err
		}
		if turn.capped {
			cancel()
			p.env.Observe(providers.Observation{Kind: providers.OutputCapped, Realm: string(c.realm)})
		}
		wanted := emit.Batch(events, event.More && !turn.finished)
		if turn.finished && !turn.capped {
			upstream.Drain(source, cancel)
		}
		if turn.finished || !wanted {
			return nil
		}
	}
	if c.shape.Events() == "" && traeaccount.IsWebPage(resp.Header, nil) {
		return c.webPage(resp.StatusCode)
	}
	return c.Broken(nil)
}

// openStream returns the events' bytes, or the error that came in their place. The
// first byte tells them apart, since a refusal can be a 200 with any content type.
func (c *client) openStream(resp *http.Response) (io.Reader, error) {
	if !succeeded(resp) {
		failure := c.statusFailure(resp)
		if resp.StatusCode == http.StatusBadRequest && blamesFunction(failure) {
			failure.Code = codeFunctionMismatch
		}
		return nil, failure
	}
	first, source, err := upstream.FirstByte(resp.Body)
	switch {
	case err != nil && (!errors.Is(err, io.EOF) || strings.HasPrefix(resp.Header.Get("Content-Type"), eventStream)):
		return nil, c.Broken(err)
	case err != nil:
		return nil, c.unreadable("an empty reply")
	case first == '<':
		return nil, c.webPage(resp.StatusCode)
	case first == '{':
		document, _ := io.ReadAll(io.LimitReader(source, maxErrorBytes)) // a part of one is no object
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
	return source, nil
}
