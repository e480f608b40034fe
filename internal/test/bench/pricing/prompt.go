package pricing

import (
	"encoding/json"
	"slices"
)

// request is one of Messages or of Chat Completions, as a relay to Claude takes it.
type request struct {
	Tools    []tool
	System   parts
	Messages []message
	// A change of these two voids the cached messages.
	Thinking   json.RawMessage
	ToolChoice json.RawMessage `json:"tool_choice"`
	// Marker stands for one on the last block.
	Marker *Marker `json:"cache_control"`
}

type tool struct {
	Name, Description string
	InputSchema       json.RawMessage `json:"input_schema"`
	Parameters        json.RawMessage
	Function          *tool
	Marker            *Marker `json:"cache_control"`
}

type message struct {
	Role    string
	Content parts
	CallID  string `json:"tool_call_id"`
	Calls   []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

type part struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	CallID               string `json:"tool_use_id"`
	Content              parts
	Marker               *Marker `json:"cache_control"`
}

// parts may be given as a string.
type parts []part

func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(p))
	}
	var text string
	err := json.Unmarshal(data, &text)
	if text != "" {
		*p = parts{{Type: "text", Text: text}}
	}
	return err
}

// Prompt returns the blocks of a request in either protocol, in the order in which Claude reads them.
func Prompt(body []byte) ([]Block, error) {
	var req request
	if err := json.Unmarshal(body, &req); err != nil {
		return nil, err
	}
	var prompt []Block
	for _, t := range req.Tools {
		prompt = append(prompt, t.block())
	}
	for _, m := range slices.Concat([]message{{Role: "system", Content: req.System}}, req.Messages) {
		label := m.Role
		if m.Role != "system" {
			label += string(req.Thinking) + string(req.ToolChoice)
		}
		prompt = append(prompt, m.blocks(label)...)
	}
	if req.Marker != nil && len(prompt) > 0 {
		prompt[len(prompt)-1].Marker = req.Marker
	}
	return prompt, nil
}

func (t tool) block() Block {
	if t.Function != nil {
		block := t.Function.block()
		block.Marker = t.Marker
		return block
	}
	return Block{Label: "tool", Text: t.Name + t.Description + string(t.InputSchema) + string(t.Parameters), Marker: t.Marker}
}

func (m message) blocks(label string) (blocks []Block) {
	if m.Role == "tool" {
		return []Block{part{Type: "tool_result", CallID: m.CallID, Content: m.Content}.block(label)}
	}
	for _, p := range m.Content {
		blocks = append(blocks, p.block(label))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, part{Type: "tool_use", ID: call.ID, Name: call.Function.Name, Input: []byte(call.Function.Arguments)}.block(label))
	}
	return blocks
}

// block takes a marker inside a result for the result's own.
func (p part) block(label string) Block {
	block := Block{Label: label + " " + p.Type + " " + p.ID + p.CallID, Text: p.Text + p.Name + string(p.Input), Marker: p.Marker}
	for _, inner := range p.Content {
		block.Text += inner.Text
		if inner.Marker != nil {
			block.Marker = inner.Marker
		}
	}
	return block
}
