package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/draining"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// socketLifetime is set by the Open Responses specification.
	socketLifetime = 60 * time.Minute
	// socketCloseTime is how long a socket that is ending gets for its last error and the closing handshake.
	socketCloseTime = time.Second
	// maxWaitingMessages is how many messages are read ahead while a response is in progress.
	maxWaitingMessages = 16
)

// socket is one WebSocket on /v1/responses. It answers its messages one at a time.
// Between them it holds no snapshot, so a reload does not wait for it.
type socket struct {
	g    *Gateway
	conn *websocket.Conn
	// id is the request ID of the handshake.
	id string
	// header is the handshake's, and holds for every message.
	header http.Header
	// alive is the context of reads and writes. When it ends, the library cuts the connection.
	alive context.Context //nolint:containedctx // it is the connection's lifetime, not a call's

	running runningResponse
}

// incoming is a message that waits for its answer.
type incoming struct {
	body  []byte
	share share
	// refusal is set if the message was not read.
	refusal error
	// unread is the rest of a refused message.
	unread io.Reader
}

// serveSocket is GET /v1/responses.
func (g *Gateway) serveSocket(w http.ResponseWriter, r *http.Request) {
	s := &socket{g: g, header: r.Header}
	defer g.sockets.remove(s)
	if g.handshake(w, r, s) {
		s.serve(r.Context())
	}
}

// handshake runs the guards and opens s, or tells the client why not.
func (g *Gateway) handshake(w http.ResponseWriter, r *http.Request, s *socket) (opened bool) {
	x, leave := g.begin(w, r)
	defer leave()
	if failure := g.run(x, guardOrigin, guardSocketOrigin, guardOutage, guardToken, s.accept); failure != nil {
		g.report(r.Context(), &x.requestState, failure)
		return false
	}
	if x.cfg.Log.Requests {
		g.log.LogAttrs(r.Context(), slog.LevelInfo, "responses.socket_opened", slog.String("socket_id", s.id))
	}
	return true
}

func (s *socket) accept(x *exchange) error {
	if x.r.Header.Get("Upgrade") == "" {
		return refuseHandshake(x, http.StatusMethodNotAllowed)
	}
	if !s.g.sockets.add(s) {
		// 426 makes Codex use HTTP at once.
		return refuse(http.StatusUpgradeRequired, "gateway_busy", fmt.Sprintf("x-adapter holds at most %d WebSockets at once", maxSockets), "close one, or use HTTP POST")
	}
	conn, err := websocket.Accept(upgradeOnly{x.w}, x.r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the guards have checked the origin
	if err != nil {
		return refuseHandshake(x, http.StatusUpgradeRequired)
	}
	conn.SetReadLimit(-1) // the library would close the socket; readMessage refuses the one message
	s.conn = conn
	s.id = x.id
	return nil
}

func refuseHandshake(x *exchange, status int) error {
	x.w.Header().Set("Allow", http.MethodPost)
	return refuse(status, "method_not_allowed", "this route takes POST, or a valid WebSocket handshake", "")
}

// upgradeOnly drops the library's plain-text refusals, so that the gateway can send its own.
type upgradeOnly struct{ http.ResponseWriter }

func (w upgradeOnly) WriteHeader(status int) {
	if status == http.StatusSwitchingProtocols {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w upgradeOnly) Write(body []byte) (int, error) { return len(body), nil }

func (w upgradeOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// serve returns when the socket is closed.
func (s *socket) serve(ctx context.Context) {
	alive, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	s.alive = alive
	ctx, end := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() { time.AfterFunc(socketCloseTime, cut) })

	// Reading goes on during a response: that answers pings, and notices a client that has left.
	messages := make(chan *incoming, maxWaitingMessages)
	go func() {
		defer close(messages)
		defer end(nil)
		s.readAll(messages, end)
	}()

	status, reason := s.answerAll(ctx, messages)
	end(nil)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = s.conn.Close(status, reason) // an error means that the client has left
	}()
	for unanswered := range messages {
		unanswered.share.release()
	}
	<-closed
}

// answerAll returns how to close the socket. Its lifetime and a drain end it only between responses.
func (s *socket) answerAll(ctx context.Context, messages <-chan *incoming) (status websocket.StatusCode, reason string) {
	expiry := time.NewTimer(socketLifetime)
	defer expiry.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			if cause, ok := errors.AsType[*providers.Error](context.Cause(ctx)); ok {
				s.sendLast(cause)
			}
		case <-draining.Begun(ctx):
			return websocket.StatusGoingAway, "x-adapter is shutting down"
		case <-expiry.C:
			s.sendLast(wire.Refuse("websocket_connection_limit_reached", "", "a WebSocket lasts 60 minutes; open a new one"))
			return websocket.StatusNormalClosure, "websocket_connection_limit_reached"
		case message, open := <-messages:
			if !open {
				continue // ctx has ended too
			}
			if failure := s.answer(ctx, message); failure != nil && isTokenRefusal(failure) {
				return websocket.StatusPolicyViolation, failure.Code // only a new handshake can bring the new token
			}
		}
	}
	return websocket.StatusGoingAway, ""
}

// isTokenRefusal tells the refusal of guardToken from that of an upstream, which may have the same code.
func isTokenRefusal(failure *providers.Error) bool {
	return failure.Kind == providers.KindBadRequest && failure.Code == "invalid_api_key"
}

// sendLast sends an error that belongs to no message.
func (s *socket) sendLast(failure *providers.Error) {
	out := socketOutput{socket: s, timeout: socketCloseTime}
	out.add(responses.ErrorEvent(failure, s.id))
	_ = out.flush() // nothing more can be told to a client that has left
}

// readAll returns when the connection has ended.
func (s *socket) readAll(messages chan<- *incoming, end context.CancelCauseFunc) {
	for {
		kind, source, err := s.conn.Reader(s.alive)
		if err != nil {
			return
		}
		cfg := s.g.currentConfig()
		stopClock := limitReadTime(cfg.Server.ReadTimeout, end)
		message, err := s.readMessage(kind, source, &cfg.Limits)
		stopClock()
		if err != nil {
			return
		}
		if message == nil {
			continue
		}
		messages <- message

		if message.refusal != nil { // skip the rest, so that the socket stays usable
			stopClock = limitReadTime(cfg.Server.ReadTimeout, end)
			_, _ = io.Copy(io.Discard, message.unread) // on a dead connection, the next read fails too
			stopClock()
		}
	}
}

// readMessage returns nil for a notice. An error means that the connection has ended.
func (s *socket) readMessage(kind websocket.MessageType, source io.Reader, limits *config.Limits) (*incoming, error) {
	message := &incoming{share: share{load: &s.g.load}}
	if kind != websocket.MessageText {
		message.refusal = wire.Refuse("invalid_json", "", "the message is binary; send JSON in a text message")
		message.unread = source
		return message, nil
	}
	start, err := io.ReadAll(io.LimitReader(source, maxNoticeBytes))
	if err != nil {
		return nil, err
	}
	whole := io.Reader(bytes.NewReader(start))
	if len(start) == maxNoticeBytes {
		whole = io.MultiReader(whole, source)
	} else if s.handleNotice(start) {
		return nil, nil
	}
	if err := message.read(whole, limits); err != nil {
		message.share.release()
		return nil, err
	}
	message.unread = whole
	return message, nil
}

// limitReadTime ends the socket unless stop is called in time. A limit of zero is none.
func limitReadTime(limit time.Duration, end context.CancelCauseFunc) (stop func()) {
	if limit == 0 {
		return func() {}
	}
	timer := time.AfterFunc(limit, func() { end(bodyTimeout(limit)) })
	return func() { timer.Stop() }
}

// read sets the body or the refusal. An error means that the connection has ended.
func (m *incoming) read(source io.Reader, limits *config.Limits) error {
	m.refusal = m.share.admit(-1, limits)
	if m.refusal != nil {
		return nil
	}
	if limits.BodyBytes > 0 {
		source = io.LimitReader(source, int64(limits.BodyBytes)+1)
	}
	body, err := io.ReadAll(m.share.meter(source, limits))
	switch {
	case isOverload(err):
		m.refusal = err
	case err != nil:
		return err
	case exceeds(len(body), limits.BodyBytes):
		m.refusal = bodyTooLarge("the message", limits.BodyBytes)
	default:
		m.body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	}
	return nil
}

// currentConfig returns the configuration in force, and keeps no provider open.
func (g *Gateway) currentConfig() *config.Config {
	now := g.enter()
	defer now.requests.Done()
	return now.config()
}
