package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/providers"
)

// requestState is one request, and how far it has come. It holds nothing of HTTP.
// The pipeline fills it in, and the log line is made from it.
type requestState struct {
	id    string
	began time.Time
	set   *catalog.Set
	cfg   *config.Config
	share share
	// codec is nil unless the request asks for a generation.
	codec *wire.Codec
	// socketID is empty unless the request is a message on a WebSocket.
	socketID string
	// keptID is the response that the request continues, if its socket kept that.
	keptID string
	// recording is nil unless the request is being captured.
	recording *capture.Recording

	stage   string
	request *wire.Request
	writer  *replyWriter
	// chain is zero unless the client asked for one.
	chain chainRun

	// These describe the latest attempt. relayed is nil unless it reached the provider.
	route   catalog.Route
	dropped wire.Dropped
	relayed *relayResult
}

// generate is the pipeline: it takes the decoded s.request, and sends the reply to out.
// It serves every protocol, with or without streaming. The caller tells the client of an error.
func (g *Gateway) generate(ctx context.Context, s *requestState, out output) error {
	reply := &wire.Reply{ID: ids.New(), Created: time.Now()}
	s.dropped = s.request.Dropped

	s.stage = "validate"
	next, err := g.addHistory(s, reply)
	if err != nil {
		return err
	}
	if err := s.checkLimits(); err != nil {
		return err
	}

	s.stage = "route"
	s.route, err = s.set.ResolveChat(ctx, s.request.ModelName)
	if err != nil {
		return err
	}

	s.writer = &replyWriter{out: out, request: s.request, reply: reply}
	if s.route.Members != nil {
		err = g.attemptChain(ctx, s, s.route)
	} else {
		err = g.attempt(ctx, s, s.route, next)
	}
	if err != nil {
		return err
	}
	if err := next.conclude(s.writer); err != nil {
		return err
	}
	if s.request.Store {
		// Save first: the client may refer to the reply as soon as it sees the end.
		g.history.save(next, s.route.Provider.ID, reply, s.request.ItemID, s.cfg.History)
	}
	return s.writer.finish(s.dropped)
}

// addHistory replaces s.request with a copy that has the earlier turns and a session.
// It returns the record that the reply will complete, or nil if the protocol has no history.
func (g *Gateway) addHistory(s *requestState, reply *wire.Reply) (*record, error) {
	req := *s.request
	var next *record
	if s.codec.ReplyID != nil {
		var err error
		next, err = g.history.begin(&req, s.codec.ReplyID(reply), s.cfg.History)
		if err != nil {
			return nil, err
		}
		if earlier := next.earlierMessages(); len(earlier) > 0 {
			req.Messages = slices.Concat(req.Messages[:req.Preamble], earlier, req.Messages[req.Preamble:])
		}
		req.FallbackSession = cmp.Or(req.FallbackSession, next.rootID)
	}
	if req.Session == "" {
		req.Session = req.FallbackSession
		req.SessionImplied = true
	}
	s.request = &req
	return next, nil
}

// checkLimits validates the request, and reserves the memory that it holds.
func (s *requestState) checkLimits() error {
	size := sizeOf(s.request.Messages)
	if err := validate(s.request, size, s.cfg.Limits); err != nil {
		return err
	}
	// Replayed history, or many small parts, can take much more memory than the body.
	return s.share.hold(int64(size.memory()+partOverhead*len(s.request.Tools)), &s.cfg.Limits)
}

// attempt sends the request to one route, and relays the reply up to, but without, its end.
// It does not change s.request. So if it fails before any content, it can be called
// again with another route, and the client still sees one reply.
func (g *Gateway) attempt(ctx context.Context, s *requestState, route catalog.Route, next *record) error {
	s.stage = "route"
	s.route = route
	s.dropped = s.request.Dropped
	s.relayed = nil
	if reason := route.Model.Unsupported; reason != "" {
		return &providers.Error{Kind: providers.KindUnsupported, Code: "unsupported_model", Param: "model", Message: route.ID + " is unsupported, because " + reason}
	}
	if err := next.checkProvider(route.Provider.ID); err != nil {
		return err
	}
	adapted, err := adapt(s.request, s.codec, route, s.cfg)
	s.dropped = adapted.dropped
	if err != nil {
		return err
	}

	s.stage = "upstream"
	g.metrics.ActiveStreams.Inc()
	defer g.metrics.ActiveStreams.Dec()
	s.writer.useRoute(route)
	s.recording.Attempt(route.ID)
	requestID := s.id
	onPanic := func(cause any) *providers.Error { return g.panicked(requestID, cause) }
	result := newRelay(route.Provider, adapted, s.writer, s.codec, s.cfg, onPanic).run(ctx)
	s.relayed = &result
	s.dropped = result.dropped
	if result.failure != nil {
		return result.failure
	}
	return nil
}

// streamStarted reports whether the client has been sent the start of a stream.
func (s *requestState) streamStarted() bool { return s.writer != nil && s.writer.started }
