package trae

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/traeaccount"
	"github.com/xadapter/x-adapter/internal/upstream"
	"github.com/xadapter/x-adapter/internal/wire/sse"
	"github.com/xadapter/x-adapter/providers"
)

const (
	chatPath    = "/api/agent/v3/llm_utils_chat"
	eventStream = "text/event-stream"
)

func (p *provider) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return upstream.Stream(func(emit upstream.Emit) error { return p.turn(ctx, req, emit) })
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
	// The catalog can list a model under a function that then refuses it, before any work is done.
	for _, body.Function = range model.callableIn() {
		err = c.authorized(ctx, func() error { return p.chat(ctx, c, body, emit) })
		if err == nil || providers.AsError(err).Code != codeFunctionMismatch {
			break
		}
	}
	return err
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

	turn := reply{client: c, left: p.settings.allowance(body.MaxTokens)}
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
	return c.Broken(nil)
}

// openStream returns the events' bytes, or the error that came in their place. The
// first byte tells them apart, since a refusal can be a 200 with any content type.
func (c *client) openStream(resp *http.Response) (io.Reader, error) {
	if !succeeded(resp) {
		return nil, c.chatFailure(upstream.ReadComplaint(resp), false)
	}
	first, source, err := upstream.FirstByte(resp.Body)
	switch {
	case err != nil && (!errors.Is(err, io.EOF) || strings.HasPrefix(resp.Header.Get("Content-Type"), eventStream)):
		return nil, c.Broken(err)
	case err != nil:
		return nil, c.Invalid("an empty reply")
	case first == '<':
		return nil, c.Invalid("a web page in place of a stream")
	case first == '{':
		document, _ := io.ReadAll(io.LimitReader(source, 16<<10)) // a part of one is no object
		if jsonx.IsObject(document) && isFailureCode(upstream.ParseComplaint(document).Code) {
			return nil, c.replyFailure(document)
		}
		return nil, c.Invalid("a JSON document in place of a stream")
	}
	return source, nil
}
