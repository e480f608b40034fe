package openaisim

import "github.com/xadapter/x-adapter/internal/test/sim"

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int      `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index   int     `json:"index"`
	Delta   *output `json:"delta,omitempty"`
	Message *output `json:"message,omitempty"`
	Finish  *string `json:"finish_reason"`
}

type output struct {
	Role      string        `json:"role,omitempty"`
	Text      string        `json:"content,omitempty"`
	Reasoning string        `json:"reasoning_content,omitempty"`
	Calls     []indexedCall `json:"tool_calls,omitempty"`
}

type indexedCall struct {
	Index int `json:"index"`
	toolCall
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	PromptDetails struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func whole(reply sim.Reply) completion {
	message := output{Role: sim.Assistant, Text: reply.Text, Reasoning: reply.Reasoning}
	for i, call := range reply.Calls {
		message.Calls = append(message.Calls, indexedCall{i, toolCall{call.ID, "function", functionCall{call.Name, call.Arguments}}})
	}
	return envelope("chat.completion", []choice{{Message: &message, Finish: new(finish(reply))}}, count(reply.Usage))
}

// chunks renders a reply as a stream. Usage comes only when it was asked for,
// in a last chunk that has no choice.
func chunks(reply sim.Reply, withUsage bool) []string {
	var stream []string
	send := func(choices []choice, u *usage) {
		stream = append(stream, "data: "+sim.JSON(envelope("chat.completion.chunk", choices, u))+"\n\n")
	}
	add := func(delta output) { send([]choice{{Delta: &delta}}, nil) }

	add(output{Role: sim.Assistant})
	for _, delta := range sim.Deltas(reply.Reasoning) {
		add(output{Reasoning: delta})
	}
	for _, delta := range sim.Deltas(reply.Text) {
		add(output{Text: delta})
	}
	for i, call := range reply.Calls {
		add(output{Calls: []indexedCall{{i, toolCall{call.ID, "function", functionCall{Name: call.Name}}}}})
		for _, delta := range sim.Deltas(call.Arguments) {
			add(output{Calls: []indexedCall{{i, toolCall{Function: functionCall{Arguments: delta}}}}})
		}
	}
	send([]choice{{Delta: &output{}, Finish: new(finish(reply))}}, nil)
	if withUsage {
		send([]choice{}, count(reply.Usage))
	}
	return append(stream, "data: [DONE]\n\n")
}

func envelope(object string, choices []choice, u *usage) completion {
	return completion{ID: "chatcmpl-sim", Object: object, Created: 1, Model: Model, Choices: choices, Usage: u}
}

func finish(reply sim.Reply) string {
	switch {
	case reply.CutShort:
		return "length"
	case len(reply.Calls) > 0:
		return "tool_calls"
	default:
		return "stop"
	}
}

func count(u sim.Usage) *usage {
	wire := usage{Prompt: u.Input, Completion: u.Output, Total: u.Input + u.Output}
	wire.PromptDetails.Cached, wire.CompletionDetails.Reasoning = u.Cached, u.Reasoning
	return &wire
}
