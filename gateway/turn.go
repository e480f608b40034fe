package gateway

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/tokens"
	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

// flushBytes bounds what waits in the buffer while the upstream has more ready.
const flushBytes = 32 << 10

// turn carries one reply from the provider to the client. The request's goroutine
// and the clock's take turns at it, under mu.
type turn struct {
	g      *Gateway
	x      *exchange
	reply  *wire.Reply
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	blocks  assembler
	encoder wire.Encoder
	out     sse.Buffer
	clock   clock
	// started is set once the status is 200, and errors must go in the stream.
	started bool

	hideReasoning bool
	events        int
	firstContent  time.Time
	estimated     bool
	// waitingFor is the last thing that a Progress event said.
	waitingFor string
}

func (g *Gateway) newTurn(x *exchange, reply *wire.Reply, clientNames map[string]string) *turn {
	req := x.request
	t := &turn{g: g, x: x, reply: reply}
	t.encoder = req.NewEncoder(reply, &t.out)
	t.blocks = assembler{
		reply: reply, listener: silence{}, provider: x.route.Provider.ID,
		clientNames: clientNames, limit: x.cfg.Limits.ReplyBytes,
		usedCallIDs: sync.OnceValue(func() map[string]bool { return callIDs(req.Messages) }),
	}
	if req.Stream {
		t.blocks.listener = t.encoder
	}
	projection, isChat := x.cfg.ReasoningProjection, req.Protocol == providers.ChatCompletions
	t.hideReasoning = projection == "summary" && isChat || projection == "raw" && !isChat
	return t
}

func callIDs(messages []providers.Message) map[string]bool {
	ids := map[string]bool{}
	for _, message := range messages {
		for i := range message.Parts {
			if part := &message.Parts[i]; part.Kind == providers.CallPart {
				ids[part.CallID] = true
			}
		}
	}
	return ids
}

// run takes the provider's events up to its Finish. The reply is then complete,
// but the client has not been told so.
func (t *turn) run() error {
	t.g.metrics.ActiveStreams.Inc()
	defer t.g.metrics.ActiveStreams.Dec()
	ctx, cancel := context.WithCancelCause(t.x.r.Context())
	defer cancel(nil)
	t.cancel = cancel
	t.startClock()
	defer t.stopClock()

	provider := t.x.route.Provider
	for event, err := range provider.Stream(ctx, &t.x.request.Request) {
		if err == nil {
			err = t.take(&event)
		}
		if err != nil {
			return failureOf(ctx, err)
		}
		if event.Kind == providers.Finish {
			return nil
		}
	}
	return failureOf(ctx, &providers.Error{
		Kind: providers.KindServer, Code: "upstream_stream_truncated",
		Message: provider.Description.Name + " ended its reply without finishing it", Hint: "try again",
	})
}

func (t *turn) take(event *providers.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event.Kind {
	case providers.Dropped:
		t.x.request.Dropped.Add(ids.Safe(event.Text), "")
		return nil
	case providers.Finish:
		t.clock.stopped = true
		t.start()
		t.blocks.finish(event)
		t.settleUsage(event.Usage)
		return nil
	case providers.Progress:
		t.waitingFor = cmp.Or(event.Text, t.waitingFor)
	case providers.Reasoning:
		t.waitingFor = "" // the wait is over, even if the client is not shown reasoning
	}

	if t.isContent(event) {
		if t.firstContent.IsZero() {
			t.firstContent = time.Now()
			t.start()
		}
		if err := t.blocks.add(event); err != nil {
			return err
		}
	}
	if t.events++; event.More && t.events > 1 && t.out.Len() < flushBytes {
		return nil
	}
	var err error
	if !event.More || t.out.Len() >= flushBytes {
		err = t.flush()
	}
	t.heard() // after the write, so that a slow client is not taken for a silent upstream
	return err
}

func (t *turn) isContent(event *providers.Event) bool {
	switch event.Kind {
	case providers.Reasoning, providers.Signature:
		return event.Text != "" && !t.hideReasoning
	case providers.Text, providers.Arguments:
		return event.Text != ""
	default:
		return event.Kind == providers.Call
	}
}

// settleUsage estimates what the upstream did not count, since clients compact by these figures.
func (t *turn) settleUsage(reported *providers.Usage) {
	if reported != nil && reported.Input > 0 {
		t.reply.Usage = *reported
		return
	}
	t.estimated = true
	if t.reply.Usage.Input == 0 {
		t.reply.Usage.Input = tokens.Input(&t.x.request.Request)
	}
	var output tokens.Tally
	for _, block := range t.reply.Blocks {
		tokens.Add(&output, block.Name)
		tokens.Add(&output, block.Text.String())
	}
	if t.reply.Usage.Output = output.Total(); reported != nil && reported.Output > 0 {
		t.reply.Usage.Output = reported.Output
	}
}

// start commits a streamed reply to 200.
func (t *turn) start() {
	if t.started || !t.x.request.Stream {
		return
	}
	t.started = true
	if t.x.request.Protocol == providers.AnthropicMessages { // the only one that opens with a count
		t.reply.Usage.Input = tokens.Input(&t.x.request.Request)
	}
	t.x.w.Header()["Cache-Control"] = []string{"no-cache"}
	t.x.writeHeader(http.StatusOK, "text/event-stream; charset=utf-8")
	t.encoder.Start()
	t.clock.lastWrite = time.Now()
	t.rewind()
}

func (t *turn) flush() error {
	if t.out.Len() == 0 {
		return nil
	}
	err := t.write()
	if err == nil {
		err = http.NewResponseController(t.x.w).Flush()
	}
	if err != nil {
		return clientGone("the client hung up, or stopped reading")
	}
	t.clock.lastWrite = time.Now()
	return nil
}

// write leaves the last bytes to go out with the end of the HTTP reply.
func (t *turn) write() error {
	t.x.extendWriteDeadline()
	_, err := t.out.WriteTo(t.x.w)
	return err
}

// finish gives the client the end of the reply, or all of it.
func (t *turn) finish() error {
	if t.started {
		if t.encoder.Finish(); t.write() != nil {
			return clientGone("the client hung up, or stopped reading")
		}
		return nil
	}
	body, err := t.encoder.Whole()
	if err == nil {
		t.x.send(http.StatusOK, body)
	}
	return err
}

// fail reports whether the stream has started, and if so ends it with the failure.
func (t *turn) fail(failure *providers.Error) bool {
	if t.started && failure.Status != statusClientClosed {
		t.encoder.Fail(failure)
		_ = t.write() // nothing more can be told to a client that has left
	}
	return t.started
}
