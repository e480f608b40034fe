package gateway

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/tokens"
	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/messages"
	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/providers"
)

// generate is the pipeline, for all three protocols and with or without streaming.
func (g *Gateway) generate(x *exchange) (err error) {
	if err := g.readRequest(x, x.protocol.decode); err != nil {
		return err
	}
	req := x.request
	req.Session = cmp.Or(req.Session, sessionHeader(x.r.Header))
	req.Beta = strings.Join(x.r.Header.Values("Anthropic-Beta"), ",")
	reply := &wire.Reply{ID: ids.New(), Created: time.Now()}

	x.stage = "validate"
	var next *record
	if req.Protocol == providers.Responses {
		if next, err = g.history.resume(req, responses.ID(reply), x.cfg.History); err != nil {
			return err
		}
	}
	if req.Session == "" {
		req.Session, req.SessionImplied = req.FallbackSession, true
	}
	size := sizeOf(req.Messages)
	if err := validate(req, size, x.cfg.Limits); err != nil {
		return err
	}
	// Replayed history, or a great many small parts, can far outweigh the body.
	if err := x.share.hold(int64(size.memory()+partOverhead*len(req.Tools)), &x.cfg.Limits); err != nil {
		return err
	}

	x.stage = "route"
	if x.route, err = x.set.Resolve(x.r.Context(), req.ModelName); err != nil {
		return err
	}
	if reason := x.route.Model.Unsupported; reason != "" {
		return &providers.Error{Kind: providers.KindUnsupported, Code: "unsupported_model", Param: "model", Message: x.route.ID + " is unsupported, because " + reason}
	}
	if err := next.continueOn(x.route.Provider.ID); err != nil {
		return err
	}
	toolNames, err := fit(req, x.route, x.cfg)
	if err != nil {
		return err
	}

	x.stage = "upstream"
	reply.Model, reply.SerialCalls = x.route.ID, x.route.Provider.Description.SerialCalls
	x.turn = g.newTurn(x, reply, toolNames)
	if err := x.turn.run(); err != nil {
		return err
	}
	if req.Store {
		g.history.save(next, reply, x.cfg.History) // before the client can learn that the reply is complete
	}
	return x.turn.finish()
}

// sessionHeader returns the conversation that a client's headers name.
func sessionHeader(header http.Header) string {
	claude := header.Get("X-Claude-Code-Session-Id")
	if agent := header.Get("X-Claude-Code-Agent-Id"); claude != "" && agent != "" {
		claude += "/" + agent // sub-agents run at once under one session
	}
	// Codex shares session-id with its sub-agents, but not thread-id.
	return cmp.Or(header.Get("X-Session-Id"), claude, header.Get("Thread-Id"), header.Get("Session-Id"), header.Get("X-Session-Affinity"))
}

// countTokens answers locally, whatever the model: Claude Code asks in bursts.
func (g *Gateway) countTokens(x *exchange) error {
	if err := g.readRequest(x, messages.Decode); err != nil {
		return err
	}
	x.request.Dropped = nil
	return x.sendJSON(struct {
		InputTokens int `json:"input_tokens"`
	}{tokens.Input(&x.request.Request)})
}
