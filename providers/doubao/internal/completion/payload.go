package completion

import (
	"github.com/xadapter/x-adapter/internal/jsonx"
)

// The fields of events are read raw, since the service writes a number or a string for any of them.

// The values of user_type.
const (
	byUser      = 1
	byAssistant = 2
)

// The values of patch_object.
const (
	patchBlocks    = 1
	patchMetadata  = 50
	patchPlainText = 102
	patchSpeech    = 111
)

const (
	fetchTask    = 2
	subTaskScene = 6
	// namelessError is the event_type of a failure in an event without a name.
	namelessError = 2005
)

type textDelta struct {
	Text jsonx.Value `json:"text"`
}

func (d *textDelta) delta() *jsonx.Value { return &d.Text }

// messageBody is the content of a message, or what a patch adds to it.
type messageBody struct {
	Blocks []lenient[patch] `json:"content_block"`
	// Plain is for a message without blocks. It holds {"text":…}, or else the blocks, in a string.
	Plain jsonx.Value `json:"content"`
	Ext   jsonx.Value `json:"ext"`
	// Speech repeats the text, and is never used.
	Speech jsonx.Value `json:"tts_content"`
}

func (b *messageBody) blocks() []lenient[patch] {
	if len(b.Blocks) > 0 {
		return b.Blocks
	}
	return decode[[]lenient[patch]](b.Plain)
}

func (b *messageBody) plainText() jsonx.Value { return decode[textDelta](b.Plain).Text }

// messageHead says whose message it is.
type messageHead struct {
	ID     jsonx.Value `json:"message_id"`
	Author jsonx.Value `json:"user_type"`
	Thread jsonx.Value `json:"thread_id"`
}

// wrappedMessage is a message as STREAM_MSG_NOTIFY and ASYNC_CHUNK_SNAPSHOT hold it.
type wrappedMessage struct {
	Head    lenient[messageHead] `json:"meta"`
	Content jsonx.Value          `json:"content"`
}

type patchChunk struct {
	ID     jsonx.Value `json:"message_id"`
	Thread jsonx.Value `json:"thread_id"`
	Ops    []struct {
		Object jsonx.Value          `json:"patch_object"`
		Type   jsonx.Value          `json:"patch_type"`
		Value  lenient[messageBody] `json:"patch_value"`
	} `json:"patch_op"`
}

// delta returns the field that changes from one chunk to the next. It is nil if that field is
// in JSON inside a string, where the text is escaped twice.
func (c *patchChunk) delta() *jsonx.Value {
	if len(c.Ops) == 0 || c.Ops[0].Value.inString {
		return nil
	}
	list := &c.Ops[0].Value.fields
	if len(list.Blocks) == 0 {
		return &list.Speech
	}
	block := &list.Blocks[0]
	content := &block.fields.Content
	if !block.inString && !content.inString && content.fields.Text != nil {
		return &content.fields.Text.Text
	}
	return nil
}
