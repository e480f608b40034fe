package completion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// The values of patch_type. Any other appends.
const (
	replace = 2
	remove  = 3
)

// patch is a block, or a change to one.
type patch struct {
	ID       jsonx.Value      `json:"block_id"`
	Type     jsonx.Value      `json:"block_type"`
	Parent   jsonx.Value      `json:"parent_id"`
	Content  lenient[content] `json:"content"`
	Finished jsonx.Value      `json:"is_finish"`
	How      jsonx.Value      `json:"patch_type"`
	Other    jsonx.Value      `json:",embed"`
}

type content struct {
	Text *struct {
		Text  jsonx.Value `json:"text"`
		Icon  jsonx.Value `json:"icon_url"`
		Other jsonx.Value `json:",embed"`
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

// text is the whole text of a text block or a thinking block.
func (p *patch) text() string {
	c := &p.Content.fields
	switch {
	case c.Text != nil:
		return jsonx.Text(c.Text.Text)
	case c.Thinking != nil:
		return cmp.Or(jsonx.Text(c.Thinking.Content), jsonx.Text(c.Thinking.Text))
	default:
		return ""
	}
}

func (p *patch) isReasoning() bool {
	c := &p.Content.fields
	if idOf(p.Parent) != "" {
		return true
	}
	if c.Text == nil {
		return c.Thinking != nil
	}
	return strings.Contains(strings.ToLower(jsonx.Text(c.Text.Icon)), "deep_think")
}

func (p *patch) asksUser() bool {
	question := p.Content.fields.Question
	return question != nil && number(question.Status) == 1
}

// isCard reports whether the block announces a delegated task, whose result comes in a later message.
func (p *patch) isCard() bool {
	return slices.ContainsFunc(jsonx.Members(p.Content.fields.Other), func(member jsonx.Member) bool {
		return isCardName(member.Name) && member.Value.Kind() == '{'
	})
}

func isCardName(name string) bool { return name == "complex_task_block" || name == "task_card_block" }

// answer is the text of a whole message, without its reasoning.
func (b *messageBody) answer() string {
	blocks := b.blocks()
	if len(blocks) == 0 {
		return jsonx.Text(b.plainText())
	}
	var answer strings.Builder
	for i := range blocks {
		if p := &blocks[i].fields; !p.isReasoning() {
			answer.WriteString(p.text())
		}
	}
	return answer.String()
}
