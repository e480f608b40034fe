package openaisim

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// request declares every field that is accepted. Those that identify a user or
// a machine (user, metadata) are left out on purpose: they must not get here.
type request struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	Tools         []tool          `json:"tools"`
	ToolChoice    json.RawMessage `json:"tool_choice"`
	ParallelCalls *bool           `json:"parallel_tool_calls"`

	Effort              string          `json:"reasoning_effort"`
	MaxTokens           uint            `json:"max_tokens"`
	MaxCompletionTokens uint            `json:"max_completion_tokens"`
	Temperature         float64         `json:"temperature"`
	TopP                float64         `json:"top_p"`
	FrequencyPenalty    float64         `json:"frequency_penalty"`
	PresencePenalty     float64         `json:"presence_penalty"`
	Seed                int64           `json:"seed"`
	Stop                json.RawMessage `json:"stop"`
	ResponseFormat      json.RawMessage `json:"response_format"`
	Verbosity           string          `json:"verbosity"`
	Store               bool            `json:"store"`
	PromptCacheKey      string          `json:"prompt_cache_key"`
}

type message struct {
	Role      string     `json:"role"`
	Content   content    `json:"content"`
	Reasoning string     `json:"reasoning_content"`
	Name      string     `json:"name"`
	Calls     []toolCall `json:"tool_calls"`
	CallID    string     `json:"tool_call_id"`
}

// content is a string or a list of parts on the wire.
type content []part

type part struct {
	Type  string  `json:"type"`
	Text  *string `json:"text"`
	Image struct {
		URL    string `json:"url"`
		Detail string `json:"detail"`
	} `json:"image_url"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return sim.DecodeStrictly(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

type toolCall struct {
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type,omitempty"`
	Function functionCall `json:"function"`
}

type functionCall struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
		Strict      bool            `json:"strict"`
	} `json:"function"`
}

func (r *request) conversation() (sim.Conversation, error) {
	c := sim.Conversation{Model: r.Model, Effort: r.Effort}
	switch {
	case r.StreamOptions != nil && !r.Stream:
		return c, errors.New("stream_options comes without stream")
	case r.Tools != nil && len(r.Tools) == 0:
		return c, errors.New("tools is present and empty")
	case r.Tools == nil && (r.ToolChoice != nil || r.ParallelCalls != nil):
		return c, errors.New("tool_choice or parallel_tool_calls comes without tools")
	}
	for i, t := range r.Tools {
		f := t.Function
		if t.Type != "function" || !toolName.MatchString(f.Name) || c.Offers(f.Name) {
			return c, fmt.Errorf("tools[%d] (%s %q) must be a function with a valid name of its own", i, t.Type, f.Name)
		}
		var root struct {
			Type string `json:"type"`
		}
		if f.Parameters != nil && (json.Unmarshal(f.Parameters, &root) != nil || root.Type != "object") {
			return c, fmt.Errorf("tools[%d] (%s): parameters must be a schema of type object", i, f.Name)
		}
		c.Tools = append(c.Tools, sim.Function{Name: f.Name, Description: f.Description, Schema: f.Parameters})
	}
	for i, m := range r.Messages {
		turn, err := m.turn()
		if err != nil {
			return c, fmt.Errorf("messages[%d]: %w", i, err)
		}
		c.Turns = append(c.Turns, turn)
	}
	var err error
	if c.ToolChoice, err = toolChoice(r.ToolChoice, c); err != nil {
		return c, err
	}
	return c, c.CheckOrder()
}

func toolChoice(raw json.RawMessage, c sim.Conversation) (string, error) {
	var word string
	if raw == nil || json.Unmarshal(raw, &word) == nil && slices.Contains([]string{"auto", "none", "required"}, word) {
		return word, nil
	}
	var named tool
	if sim.DecodeStrictly(raw, &named) != nil || named.Type != "function" || !c.Offers(named.Function.Name) {
		return "", fmt.Errorf("tool_choice %s is neither a mode nor a tool on offer", raw)
	}
	return named.Function.Name, nil
}

func (m message) turn() (sim.Turn, error) {
	turn := sim.Turn{Role: m.Role, Reasoning: m.Reasoning, CallID: m.CallID}
	switch {
	case !slices.Contains([]string{sim.System, sim.User, sim.Assistant, sim.Tool}, m.Role):
		return turn, fmt.Errorf("the role %q is unknown", m.Role)
	case len(m.Content) == 0 && len(m.Calls) == 0:
		return turn, errors.New("content is missing")
	case m.Calls != nil && (len(m.Calls) == 0 || m.Role != sim.Assistant):
		return turn, errors.New("tool_calls is empty, or not an assistant's")
	}

	var texts []string
	for i, p := range m.Content {
		switch {
		case p.Type == "text" && p.Text != nil:
			texts = append(texts, *p.Text)
		case p.Type == "image_url" && p.Image.URL != "" && m.Role == sim.User:
			turn.Images = append(turn.Images, p.Image.URL)
		default:
			return turn, fmt.Errorf("content[%d] is neither a text nor a user's image", i)
		}
	}
	turn.Text = strings.Join(texts, "\n")

	for i, call := range m.Calls {
		f := call.Function
		if call.Type != "function" || !toolName.MatchString(f.Name) || !json.Valid([]byte(f.Arguments)) {
			return turn, fmt.Errorf("tool_calls[%d] must be a function with a valid name and JSON arguments", i)
		}
		turn.Calls = append(turn.Calls, sim.Call{ID: call.ID, Name: f.Name, Arguments: f.Arguments})
	}
	return turn, nil
}
