package main

import (
	"encoding/json"
	"fmt"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	opening  = `{"model":"` + model + `","stream":true,`
	userTurn = `{"role":"user","content":"` + question + `"}`
)

var chat = protocol{
	name: "OpenAI Chat Completions",
	path: "/v1/chat/completions",
	body: opening + `"stream_options":{"include_usage":true},"messages":[` + userTurn + `%s],
		"tools":[{"type":"function","function":{"name":"` + tool + `","parameters":` + schema + `}}]}`,
	history: func(c sim.Call) string {
		return fmt.Sprintf(`,{"role":"assistant","tool_calls":[{"id":%[1]q,"type":"function","function":{"name":%[2]q,"arguments":%[3]q}}]},
			{"role":"tool","tool_call_id":%[1]q,"content":%[4]q}`, c.ID, c.Name, c.Arguments, result)
	},
	read: readChat,
}

var responses = protocol{
	name: "OpenAI Responses",
	path: "/v1/responses",
	body: opening + `"input":[` + userTurn + `%s],
		"tools":[{"type":"function","name":"` + tool + `","parameters":` + schema + `}]}`,
	history: func(c sim.Call) string {
		return fmt.Sprintf(`,{"type":"function_call","call_id":%[1]q,"name":%[2]q,"arguments":%[3]q},
			{"type":"function_call_output","call_id":%[1]q,"output":%[4]q}`, c.ID, c.Name, c.Arguments, result)
	},
	read: readResponses,
}

var messages = protocol{
	name: "Anthropic Messages",
	path: "/v1/messages",
	body: opening + `"max_tokens":1024,"messages":[` + userTurn + `%s],
		"tools":[{"name":"` + tool + `","input_schema":` + schema + `}]}`,
	history: func(c sim.Call) string {
		return fmt.Sprintf(`,{"role":"assistant","content":[{"type":"tool_use","id":%[1]q,"name":%[2]q,"input":%[3]s}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":%[1]q,"content":%[4]q}]}`, c.ID, c.Name, c.Arguments, result)
	},
	read: readMessages,
}

type totalUsage struct {
	Total int `json:"total_tokens"`
}

func readChat(r *reply, data []byte) error {
	var chunk struct {
		Choices []struct {
			Delta struct {
				Content   string
				Reasoning string `json:"reasoning_content"`
				Calls     []struct {
					ID       string
					Function struct{ Name, Arguments string }
				} `json:"tool_calls"`
			}
			Finish string `json:"finish_reason"`
		}
		Usage totalUsage
	}
	if err := json.Unmarshal(data, &chunk); err != nil {
		return err
	}
	r.tokens += chunk.Usage.Total
	for _, choice := range chunk.Choices {
		r.addReasoning(choice.Delta.Reasoning)
		r.addText(choice.Delta.Content)
		for _, call := range choice.Delta.Calls {
			if call.ID != "" {
				r.openCall(call.ID, call.Function.Name)
			}
			r.addArguments(call.Function.Arguments)
		}
		r.finished = r.finished || choice.Finish != ""
	}
	return nil
}

func readResponses(r *reply, data []byte) error {
	var event struct {
		Type, Delta string
		Item        struct {
			Type, Name string
			CallID     string `json:"call_id"`
		}
		Response struct{ Usage totalUsage }
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case "response.reasoning_summary_text.delta":
		r.addReasoning(event.Delta)
	case "response.output_text.delta":
		r.addText(event.Delta)
	case "response.output_item.added":
		if event.Item.Type == "function_call" {
			r.openCall(event.Item.CallID, event.Item.Name)
		}
	case "response.function_call_arguments.delta":
		r.addArguments(event.Delta)
	case "response.completed":
		r.tokens, r.finished = event.Response.Usage.Total, true
	}
	return nil
}

func readMessages(r *reply, data []byte) error {
	var event struct {
		Type  string
		Block struct{ Type, ID, Name string } `json:"content_block"`
		Delta struct {
			Text, Thinking string
			JSON           string `json:"partial_json"`
		}
		Usage struct {
			Input  int `json:"input_tokens"`
			Output int `json:"output_tokens"`
		}
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case "content_block_start":
		if event.Block.Type == "tool_use" {
			r.openCall(event.Block.ID, event.Block.Name)
		}
	case "content_block_delta":
		r.addReasoning(event.Delta.Thinking)
		r.addText(event.Delta.Text)
		r.addArguments(event.Delta.JSON)
	case "message_delta":
		r.tokens = event.Usage.Input + event.Usage.Output
	case "message_stop":
		r.finished = true
	}
	return nil
}
