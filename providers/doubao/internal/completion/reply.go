package completion

import (
	"cmp"
	"strings"

	"github.com/xadapter/x-adapter/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/upstream"
	"github.com/xadapter/x-adapter/internal/wire/sse"
	"github.com/xadapter/x-adapter/providers"
)

// The values of end_type.
const (
	endOfMessage = 1
	endOfAnswer  = 2
	endOfReply   = 3
)

// reply turns the events of one reply into text and reasoning. Its fields are read
// raw, since the service writes a number or a string for any of them.
type reply struct {
	Listener
	client         *doubaoaccount.Client
	conversationID string

	messages map[string]*message
	current  *message
	deltas   upstream.TextDeltas
	events   []providers.Event

	textDeltas  jsonx.Series[textDelta]
	patchChunks jsonx.Series[patchChunk]

	// ended is the highest end_type since a message was last opened.
	ended         int
	sawEndOfReply bool
	handOver      *handOver
}

type textDelta struct {
	Text jsonx.Value `json:"text"`
}

func (d *textDelta) delta() *jsonx.Value { return &d.Text }

type blockList struct {
	Blocks []lenient[patch] `json:"content_block"`
	// Speech repeats the text, and is never used.
	Speech jsonx.Value `json:"tts_content"`
}

type patchChunk struct {
	ID  jsonx.Value `json:"message_id"`
	Ops []struct {
		Object jsonx.Value        `json:"patch_object"`
		Type   jsonx.Value        `json:"patch_type"`
		Value  lenient[blockList] `json:"patch_value"`
	} `json:"patch_op"`
}

// delta leaves out what is inside a string, which the event spells another way.
func (c *patchChunk) delta() *jsonx.Value {
	if len(c.Ops) == 0 || c.Ops[0].Value.inString {
		return nil
	}
	list := &c.Ops[0].Value.fields
	if len(list.Blocks) == 0 {
		return &list.Speech
	}
	block := &list.Blocks[0]
	if content := &block.fields.Content; !block.inString && !content.inString && content.fields.Text != nil {
		return &content.fields.Text.Text
	}
	return nil
}

// take reports whether the event was more than a sign that the connection is alive.
func (r *reply) take(event sse.Event) (meaningful bool, err error) {
	switch data := event.Data; strings.ToUpper(string(event.Name)) {
	case "CHUNK_DELTA":
		if delta, err := r.textDeltas.Decode(unwrap(data), (*textDelta).delta); err == nil {
			r.message("").appendDelta(r, r.deltas.Next(delta.Text))
		}
	case "STREAM_CHUNK":
		err = r.takePatches(data)
	case "STREAM_MSG_NOTIFY":
		err = r.takeOpening(data)
	case "FULL_MSG_NOTIFY":
		r.takeSnapshot(data)
	case "SSE_REPLY_END":
		r.takeEnd(data)
	case "SSE_ACK":
		r.takeAcknowledgement(data)
	case "FETCH_STREAM":
		r.takeHandOver(data)
	case "STREAM_ERROR", "GATEWAY-ERROR":
		err = r.client.StreamError(data)
	default:
		return false, nil
	}
	return true, err
}

// message returns the message with this ID, or the current one for no ID.
func (r *reply) message(id string) *message {
	if r.messages == nil {
		r.messages = map[string]*message{}
	}
	switch {
	case r.messages[id] != nil:
		r.current = r.messages[id]
	case r.current == nil || id != "" && r.current.id != "":
		r.current = &message{blocks: map[string]*block{}}
	}
	if r.current.id == "" && id != "" { // text can come before its message is named
		r.current.id, r.messages[id] = id, r.current
	}
	return r.current
}

// open is message for an event that adds to one. A new message takes back an earlier end.
func (r *reply) open(id string) *message {
	if id != "" && r.messages[id] == nil {
		r.ended = 0
	}
	return r.message(id)
}

func (r *reply) emit(kind providers.EventKind, text string) {
	if text != "" || kind == providers.Progress {
		r.events = append(r.events, providers.Event{Kind: kind, Text: text})
	}
}

func (r *reply) takeAcknowledgement(data []byte) {
	ack := decode[struct {
		Meta struct {
			ConversationID jsonx.Value `json:"conversation_id"`
		} `json:"ack_client_meta"`
	}](data)
	if id := idOf(ack.Meta.ConversationID); id != "" {
		r.conversationID = id
		r.Accepted(id)
	}
}

func (r *reply) takeOpening(data []byte) error {
	opening := decode[struct {
		Meta struct {
			ID     jsonx.Value `json:"message_id"`
			Author jsonx.Value `json:"user_type"`
		} `json:"meta"`
		Content jsonx.Value `json:"content"`
	}](data)
	if number(opening.Meta.Author) == 1 {
		return nil
	}
	return r.open(idOf(opening.Meta.ID)).patch(r, decode[blockList](opening.Content).Blocks, 0)
}

func (r *reply) takePatches(data []byte) error {
	chunk, err := r.patchChunks.Decode(unwrap(data), (*patchChunk).delta)
	if err != nil {
		return nil // ignored, as an unknown event is
	}
	for _, op := range chunk.Ops {
		if number(op.Object) != 1 { // the others are speech and metadata
			continue
		}
		if err := r.open(idOf(chunk.ID)).patch(r, op.Value.fields.Blocks, number(op.Type)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reply) takeSnapshot(data []byte) {
	full := decode[struct {
		Message struct {
			ID      jsonx.Value      `json:"message_id"`
			Author  jsonx.Value      `json:"user_type"`
			Blocks  []lenient[patch] `json:"content_block"`
			Content jsonx.Value      `json:"content"`
		} `json:"message"`
	}](data).Message
	if number(full.Author) != 2 { // 1 is the echo of the prompt
		return
	}
	if len(full.Blocks) == 0 {
		full.Blocks = decode[[]lenient[patch]](full.Content)
	}
	m := r.message(idOf(full.ID))
	m.catchUp(r, m.answerIn(full.Blocks))
}

func (r *reply) takeEnd(data []byte) {
	end := decode[struct {
		Type    jsonx.Value `json:"end_type"`
		Message struct {
			ID    jsonx.Value `json:"msgid"`
			Brief jsonx.Value `json:"brief"`
		} `json:"msg_finish_attr"`
	}](data)
	kind := min(max(number(end.Type), endOfMessage), endOfReply)
	if kind == endOfMessage {
		cmp.Or(r.messages[idOf(end.Message.ID)], r.message("")).catchUp(r, jsonx.Text(end.Message.Brief))
	}
	r.ended = max(r.ended, kind)
	r.sawEndOfReply = r.sawEndOfReply || kind == endOfReply
}

func (r *reply) takeHandOver(data []byte) {
	fetch := decode[struct {
		Type  jsonx.Value `json:"fetch_type"`
		Key   jsonx.Value `json:"fetch_key"`
		Scene jsonx.Value `json:"append_scene"`
	}](data)
	if key := jsonx.Text(fetch.Key); number(fetch.Type) == 2 && key != "" {
		r.handOver = &handOver{TaskID: key, Scene: fetch.Scene}
	}
}
