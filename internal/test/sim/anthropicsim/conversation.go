package anthropicsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

type message struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
}

// content is a string or a list of blocks on the wire.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return sim.DecodeStrictly(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

type block struct {
	Type      string  `json:"type"`
	Text      string  `json:"text,omitzero"`
	Thinking  *string `json:"thinking,omitzero"`
	Signature string  `json:"signature,omitzero"`
	Data      string  `json:"data,omitzero"`

	ID    string          `json:"id,omitzero"`
	Name  string          `json:"name,omitzero"`
	Input json.RawMessage `json:"input,omitzero"`

	CallID  string  `json:"tool_use_id,omitzero"`
	Content content `json:"content,omitzero"`
	IsError bool    `json:"is_error,omitzero"`

	Source struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
		URL       string `json:"url"`
	} `json:"source,omitzero"`
	Title     string          `json:"title,omitzero"`
	Citations json.RawMessage `json:"citations,omitzero"`
	Cache     json.RawMessage `json:"cache_control,omitzero"`
}

// conversation is stricter than Anthropic in one way, as its imitations are: roles must alternate.
func (r *request) conversation() (c sim.Conversation, err error) {
	c = sim.Conversation{Model: r.Model, Effort: r.Output.Effort, ToolChoice: cmp.Or(r.ToolChoice.Name, strings.Replace(r.ToolChoice.Type, "any", "required", 1))}
	if c.Tools, err = r.functions(); err != nil {
		return c, err
	}
	if len(r.Messages) == 0 {
		return c, errors.New("messages: at least one message is required")
	}
	if len(r.System) > 0 {
		if c.Turns, err = r.System.turns(sim.Turn{Role: sim.System}); err != nil {
			return c, fmt.Errorf("system.%w", err)
		}
	}
	for i, m := range r.Messages {
		if want := []string{sim.User, sim.Assistant}[i%2]; m.Role != want || len(m.Content) == 0 {
			return c, fmt.Errorf("messages.%d: must have the role %s, and content", i, want)
		}
		turns, err := m.Content.turns(sim.Turn{Role: m.Role})
		if err != nil {
			return c, fmt.Errorf("messages.%d.content.%w", i, err)
		}
		c.Turns = append(c.Turns, turns...)
	}
	if end := c.Turns[len(c.Turns)-1]; end.Role == sim.Assistant && strings.TrimRight(end.Text, " \t\n") != end.Text {
		return c, errors.New("final assistant content cannot end with trailing whitespace")
	}
	used := map[string]bool{}
	for _, turn := range c.Turns {
		for _, call := range turn.Calls {
			if used[call.ID] {
				return c, errors.New("tool_use ids must be unique")
			}
			used[call.ID] = true
		}
	}
	return c, c.CheckOrder()
}

// turns returns a turn for each result, and then turn with the other blocks in it.
func (c content) turns(turn sim.Turn) (turns []sim.Turn, err error) {
	for i, b := range c {
		switch {
		case b.Type != "tool_result":
			err = b.addTo(&turn)
		case turn.Role != sim.User || i > len(turns) || b.IsError && len(b.Content) == 0:
			err = errors.New("a tool_result must lead a user message, and have content if it is an error")
		default:
			var result []sim.Turn
			result, err = b.Content.turns(sim.Turn{Role: sim.Tool, CallID: b.CallID})
			turns = append(turns, result...)
		}
		if err != nil {
			return nil, fmt.Errorf("%d: %w", i, err)
		}
	}
	if len(c) > 0 && len(turns) == len(c) {
		return turns, nil
	}
	return append(turns, turn), nil
}

func (b *block) addTo(turn *sim.Turn) error {
	fromModel, toModel := turn.Role == sim.Assistant, turn.Role == sim.User || turn.Role == sim.Tool
	switch from := b.Source; {
	case b.Type == "text" && !isBlank(b.Text):
		turn.Text = strings.TrimPrefix(turn.Text+"\n"+b.Text, "\n")
	case b.Type == "thinking" && fromModel:
		if b.Thinking == nil || b.Signature != sign(*b.Thinking) {
			return errors.New("invalid signature in thinking block")
		}
		turn.Reasoning += *b.Thinking
	case b.Type == "redacted_thinking" && fromModel && b.Data == sign(Redacted):
		turn.Reasoning += Redacted
	case b.Type == "tool_use" && fromModel && identifier.MatchString(b.ID) && identifier.MatchString(b.Name) && strings.HasPrefix(string(b.Input), "{"):
		turn.Calls = append(turn.Calls, sim.Call{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
	case b.Type == "image" && toModel && from.Type == "url":
		turn.Images = append(turn.Images, from.URL)
	case b.Type == "image" && toModel && from.Type == "base64" && strings.HasPrefix(from.MediaType, "image/"):
		turn.Images = append(turn.Images, "data:"+from.MediaType+";base64,"+from.Data)
	case b.Type == "document" && toModel && (from.Type == "url" || from.Type == "text" || from.MediaType == "application/pdf"):
	default:
		return fmt.Errorf("this %s block is empty, malformed or out of place", b.Type)
	}
	return nil
}
