package main

import "encoding/json"

func messages() protocol {
	return protocol{"messages", "/v1/messages", encodeMessages, messagesEvent, messagesWhole}
}

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Answers string          `json:"tool_use_id,omitempty"`
	Result  string          `json:"content,omitempty"`
	Cache   json.RawMessage `json:"cache_control,omitempty"`
}

func encodeMessages(c conversation, s settings) []byte {
	type turn struct {
		Role    string  `json:"role"`
		Content []block `json:"content"`
	}
	type declaration struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	req := struct {
		Model     string        `json:"model"`
		Stream    bool          `json:"stream"`
		MaxTokens int           `json:"max_tokens"`
		System    []block       `json:"system,omitempty"`
		Messages  []turn        `json:"messages"`
		Tools     []declaration `json:"tools,omitempty"`
	}{Model: s.model, Stream: s.stream, MaxTokens: 1_000_000}
	for _, m := range c.messages {
		var blocks []block
		if m.text != "" {
			blocks = append(blocks, block{Type: "text", Text: m.text})
		}
		for _, k := range m.calls {
			blocks = append(blocks, block{Type: "tool_use", ID: k.id, Name: k.name, Input: json.RawMessage(k.args)})
		}
		switch m.role {
		case "system":
			req.System = blocks
		case "tool":
			req.Messages = append(req.Messages, turn{"user", []block{{Type: "tool_result", Answers: m.answers, Result: m.text}}})
		default:
			req.Messages = append(req.Messages, turn{m.role, blocks})
		}
	}
	if s.cacheMarkers {
		for _, blocks := range [][]block{req.System, req.Messages[len(req.Messages)-1].Content} {
			blocks[len(blocks)-1].Cache = []byte(`{"type":"ephemeral"}`)
		}
	}
	for _, t := range c.tools {
		req.Tools = append(req.Tools, declaration{t.name, t.description, t.schema})
	}
	return marshal(req)
}

func messagesEvent(data []byte) (event, error) {
	var v struct {
		Type  string
		Error refusal
		Block block `json:"content_block"`
		Delta struct {
			Text     string
			Fragment string `json:"partial_json"`
			Stop     string `json:"stop_reason"`
		}
	}
	if err := decode(data, &v); err != nil {
		return event{}, err
	}
	if v.Type == "error" {
		return event{}, &v.Error
	}
	return event{
		text: v.Delta.Text, call: call{v.Block.ID, v.Block.Name, v.Delta.Fragment},
		stop: stopFor(v.Delta.Stop), terminal: v.Type == "message_stop",
	}, nil
}

func messagesWhole(body []byte) (answer, error) {
	var v struct {
		Content []block
		Stop    string `json:"stop_reason"`
	}
	err := decode(body, &v)
	a := answer{stop: stopFor(v.Stop)}
	for _, b := range v.Content {
		a.text += b.Text
		if b.Type == "tool_use" {
			a.calls = append(a.calls, call{b.ID, b.Name, string(b.Input)})
		}
	}
	return a, err
}
