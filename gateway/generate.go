package gateway

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/messages"
	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/internal/tokens"
	"github.com/xadapter/x-adapter/providers"
)

// serveGeneration runs the pipeline over HTTP.
func (g *Gateway) serveGeneration(x *exchange) error {
	ctx, recording := capture.Begin(x.r.Context(), x.id, x.r)
	x.recording = recording
	stored := func(id string) (providers.Part, bool) { return g.history.useItem(id, x.cfg.History) }
	decode := func(body []byte) (*wire.Request, error) { return x.codec.Decode(body, stored) }
	if err := g.readRequest(x, decode); err != nil {
		return err
	}
	x.request.Session = cmp.Or(x.request.Session, sessionHeader(x.r.Header))
	x.request.Beta = strings.Join(x.r.Header.Values("Anthropic-Beta"), ",")
	defer x.setFallbackTrailer()
	return g.generate(ctx, &x.requestState, httpOutput{x})
}

// httpOutput sends a reply as server-sent events, or as one JSON body.
type httpOutput struct{ x *exchange }

func (o httpOutput) startStream(dropped wire.Dropped) {
	o.x.setDroppedHeader(dropped)
	o.x.w.Header()["Cache-Control"] = []string{"no-cache"}
	o.x.writeHeader(http.StatusOK, "text/event-stream; charset=utf-8")
}

func (o httpOutput) write(events *sse.Buffer) error {
	o.x.extendWriteDeadline()
	_, err := events.WriteTo(o.x.recording.Tee(o.x.w))
	return err
}

func (o httpOutput) flush() error { return http.NewResponseController(o.x.w).Flush() }

func (o httpOutput) sendWhole(body []byte, dropped wire.Dropped) {
	o.x.setDroppedHeader(dropped)
	o.x.send(http.StatusOK, body)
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
	return x.sendJSON(struct {
		InputTokens int `json:"input_tokens"`
	}{tokens.Input(&x.request.Request)})
}
