package main

import "cmp"

func responses() protocol {
	return protocol{"responses", "/v1/responses", encodeResponses, responsesEvent, responsesWhole}
}

// An item is an input, an output or a tool.
type item struct {
	Type    string  `json:"type"`
	Role    string  `json:"role,omitempty"`
	Content []block `json:"content,omitempty"`
	CallID  string  `json:"call_id,omitempty"`
	Output  string  `json:"output,omitempty"`
	function
}

func encodeResponses(c conversation, s settings) []byte {
	req := struct {
		Model        string `json:"model"`
		Stream       bool   `json:"stream"`
		Store        bool   `json:"store"`
		Previous     string `json:"previous_response_id,omitempty"`
		Instructions string `json:"instructions,omitempty"`
		Input        []item `json:"input"`
		Tools        []item `json:"tools,omitempty"`
	}{Model: s.model, Stream: s.stream, Store: s.store, Previous: s.previous}
	for _, m := range c.messages {
		switch {
		case m.role == "system":
			req.Instructions = m.text
		case m.role == "tool":
			req.Input = append(req.Input, item{Type: "function_call_output", CallID: m.answers, Output: m.text})
		case m.role == "user":
			req.Input = append(req.Input, item{Type: "message", Role: m.role, Content: []block{{Type: "input_text", Text: m.text}}})
		case m.text != "":
			req.Input = append(req.Input, item{Type: "message", Role: m.role, Content: []block{{Type: "output_text", Text: m.text}}})
		}
		for _, k := range m.calls {
			req.Input = append(req.Input, item{Type: "function_call", CallID: k.id, function: function{Name: k.name, Arguments: k.args}})
		}
	}
	for _, t := range c.tools {
		req.Tools = append(req.Tools, item{Type: "function", function: function{Name: t.name, Description: t.description, Parameters: t.schema}})
	}
	return marshal(req)
}

type response struct {
	ID, Status string
	Output     []item
	Error      *refusal
}

func (r response) answer() answer {
	a := answer{id: r.ID, stop: stopEnd}
	for _, out := range r.Output {
		switch out.Type {
		case "message":
			for _, part := range out.Content {
				a.text += part.Text
			}
		case "function_call":
			a.calls, a.stop = append(a.calls, call{out.CallID, out.Name, out.Arguments}), stopCall
		}
	}
	if r.Status != "completed" {
		a.stop = ""
	}
	return a
}

func responsesEvent(data []byte) (event, error) {
	if string(data) == "[DONE]" { // not part of the protocol, but harmless
		return event{}, nil
	}
	var v struct {
		refusal
		Delta    string
		Item     item
		Response response
	}
	if err := decode(data, &v); err != nil {
		return event{}, err
	}
	switch v.Type {
	case "error", "response.failed":
		return event{}, cmp.Or(v.Response.Error, &v.refusal)
	case "response.output_text.delta":
		return event{text: v.Delta}, nil
	case "response.output_item.added":
		return event{call: call{id: v.Item.CallID, name: v.Item.Name}}, nil
	case "response.function_call_arguments.delta":
		return event{call: call{args: v.Delta}}, nil
	case "response.completed":
		whole := v.Response.answer()
		return event{stop: whole.stop, terminal: true, whole: &whole}, nil
	}
	return event{}, nil
}

func responsesWhole(body []byte) (answer, error) {
	var v response
	err := decode(body, &v)
	return v.answer(), err
}
