package gateway

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/internal/tokens"
	"github.com/xadapter/x-adapter/providers"
)

// flushBytes limits what waits in the buffer while the upstream has more ready.
const flushBytes = 32 << 10

// relay carries the events of one attempt from the provider to the reply's writer.
type relay struct {
	provider          *catalog.Entry
	request           *providers.Request
	codec             *wire.Codec
	hideReasoning     bool
	keepAliveInterval time.Duration
	onPanic           func(cause any) *providers.Error
	cancel            context.CancelCauseFunc

	// mu guards the rest, which the request's goroutine and the timer's share.
	mu     sync.Mutex
	writer *replyWriter
	blocks assembler
	clock  clock
	result relayResult
	// waitingFor is the last thing that a Progress event said.
	waitingFor string
}

// relayResult is how an attempt went. The content is in the writer's reply.
type relayResult struct {
	// failure is nil if the provider finished the reply.
	failure *providers.Error
	// sent is the adapted request.
	sent *providers.Request
	// dropped is what decoding, adapting and the provider left out.
	dropped wire.Dropped

	events         int
	usageEstimated bool
	// expired names the watchdog that ended the attempt, if one did.
	expired string
	// Each time but began is zero if that did not happen.
	began, firstEvent, lastEvent, firstContent time.Time
}

func newRelay(provider *catalog.Entry, adapted adaptation, writer *replyWriter, codec *wire.Codec, cfg *config.Config, onPanic func(any) *providers.Error) *relay {
	return &relay{
		provider:          provider,
		request:           adapted.request,
		codec:             codec,
		hideReasoning:     codec.Reasoning.HiddenBy(cfg.ReasoningProjection),
		keepAliveInterval: cfg.Server.KeepAliveInterval,
		onPanic:           onPanic,
		writer:            writer,
		result:            relayResult{sent: adapted.request, dropped: adapted.dropped},
		blocks: assembler{
			reply:       writer.reply,
			listener:    writer.listener(),
			provider:    provider.ID,
			clientNames: adapted.clientNames,
			history:     adapted.request.Messages,
			limit:       cfg.Limits.ReplyBytes,
		},
	}
}

// run relays the provider's events up to its Finish or its error. It tells the client of neither.
func (r *relay) run(ctx context.Context) relayResult {
	ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	r.startClock()
	failure := r.readEvents(keypool.WithWaitObserver(ctx, r.noteWait))
	r.stopClock()
	r.result.failure = failure
	return r.result
}

func (r *relay) readEvents(ctx context.Context) (failure *providers.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = r.onPanic(cause)
		}
	}()
	for event, err := range r.provider.Stream(ctx, r.request) {
		if err != nil {
			return failureOf(ctx, err)
		}
		if err := r.handle(&event); err != nil {
			return failureOf(ctx, err)
		}
		if event.Kind == providers.Finish {
			return nil
		}
	}
	return failureOf(ctx, &providers.Error{
		Kind: providers.KindServer, Code: "upstream_stream_truncated",
		Message: r.provider.Description.Name + " ended its reply without finishing it", Hint: "try again",
	})
}

func (r *relay) handle(event *providers.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.adaptEvent(event)
	switch event.Kind {
	case providers.Dropped:
		kind, name, _ := strings.Cut(event.Text, ":")
		r.result.dropped.Add(ids.Safe(kind), name)
		return nil
	case providers.Finish:
		r.clock.stopped = true
		r.startStream()
		r.blocks.finish(event)
		r.setUsage(event.Usage)
		return nil
	case providers.Progress:
		r.waitingFor = cmp.Or(event.Text, r.waitingFor)
	case providers.Reasoning:
		r.waitingFor = "" // the wait is over, even if the client is not shown reasoning
	}

	if r.isContent(event) {
		if r.result.firstContent.IsZero() {
			r.result.firstContent = time.Now()
			r.startStream()
		}
		if err := r.blocks.add(event); err != nil {
			return err
		}
	}
	r.result.events++

	if event.More && r.writer.pending.Len() < flushBytes {
		// The next event is here already. Write, and read the clock, once for the whole batch.
		if r.result.firstEvent.IsZero() {
			r.noteEvent()
		}
		return nil
	}
	err := r.writer.flush()
	r.noteEvent() // after the write, so that a slow client does not look like a silent upstream
	return err
}

// adaptEvent takes out what is written in a protocol that the client does not speak.
// An event of which nothing is left becomes a sign of life.
func (r *relay) adaptEvent(event *providers.Event) {
	native := r.request.Model.Protocol == r.codec.Protocol
	takesBlocks := native && r.codec.OpaqueBlocks
	if event.Extra != "" && (!native || !jsonx.IsObject([]byte(event.Extra))) {
		if event.Kind == providers.Annotation {
			r.result.dropped.Add("reply", "annotations")
		}
		event.Extra = ""
	}
	if takesBlocks {
		return
	}
	switch {
	case event.Kind == providers.Opaque:
		r.result.dropped.Add("reply", event.Name)
		*event = providers.Event{Kind: providers.Progress, More: event.More}
	case event.Kind == providers.Annotation:
		*event = providers.Event{Kind: providers.Progress, More: event.More}
	case event.Reason == providers.Paused:
		event.Reason = providers.Length
	}
}

func (r *relay) isContent(event *providers.Event) bool {
	switch event.Kind {
	case providers.Reasoning, providers.Signature:
		return event.Text != "" && !r.hideReasoning
	case providers.Text, providers.Arguments:
		return event.Text != ""
	default:
		return event.Kind == providers.Call || event.Kind == providers.Opaque || event.Kind == providers.Annotation
	}
}

// setUsage estimates what the upstream did not count, since clients use these figures to decide when to compact.
func (r *relay) setUsage(reported *providers.Usage) {
	reply := r.writer.reply
	if reported != nil && reported.Input > 0 {
		reply.Usage = *reported
		return
	}
	if reported != nil {
		reply.Usage.CostUSD = reported.CostUSD
	}
	r.result.usageEstimated = true
	if reply.Usage.Input == 0 {
		reply.Usage.Input = tokens.Input(r.request)
	}
	if reported != nil && reported.Output > 0 {
		reply.Usage.Output = reported.Output
		return
	}
	var output tokens.Tally
	for _, block := range reply.Blocks {
		tokens.Add(&output, block.Name)
		tokens.Add(&output, block.Text.String())
	}
	reply.Usage.Output = output.Total()
}

// keepAlive ends a silence towards the client. It starts the stream if need be, but
// holds back an event that would name, for good, a model that may yet be passed over.
func (r *relay) keepAlive() {
	holdsName := r.codec.NamesModelOnce && r.writer.modelMayChange
	if !r.writer.opened && !holdsName {
		r.startStream()
		return
	}
	r.writer.start(r.result.dropped)
	r.writer.encoder.KeepAlive()
}

// startStream sends the status and the first event of a streamed reply, unless they have been sent.
func (r *relay) startStream() {
	if !r.writer.request.Stream || r.writer.opened {
		return
	}
	if r.codec.OpensWithUsage {
		r.writer.reply.Usage.Input = tokens.Input(r.request)
	}
	r.writer.open(r.result.dropped)
	r.resetTimer()
}
