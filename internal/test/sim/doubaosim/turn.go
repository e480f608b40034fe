package doubaosim

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// Turn is a reply in the making. Its methods are for the goroutine that plays
// it, and do nothing once the client has hung up.
type Turn struct {
	Completion
	// CallKey is the key under which the prompts have told the model to write its calls, if any.
	CallKey string

	server       *Server
	request      request
	conversation *conversation
	connector    string
	index        int // of the reply in its conversation

	ctx    context.Context
	cancel context.CancelFunc
	hangUp sync.Once
	hungUp chan struct{}
	events chan string // to the connection that carries the turn now

	sent    int
	message string // the reply's id, once it is open
	answer  []rune
	said    []saidBlock
	aborted bool
	// card and summary are set by Delegate.
	card    raw
	summary string
}

func (t *Turn) run(b *completionBody, play func(*Turn)) {
	question, prompt := t.server.newID(), b.Messages[0]
	t.Send("SSE_HEARTBEAT", "{}")
	t.send("SSE_ACK", `{"query_list":[{"question_id":%s,"local_message_id":%s,"message_index":%s}],
		"ack_client_meta":{"conversation_id":%s,"section_id":%s}}`, question, prompt.ID, t.index-1, t.Conversation, t.conversation.section)
	echo := []raw{textBlock(prompt.Blocks[0].ID, "", t.Prompt)}
	t.send("FULL_MSG_NOTIFY", `{"message":{"message_id":%s,"user_type":1,"content_block":%s,"content":%s,"tts_content":%s}}`, question, echo, sim.JSON(echo), t.Prompt)
	t.Send("STREAM_TIMEOUT_CONTROL", "{}")
	play(t)
	t.store(question)
	t.release() // before the end is seen, since the next request may follow at once
	if !t.aborted {
		t.send("SSE_REPLY_END", `{"end_type":1,"msg_finish_attr":{"msgid":%s,"brief":%s}}`, t.message, string(t.answer[:min(len(t.answer), 12)]))
		t.Send("SSE_REPLY_END", `{"end_type":2}`)
		t.Send("SSE_REPLY_END", `{"end_type":3}`)
	}
	close(t.events)
	t.cancel()
}

// deliver writes events to one connection, with heartbeats, until either ends.
func (t *Turn) deliver(w http.ResponseWriter, r *http.Request, events <-chan string) {
	w.Header().Set("Content-Type", "text/event-stream")
	ticker := time.NewTicker(heartbeatEvery)
	defer ticker.Stop()
	for {
		select {
		case event, more := <-events:
			if !more {
				return
			}
			write(w, event)
		case <-ticker.C:
			write(w, Event("SSE_HEARTBEAT", "{}")+": keep-alive\n\n")
		case <-r.Context().Done():
			t.release()
			t.cancel()
			t.hangUp.Do(func() { close(t.hungUp) })
			return
		}
	}
}

// write ignores errors: a broken connection also ends the request's context.
func write(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// Send puts any event on the completion stream.
func (t *Turn) Send(name, data string) {
	select {
	case t.events <- fmt.Sprintf("id: %d\n", t.sent) + Event(name, data):
		t.sent++
	case <-t.ctx.Done():
	}
}

func (t *Turn) send(name, template string, values ...any) {
	t.Send(name, sim.JSON(fill(template, values...)))
}

// Done is closed when the client has hung up.
func (t *Turn) Done() <-chan struct{} { return t.ctx.Done() }

// Abort makes the stream close without an ending when the turn returns.
func (t *Turn) Abort() { t.aborted = true }

// Say streams answer text in a block of its own.
func (t *Turn) Say(text string) {
	t.answer = append(t.answer, []rune(text)...)
	t.stream("", text)
}

// Think streams reasoning, as a text block under a thinking block.
func (t *Turn) Think(text string) {
	if text == "" {
		return
	}
	const thinking = `{"block_type":10040,"block_id":%s,"content":{"thinking_block":{}},"is_finish":%s}`
	id := t.server.newID()
	t.patch(fill(thinking, id, false))
	t.stream(id, text)
	t.patch(fill(thinking, id, true))
}

// stream takes turns between the carriers of text, and mirrors each piece for speech.
func (t *Turn) stream(parent, text string) {
	id := t.server.newID()
	t.said = append(t.said, saidBlock{id, parent, text})
	for i, delta := range sim.Deltas(text) {
		switch {
		case i == 0:
			t.patch(textBlock(id, parent, delta))
		case i%2 == 1:
			t.send("CHUNK_DELTA", `{"text":%s}`, delta)
		default: // a later patch names neither type nor parent
			t.patch(fill(`{"block_id":%s,"content":{"text_block":{"text":%s}}}`, id, delta))
		}
		t.send("STREAM_CHUNK", `{"message_id":%s,"patch_op":[{"patch_object":111,"patch_type":1,"patch_value":{"tts_content":%s}}]}`, t.message, delta)
	}
}

func textBlock(id, parent, text string) raw {
	return fill(`{"block_type":10000,"block_id":%s,"parent_id":%s,"content":{"text_block":{"text":%s}},"is_finish":false,"patch_type":1}`, id, parent, text)
}

// patch sends a block. The first one rides on the event that opens the message.
func (t *Turn) patch(block raw) {
	if t.message != "" {
		t.send("STREAM_CHUNK", `{"message_id":%s,"patch_op":[{"patch_object":1,"patch_type":1,"patch_value":{"content_block":[%s]}}]}`, t.message, block)
		return
	}
	t.message = t.server.newID()
	t.send("STREAM_MSG_NOTIFY", `{"content":{"content_block":[%s]},
		"meta":{"message_id":%s,"conversation_id":%s,"section_id":%s,"user_type":2,"index_in_conv":%s}}`,
		block, t.message, t.Conversation, t.conversation.section, t.index)
}
