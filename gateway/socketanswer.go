package gateway

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

// socketRequest is one message on a WebSocket and its reply.
type socketRequest struct {
	requestState
	socket *socket
	out    *socketOutput

	message *responses.Message
	// earlier is zero unless the message continues the socket's own conversation.
	earlier kept
	// interrupted says that the response ended early because the client asked for that.
	interrupted bool
}

// answer serves one message, with the configuration that is in force now.
func (s *socket) answer(ctx context.Context, in *incoming) *providers.Error {
	now := s.g.enter()
	r := &socketRequest{requestState: s.g.newRequestState(now), socket: s}
	r.out = &socketOutput{socket: s, timeout: r.cfg.Server.WriteTimeout}
	r.share = in.share
	r.codec = s.g.responses
	r.socketID = s.id

	failure := r.run(ctx, now, in)
	if failure != nil {
		r.fail(failure)
	} else if r.interrupted {
		failure = errInterrupted // it is logged and counted like a hang-up
	}
	r.endRecording(failure)
	s.g.report(ctx, &r.requestState, failure)
	r.share.release()
	now.requests.Done()
	// The last event leaves only now, so that the client's next message finds the share free.
	_ = r.out.flush() // nothing more can be told to a client that has left
	return failure
}

func (r *socketRequest) run(ctx context.Context, now *snapshot, in *incoming) (failure *providers.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = r.socket.g.panicked(r.id, cause)
		}
	}()
	if now.outage != nil {
		return now.outage
	}
	err := checkToken(r.socket.header, r.cfg.Server.ClientToken)
	if err == nil {
		ctx = r.beginRecording(ctx, in.body)
		err = in.refusal
	}
	if err == nil {
		err = r.respond(ctx, in.body)
	}
	if err == nil {
		return nil
	}
	failure = failureOf(ctx, err)
	if failure.Code == "previous_response_unavailable" && failure.Param == "previous_response_id" {
		return responses.PreviousNotFound("is neither this socket's latest response nor a stored one that can be continued")
	}
	return failure
}

// beginRecording returns the context for the rest of the request.
func (r *socketRequest) beginRecording(ctx context.Context, body []byte) context.Context {
	if capture.From(ctx).State() == nil {
		return ctx // before anything is allocated
	}
	message := http.Request{Method: "WebSocket", URL: &url.URL{Path: "/v1/responses"}, Header: r.socket.header}
	ctx, r.recording = capture.Begin(ctx, r.id, &message)
	r.recording.Received(body)
	r.out.recording = r.recording
	return ctx
}

func (r *socketRequest) respond(ctx context.Context, body []byte) error {
	g := r.socket.g
	r.stage = "decode"
	err := g.limitDecoding(len(body), func() (err error) {
		r.message, err = responses.ReadMessage(body)
		return err
	})
	if err != nil {
		return err
	}
	if err := r.decode(len(body)); err != nil {
		return err
	}

	if r.message.IsWarmUp() {
		err = r.warmUp()
	} else {
		err = r.generate(ctx)
	}
	if err != nil || (r.request.Store && !r.interrupted) {
		return err
	}
	conversation, err := r.message.Extend(r.earlier.conversation, r.out.last())
	if err != nil {
		return err
	}
	g.sockets.keep(r.socket, kept{conversation: conversation, fallbackSession: r.request.FallbackSession}, r.cfg.History.TotalBytes)
	return nil
}

// decode makes the request of the message and the conversation that it continues.
// The two together are held to the limits of one body.
func (r *socketRequest) decode(messageBytes int) error {
	g := r.socket.g
	r.earlier = g.sockets.find(r.socket, r.message.PreviousID)
	if r.earlier.conversation != nil {
		r.keptID = r.earlier.conversation.ID
	}
	size := messageBytes + r.earlier.conversation.Size()
	if exceeds(size, r.cfg.Limits.BodyBytes) {
		return bodyTooLarge("the conversation", r.cfg.Limits.BodyBytes)
	}
	if err := r.share.hold(int64(size), &r.cfg.Limits); err != nil {
		return err
	}
	stored := func(id string) (providers.Part, bool) { return g.history.useItem(id, r.cfg.History) }
	err := g.limitDecoding(size, func() (err error) {
		r.request, err = r.message.Decode(r.earlier.conversation, stored)
		return err
	})
	if err != nil {
		return err
	}
	r.request.Session = cmp.Or(r.request.Session, sessionHeader(r.socket.header))
	r.request.FallbackSession = r.earlier.fallbackSession
	return nil
}

// generate runs the pipeline, which the client can interrupt once it knows the response's ID.
func (r *socketRequest) generate(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.out.onStart = func() { r.socket.running.set(responses.ID(r.writer.reply), cancel) }
	err := r.socket.g.generate(ctx, &r.requestState, r.out)
	if err == nil || context.Cause(ctx) != errInterrupted { //nolint:errorlint // this very value
		return err
	}
	r.interrupted = true
	responses.Interrupt(r.writer.encoder)
	return r.out.write(&r.writer.pending)
}

// warmUp answers with an empty response, and asks no provider.
func (r *socketRequest) warmUp() error {
	reply := &wire.Reply{ID: ids.New(), Created: time.Now(), Model: r.request.ModelName, Reason: providers.Stop}
	r.stage = "validate"
	if _, err := r.socket.g.addHistory(&r.requestState, reply); err != nil {
		return err
	}
	if err := r.checkLimits(); err != nil {
		return err
	}
	r.codec = nil // it is not counted as a generation
	var events sse.Buffer
	encoder := r.request.NewEncoder(reply, &events)
	encoder.Start()
	encoder.Finish()
	return r.out.write(&events)
}

// fail tells the client. A continuation that fails also ends its conversation, as the specification demands.
func (r *socketRequest) fail(failure *providers.Error) {
	if r.earlier.conversation != nil {
		r.socket.g.sockets.forget(r.socket)
	}
	if r.streamStarted() {
		r.writer.fail(failure)
	} else if failure.Status != statusClientClosed {
		r.out.add(responses.ErrorEvent(failure, r.id))
	}
}

// socketOutput sends each event of a reply as one text message.
type socketOutput struct {
	socket *socket
	// timeout limits a flush, unless it is zero.
	timeout   time.Duration
	onStart   func()
	pending   [][]byte
	recording *capture.Recording
}

func (o *socketOutput) add(event []byte) {
	o.recording.SentMessage(event)
	o.pending = append(o.pending, event)
}

// last returns the newest event, which must not have been flushed.
func (o *socketOutput) last() []byte { return o.pending[len(o.pending)-1] }

func (o *socketOutput) startStream(wire.Dropped) { o.onStart() }

// write takes the events out of their framing, in which the data of each is one line.
func (o *socketOutput) write(events *sse.Buffer) error {
	var framed bytes.Buffer
	if _, err := events.WriteTo(&framed); err != nil {
		return err
	}
	for line := range bytes.SplitSeq(framed.Bytes(), []byte("\n")) {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && string(data) != "[DONE]" {
			o.add(data)
		}
	}
	return nil
}

func (o *socketOutput) flush() error {
	ctx := o.socket.alive
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
	}
	events := o.pending
	o.pending = nil
	for _, event := range events {
		if err := o.socket.conn.Write(ctx, websocket.MessageText, event); err != nil {
			_ = o.socket.conn.CloseNow() // the client has missed an event, so no later one may reach it
			return err
		}
	}
	return nil
}

func (o *socketOutput) sendWhole([]byte, wire.Dropped) {
	panic("a reply on a socket is always streamed")
}
