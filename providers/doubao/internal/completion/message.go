package completion

import (
	"cmp"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/wire"
	"github.com/xadapter/x-adapter/providers"
)

// The values of patch_type. Any other appends.
const (
	replace = 2
	remove  = 3
)

// message is one of the assistant's messages. It keeps what has been emitted, since
// a snapshot counts only for what it adds.
type message struct {
	id     string
	blocks map[string]*block
	// last is the block touched last, and lastAnswer the last that holds the answer.
	last, lastAnswer *block
	answer           strings.Builder
}

// block remembers what later patches leave out.
type block struct {
	id                string
	isText, reasoning bool
	emitted           strings.Builder
	// logged is the state of a tool's activity that the log already has.
	logged string
}

type patch struct {
	ID       jsonx.Value      `json:"block_id"`
	Type     jsonx.Value      `json:"block_type"`
	Parent   jsonx.Value      `json:"parent_id"`
	Content  lenient[content] `json:"content"`
	Finished jsonx.Value      `json:"is_finish"`
	How      jsonx.Value      `json:"patch_type"`
}

type content struct {
	Text *struct {
		Text jsonx.Value `json:"text"`
		Icon jsonx.Value `json:"icon_url"`
	} `json:"text_block"`
	Thinking *struct {
		Content jsonx.Value `json:"content"`
		Text    jsonx.Value `json:"text"`
	} `json:"thinking_block"`
	Question *struct {
		Status jsonx.Value `json:"status"`
	} `json:"interaction_ask_block"`
	Other jsonx.Value `json:",embed"`
}

func (p *patch) isReasoning() bool {
	text := p.Content.fields.Text
	return idOf(p.Parent) != "" || text != nil && strings.Contains(strings.ToLower(jsonx.Text(text.Icon)), "deep_think")
}

// patch applies blocks. how is the operation's patch_type, which a block's own overrides.
func (m *message) patch(r *reply, blocks []lenient[patch], how int) error {
	for i := range blocks {
		p := &blocks[i].fields
		c, how := &p.Content.fields, cmp.Or(number(p.How), how)
		b := m.touch(idOf(p.ID))
		if how == remove {
			delete(m.blocks, b.id)
			m.last = &block{} // what has been emitted cannot be taken back
			continue
		}
		b.reasoning = b.reasoning || p.isReasoning()
		b.isText = b.isText || c.Text != nil || number(p.Type) == textBlock

		if c.Question != nil && number(c.Question.Status) == 1 {
			return &providers.Error{
				Kind: providers.KindConflict, Code: "doubao_interaction_required",
				Message: "Doubao Work has asked a question that only its own page can answer",
				Hint:    "answer it there, or ask again and tell the model not to ask back",
			}
		}
		if c.Text != nil {
			m.write(r, b, r.deltas.Next(c.Text.Text), how)
		} else if c.Thinking != nil {
			b.reasoning = true
			r.emit(providers.Progress, "")
			m.write(r, b, cmp.Or(jsonx.Text(c.Thinking.Content), jsonx.Text(c.Thinking.Text)), how)
		}
		b.noteActivity(r, p, c.Other)
	}
	return nil
}

// touch returns the block with this ID, or the last one for no ID.
func (m *message) touch(id string) *block {
	if id == "" && m.last != nil {
		return m.last
	}
	if m.blocks[id] == nil {
		m.blocks[id] = &block{id: id}
	}
	m.last = m.blocks[id]
	return m.last
}

func (m *message) appendDelta(r *reply, text string) {
	if m.last == nil {
		m.touch("").isText = true
	}
	if m.last.isText {
		m.write(r, m.last, text, 0)
	}
}

func (m *message) write(r *reply, b *block, text string, how int) {
	if how == replace {
		text = remainder(text, b.emitted.String())
	}
	b.emitted.WriteString(text)
	if b.reasoning {
		r.emit(providers.Reasoning, text)
		return
	}
	m.lastAnswer = b
	m.answer.WriteString(text)
	r.emit(providers.Text, text)
}

// remainder returns what a snapshot adds. One that contradicts what was emitted adds nothing.
func remainder(snapshot, emitted string) string {
	if rest, ok := strings.CutPrefix(snapshot, emitted); ok {
		return rest
	}
	return ""
}

// catchUp takes a snapshot of the whole answer.
func (m *message) catchUp(r *reply, snapshot string) {
	m.write(r, cmp.Or(m.lastAnswer, &block{}), remainder(snapshot, m.answer.String()), 0)
}

func (m *message) answerIn(blocks []lenient[patch]) string {
	var answer strings.Builder
	for i := range blocks {
		p := &blocks[i].fields
		c, known := &p.Content.fields, m.blocks[idOf(p.ID)]
		if c.Text != nil && !p.isReasoning() && (known == nil || !known.reasoning) {
			answer.WriteString(jsonx.Text(c.Text.Text))
		}
	}
	return answer.String()
}

// noteActivity logs a tool that the service has run itself. The client must never
// see it as a call, or it would do the work again.
func (b *block) noteActivity(r *reply, p *patch, others jsonx.Value) {
	for _, member := range jsonx.Members(others) {
		tool, ok := strings.CutSuffix(member.Name, "_block")
		if !ok || member.Value.Kind() != '{' {
			continue
		}
		r.emit(providers.Progress, "")
		state := "in_progress"
		if finished := cmp.Or(jsonx.Text(p.Finished), string(p.Finished)); finished == "true" || finished == "1" {
			state = "completed"
		}
		if b.isText = false; b.logged != state {
			b.logged = state
			r.Log.Info("server tool activity", "tool", label(tool), "block_id", label(b.id), "state", state)
		}
	}
}

func label(name string) string { return wire.SafeName(name[:min(len(name), 64)]) }
