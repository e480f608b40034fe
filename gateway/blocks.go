package gateway

import (
	"fmt"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// blockOverhead is what a block counts towards the limit on a reply, besides its text.
const blockOverhead = 512

// blockListener is told of each block, one after another. A wire.Encoder is one.
type blockListener interface {
	Open(*wire.Block)
	Delta(text string)
	Close(*wire.Block)
}

// assembler turns events, in which calls and text may alternate, into blocks that
// never overlap, as Messages requires. Everything is sent at once, except what
// arrives after a call whose arguments are still open.
type assembler struct {
	reply    *wire.Reply
	listener blockListener
	provider string
	// clientNames and history come from the adapted request.
	clientNames map[string]string
	history     []providers.Message
	limit       int

	queue []*slot // the first is open, and the rest wait for it
	calls map[int]*slot
	// usedCallIDs holds those of the history and of this reply. It is filled at the first call.
	usedCallIDs map[string]bool
	size        int
}

// slot is a block, with the text that it has not been given yet.
type slot struct {
	block     *wire.Block
	held      strings.Builder
	arguments jsonx.Nesting
	// ended is set once a block of text can take no more.
	ended bool
}

func (a *assembler) add(event *providers.Event) error {
	var target *slot
	switch event.Kind {
	case providers.Text:
		target = a.slotFor(providers.TextPart)
	case providers.Reasoning:
		target = a.slotFor(providers.ReasoningPart)
	case providers.Signature:
		a.slotFor(providers.ReasoningPart).block.Signature = event.Text
	case providers.Annotation:
		text := a.slotFor(providers.TextPart)
		text.block.Extra = extraOf(event)
		text.ended = true
	case providers.Opaque:
		if event.Name == "" {
			return a.invalid("a block without a type")
		}
		a.enqueue(&wire.Block{Kind: providers.OpaquePart, Name: event.Name, Extra: extraOf(event)})
	case providers.Call:
		if event.Name == "" || a.calls[event.Index] != nil {
			return a.invalid("a tool call without a name, or the same call twice")
		}
		a.openCall(event)
	case providers.Arguments:
		target = a.calls[event.Index]
		if target == nil || target.block.Closed {
			if strings.TrimSpace(event.Text) == "" {
				return nil
			}
			return a.invalid("arguments for a tool call that is not open")
		}
		target.arguments.Feed(event.Text)
	}

	a.size += len(event.Text) + len(event.Extra)
	if exceeds(a.size, a.limit) {
		return &providers.Error{
			Kind: providers.KindServer, Code: "upstream_reply_too_large",
			Message: fmt.Sprintf("the reply grew past %d bytes", a.limit), Hint: "set an output limit, or raise limits.max_reply_bytes",
		}
	}
	if target == a.queue[0] {
		a.deliver(event.Text)
	} else if target != nil {
		target.held.WriteString(event.Text)
	}
	a.advance()
	return nil
}

func (a *assembler) invalid(what string) error {
	return &providers.Error{Kind: providers.KindServer, Code: "upstream_invalid_response", Message: a.provider + " sent " + what, Hint: "try again"}
}

// slotFor returns the newest block if it can take more of this kind, or else a new one.
func (a *assembler) slotFor(kind providers.PartKind) *slot {
	if n := len(a.queue); n > 0 && a.queue[n-1].takes(kind) {
		return a.queue[n-1]
	}
	return a.enqueue(&wire.Block{Kind: kind})
}

func (s *slot) takes(kind providers.PartKind) bool {
	return s.block.Kind == kind && s.block.Signature == "" && !s.ended
}

func extraOf(event *providers.Event) []byte {
	if event.Extra == "" {
		return nil
	}
	return []byte(event.Extra)
}

// openCall replaces an ID that the conversation has seen: Claude Code drops such a call from its history.
func (a *assembler) openCall(event *providers.Event) {
	block := &wire.Block{Kind: providers.CallPart, CallID: event.CallID, Name: event.Name, Extra: extraOf(event)}
	if original, changed := a.clientNames[event.Name]; changed {
		block.Name = original
	}
	if a.calls == nil {
		a.calls = map[int]*slot{}
		a.usedCallIDs = callIDs(a.history)
	}
	if block.CallID == "" || a.usedCallIDs[block.CallID] {
		block.CallID = ids.NewCall()
	}
	a.usedCallIDs[block.CallID] = true
	a.size += len(event.Name) + len(event.CallID)
	a.calls[event.Index] = a.enqueue(block)
}

func callIDs(messages []providers.Message) map[string]bool {
	found := map[string]bool{}
	for _, message := range messages {
		for i := range message.Parts {
			if part := &message.Parts[i]; part.Kind == providers.CallPart {
				found[part.CallID] = true
			}
		}
	}
	return found
}

func (a *assembler) enqueue(block *wire.Block) *slot {
	block.ID = ids.New()
	a.size += blockOverhead
	next := &slot{block: block}
	a.queue = append(a.queue, next)
	if len(a.queue) == 1 {
		a.open()
	}
	a.advance()
	return next
}

// advance closes the blocks that are complete and have another block after them.
func (a *assembler) advance() {
	for len(a.queue) > 1 && (a.queue[0].block.Kind != providers.CallPart || a.queue[0].arguments.Closed()) {
		a.close()
	}
}

func (a *assembler) open() {
	first := a.queue[0]
	a.reply.Blocks = append(a.reply.Blocks, first.block)
	a.listener.Open(first.block)
	if first.held.Len() > 0 {
		a.deliver(first.held.String())
		first.held.Reset()
	}
}

func (a *assembler) deliver(text string) {
	a.queue[0].block.Text.WriteString(text)
	a.listener.Delta(text)
}

// close ends the open block, and opens the next.
func (a *assembler) close() {
	block := a.queue[0].block
	if block.Kind == providers.ReasoningPart {
		block.Signature = seal(a.provider, block.Signature)
	} else if block.Kind == providers.CallPart && strings.TrimSpace(block.Text.String()) == "" {
		a.deliver("{}")
	}
	block.Closed = true
	a.listener.Close(block)
	a.queue = a.queue[1:]
	if len(a.queue) > 0 {
		a.open()
	}
}

// finish closes every block, and sets the finish reason, which depends on whether calls were made.
func (a *assembler) finish(event *providers.Event) {
	a.reply.Extra = extraOf(event)
	switch reason := event.Reason; {
	case reason == providers.Length || reason == providers.ContentFilter:
		a.reply.Reason = reason
	case len(a.calls) > 0:
		a.reply.Reason = providers.ToolCalls
	case reason == providers.Paused:
		a.reply.Reason = reason
		a.reply.PauseWord = event.Text
	case reason == providers.StopSequence:
		a.reply.Reason = reason
		a.reply.StopSequence = event.Text
	default:
		a.reply.Reason = providers.Stop
	}
	for len(a.queue) > 0 {
		first := a.queue[0]
		isLast := len(a.queue) == 1
		unfinished := first.arguments.Open() || (isLast && !first.arguments.Closed())
		first.block.Cut = a.reply.CutShort() && unfinished
		a.close()
	}
}

// noListener is the listener of a reply that is not streamed.
type noListener struct{}

func (noListener) Open(*wire.Block)  {}
func (noListener) Delta(string)      {}
func (noListener) Close(*wire.Block) {}
