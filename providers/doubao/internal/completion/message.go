package completion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

// message is one of the assistant's messages, with what has been emitted of it.
type message struct {
	id                string
	answer, reasoning transcript
	// subTask marks the notes of a delegated task, which are progress and never the answer.
	subTask bool
	// hasCard marks a message that only announces such a task.
	hasCard bool
	// previous was the newest message before this one.
	previous *message
	// latest is the view that wrote last.
	latest *view
}

// view is a message as one stream has sent it.
type view struct {
	*message
	stream *stream
	blocks map[string]*block
	// last is the block touched last, and lastAnswer the last that holds the answer.
	last, lastAnswer *block
	// hasBlocks is false while the text has come without any.
	hasBlocks bool
	// inherited is true while the view is a copy of another stream's.
	inherited bool

	answerAt, reasoningAt int
}

// block remembers what later patches leave out.
type block struct {
	id                string
	isText, reasoning bool
	text              transcript
	at                int
	// logged is the state of a tool's activity that the log already has.
	logged string
}

// newView goes on where the message's last stream stopped.
func (m *message) newView(s *stream) *view {
	v := &view{message: m, stream: s, blocks: map[string]*block{}, answerAt: len(m.answer), reasoningAt: len(m.reasoning)}
	earlier := m.latest
	m.latest = v
	if earlier == nil {
		return v
	}
	v.inherited = true
	v.hasBlocks = earlier.hasBlocks
	for id, original := range earlier.blocks {
		copied := *original
		copied.text = slices.Clip(original.text)
		v.blocks[id] = &copied
		if original == earlier.last {
			v.last = &copied
		}
		if original == earlier.lastAnswer {
			v.lastAnswer = &copied
		}
	}
	return v
}

func (v *view) clear() {
	*v = view{message: v.message, stream: v.stream, blocks: map[string]*block{}}
}

// reopen is for the event that opens a message. A later stream that sends that event repeats the message from its start.
func (v *view) reopen() {
	if v.inherited {
		v.clear()
	}
}

// patch applies blocks. how is the operation's patch_type, which a block's own overrides.
func (v *view) patch(blocks []lenient[patch], how int) error {
	for i := range blocks {
		p := &blocks[i].fields
		how := cmp.Or(number(p.How), how)
		if how == remove {
			delete(v.blocks, v.touch(idOf(p.ID)).id)
			v.last = &block{} // what has been emitted cannot be taken back
			continue
		}
		b, err := v.examine(p)
		if err != nil {
			return err
		}
		if c := &p.Content.fields; c.Text != nil {
			if c.Text.Text.Kind() == '"' {
				v.write(b, v.stream.deltas.Next(c.Text.Text), how)
			}
		} else if c.Thinking != nil {
			v.write(b, p.text(), how)
		}
	}
	return nil
}

// examine takes from a patch all but its text, and returns its block.
func (v *view) examine(p *patch) (*block, error) {
	c := &p.Content.fields
	if p.asksUser() {
		return nil, interactionRequired()
	}
	v.hasBlocks = true
	b := v.touch(idOf(p.ID))
	if !b.isText {
		v.stream.noteBlockType(number(p.Type))
	}
	if p.isReasoning() {
		b.reasoning = true
	}
	if c.Text != nil || number(p.Type) == textBlock {
		b.isText = true
	}
	switch {
	case p.Content.garbled != nil:
		v.stream.noteUnread("content", p.Content.garbled)
	case c.Thinking != nil:
		v.stream.progress()
	case c.Text != nil && c.Text.Text.Kind() != '"':
		v.stream.noteUnread("text_block", c.Text.Other, "icon_url_dark", "summary")
		if jsonx.Present(c.Text.Text) != nil {
			v.stream.misread = true
			v.stream.Shape.Field("text_block", "text", c.Text.Text)
		}
	case c.Text == nil && c.Question == nil && len(c.Other) == 0:
		v.stream.noteUnread("block", p.Other, "meta_info", "append_fields")
	}
	if len(c.Other) > 0 {
		v.takeOtherContent(b, p)
	}
	return b, nil
}

// touch returns the block with this ID, or the last one for no ID.
func (v *view) touch(id string) *block {
	v.inherited = false
	if id == "" && v.last != nil {
		return v.last
	}
	if v.blocks[id] == nil {
		v.blocks[id] = &block{id: id}
	}
	v.last = v.blocks[id]
	return v.last
}

func (v *view) appendDelta(text string) {
	if v.last == nil {
		v.touch("").isText = true
	}
	if v.last.isText {
		v.write(v.last, text, 0)
	}
}

// patchPlain takes text that comes without a block. Beside blocks it would be their copy.
func (v *view) patchPlain(text jsonx.Value, how int) {
	if v.hasBlocks {
		return
	}
	b := v.touch("")
	b.isText = true
	v.write(b, v.stream.deltas.Next(text), how)
}

func (v *view) write(b *block, text string, how int) {
	startsBlock := len(b.text) == 0
	if how == replace {
		text = b.text.replace(&b.at, text)
	} else {
		text = b.text.add(&b.at, text)
	}
	if b.reasoning {
		v.emit(providers.Reasoning, v.reasoning.add(&v.reasoningAt, text))
		return
	}
	v.lastAnswer = b
	v.emitAnswer(v.answer.add(&v.answerAt, text), startsBlock)
}

// emitAnswer puts a call that starts a block or a message on a line of its own. The model
// wrote it at the start of a line, but the service sends no line break between the two texts.
func (v *view) emitAnswer(text string, startsBlock bool) {
	if startsBlock && v.stream.CallsInText && v.stream.midLine && strings.HasPrefix(text, "{") {
		text = "\n" + text
	}
	v.emit(providers.Text, text)
}

func (v *view) emit(kind providers.EventKind, text string) {
	if text == "" {
		return
	}
	v.latest = v
	if v.subTask || v.stream.subTask {
		v.stream.progress()
	} else {
		v.stream.emit(kind, text)
	}
}

// catchUp takes a snapshot of the whole answer, block by block. It counts only for what it adds.
func (v *view) catchUp(blocks ...string) {
	rest, ok := strings.CutPrefix(strings.Join(blocks, ""), string(v.answer))
	if !ok || rest == "" {
		return
	}
	v.answerAt = len(v.answer)
	if b := v.lastAnswer; b != nil {
		b.at = len(b.text)
		b.text.add(&b.at, rest)
	} else {
		v.lastAnswer = &block{text: transcript(rest), at: len(rest)}
	}
	v.emitEnd(blocks, v.answer.add(&v.answerAt, rest))
}

// emitEnd emits text, which is the end of the blocks of a snapshot.
func (v *view) emitEnd(blocks []string, text string) {
	skip := -len(text)
	for _, block := range blocks {
		skip += len(block)
	}
	for _, block := range blocks {
		if skip < len(block) {
			v.emitAnswer(block[skip:], skip == 0)
		}
		skip = max(skip-len(block), 0)
	}
}

// takeWhole takes a finished message, and leaves the blocks that are under way as they are.
func (v *view) takeWhole(body *messageBody) error {
	blocks := body.blocks()
	if len(blocks) == 0 {
		v.catchUp(jsonx.Text(body.plainText()))
		return nil
	}
	var answer []string
	for i := range blocks {
		p := &blocks[i].fields
		if p.asksUser() {
			return interactionRequired()
		}
		if p.isCard() {
			v.hasCard = true
		}
		known := v.blocks[idOf(p.ID)]
		isReasoning := p.isReasoning() || (known != nil && known.reasoning)
		if !isReasoning {
			answer = append(answer, p.text())
		}
	}
	v.catchUp(answer...)
	return nil
}

// restart replaces the blocks by those of a snapshot, on which later patches build.
func (v *view) restart(body *messageBody) error {
	earlier := v.blocks
	v.clear()
	var answer []string
	var reasoning strings.Builder
	blocks := body.blocks()
	if len(blocks) == 0 {
		answer = append(answer, jsonx.Text(body.plainText()))
	}
	for i := range blocks {
		p := &blocks[i].fields
		v.last = nil // in a snapshot, a block without an ID is one of its own
		b, err := v.examine(p)
		if err != nil {
			return err
		}
		if known := earlier[b.id]; known != nil && known.reasoning && b.id != "" {
			b.reasoning = true
		}
		text := b.text.add(&b.at, p.text())
		if b.reasoning {
			reasoning.WriteString(text)
		} else if b.isText {
			answer = append(answer, text)
			v.lastAnswer = b
		}
		if b.id == "" {
			delete(v.blocks, "")
		}
	}
	v.emit(providers.Reasoning, v.reasoning.replace(&v.reasoningAt, reasoning.String()))
	v.emitEnd(answer, v.answer.replace(&v.answerAt, strings.Join(answer, "")))
	return nil
}

// takeOtherContent logs a tool that the service has run itself. The client must never
// see it as a call, or it would do the work again.
func (v *view) takeOtherContent(b *block, p *patch) {
	s := v.stream
	c := &p.Content.fields
	for _, member := range jsonx.Members(c.Other) {
		tool, isBlock := strings.CutSuffix(member.Name, "_block")
		if !isBlock || member.Value.Kind() != '{' {
			if c.Text == nil && hasContent(member.Value) {
				s.misread = true
				s.Shape.Field("content", member.Name, member.Value)
			}
			continue
		}
		s.progress()
		if c.Text == nil && number(p.Type) == textBlock {
			s.misread = true // a text block under a new name
		}
		if isCardName(member.Name) {
			v.hasCard = true
		}
		b.isText = false
		state := "in_progress"
		if doubaoaccount.IsSet(p.Finished) {
			state = "completed"
		}
		if b.logged != state {
			b.logged = state
			s.Shape.Field("content", member.Name, member.Value)
			s.Log.Info("server tool activity", "tool", label(tool), "block_id", label(b.id), "state", state)
		}
	}
}

func label(name string) string { return ids.Safe(name[:min(len(name), 64)]) }
