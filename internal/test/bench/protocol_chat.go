package main

import (
	"encoding/json"
	"errors"
	"strings"
)

func chat() protocol {
	return protocol{"chat", "/v1/chat/completions", encodeChat, chatEvent, chatWhole}
}

// chatRequest is written by the client, and read by the mock.
type chatRequest struct {
	Model    string          `json:"model"`
	Stream   bool            `json:"stream"`
	Options  json.RawMessage `json:"stream_options,omitempty"`
	Messages []chatMessage   `json:"messages"`
	Tools    []chatFunction  `json:"tools,omitempty"`
}

type chatMessage struct {
	Role    string         `json:"role"`
	Content content        `json:"content"`
	Calls   []chatFunction `json:"tool_calls,omitempty"`
	Answers string         `json:"tool_call_id,omitempty"`
}

// chatFunction is a tool or a call.
type chatFunction struct {
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func (f chatFunction) call() call { return call{f.ID, f.Function.Name, f.Function.Arguments} }

// content is a message's text, given as a string, a list of parts or null.
type content string

func (c *content) UnmarshalJSON(b []byte) error {
	if b[0] != '[' {
		return json.Unmarshal(b, (*string)(c))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(b, &parts)
	for _, p := range parts {
		*c += content(p.Text)
	}
	return err
}

func encodeChat(c conversation, s settings) []byte {
	req := chatRequest{Model: s.model, Stream: s.stream}
	if s.stream {
		req.Options = []byte(`{"include_usage":true}`)
	}
	for _, m := range c.messages {
		out := chatMessage{Role: m.role, Content: content(m.text), Answers: m.answers}
		for _, k := range m.calls {
			out.Calls = append(out.Calls, chatFunction{k.id, "function", function{Name: k.name, Arguments: k.args}})
		}
		req.Messages = append(req.Messages, out)
	}
	for _, t := range c.tools {
		req.Tools = append(req.Tools, chatFunction{"", "function", function{Name: t.name, Description: t.description, Parameters: t.schema}})
	}
	return marshal(req)
}

func (r chatRequest) conversation() (c conversation) {
	for _, m := range r.Messages {
		role := strings.Replace(m.Role, "developer", "system", 1)
		c.messages = append(c.messages, message{role: role, text: string(m.Content), calls: m.calls(), answers: m.Answers})
	}
	for _, t := range r.Tools {
		c.tools = append(c.tools, tool{t.Function.Name, t.Function.Description, t.Function.Parameters})
	}
	return c
}

func (m chatMessage) calls() (calls []call) {
	for _, k := range m.Calls {
		calls = append(calls, k.call())
	}
	return calls
}

type chatReply struct {
	Error   *refusal
	Choices []struct {
		Delta, Message chatMessage
		Finish         string `json:"finish_reason"`
	}
}

func chatEvent(data []byte) (event, error) {
	if string(data) == "[DONE]" {
		return event{terminal: true}, nil
	}
	var v chatReply
	switch err := decode(data, &v); {
	case err != nil:
		return event{}, err
	case v.Error != nil:
		return event{}, v.Error
	case len(v.Choices) == 0:
		return event{}, nil
	}
	choice := v.Choices[0]
	e := event{text: string(choice.Delta.Content), stop: stopFor(choice.Finish)}
	if len(choice.Delta.Calls) > 0 {
		e.call = choice.Delta.Calls[0].call()
	}
	return e, nil
}

func chatWhole(body []byte) (answer, error) {
	var v chatReply
	if err := decode(body, &v); err != nil {
		return answer{}, err
	}
	if len(v.Choices) != 1 {
		return answer{}, errors.New("the reply has not exactly one choice")
	}
	choice := v.Choices[0]
	return answer{text: string(choice.Message.Content), calls: choice.Message.calls(), stop: stopFor(choice.Finish)}, nil
}
