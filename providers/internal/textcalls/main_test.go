package textcalls_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
)

const marker = textcalls.Marker("5f0c9a7e41d2b863")

// readA is the call of read with path a.go, in each leaked form.
var readA = []string{
	"<tool_call>\n{\"name\":\"read\",\"arguments\":{\"path\":\"a.go\"}}\n</tool_call>",
	"<tool_call>\n<function=read>\n<parameter=path>\na.go\n</parameter>\n</function>\n</tool_call>",
	"<function=read><parameter=path>a.go</parameter></function>",
	"<tool_call>read<arg_key>path</arg_key><arg_value>a.go</arg_value></tool_call>",
	"<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a.go</arg_value>\n</tool_call>",
	`<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{"path":"a.go"}<|tool_call_end|><|tool_calls_section_end|>`,
	`<|tool_call_begin|> read:12 <|tool_call_argument_begin|> {"path":"a.go"} <|tool_call_end|>`,
	`<|open|>tools<|sep|><|open|>call tool="read" index="1"<|sep|><|open|>argument key="path" type="string"<|sep|>a.go<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>`,
	"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\n{\"path\":\"a.go\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	`<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{"path":"a.go"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
	`<｜DSML｜function_calls><｜DSML｜invoke name="read"><｜DSML｜parameter name="path" string="true">a.go</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜function_calls>`,
	`<｜DSML｜tool_calls><｜DSML｜invoke name="read">{"path":"a.go"}</｜DSML｜invoke></｜DSML｜tool_calls>`,
	`<｜DSML｜ calls><｜DSML｜ invoke name="read"><｜DSML｜ parameter name="path" string="true">a.go</｜DSML｜ parameter></｜DSML｜ invoke></｜DSML｜ calls>`,
	`<function_calls> <invoke name="read"> <parameter name="path">a.go</parameter> </invoke> </function_calls>`,
	`<minimax:tool_call><invoke name="read"><parameter name="path">a.go</parameter></invoke></minimax:tool_call>`,
	`]<]minimax[>[<tool_call>]<]minimax[>[<invoke name="read">]<]minimax[>[<path>a.go]<]minimax[>[</path>]<]minimax[>[</invoke>]<]minimax[>[</tool_call>`,
	`<seed:tool_call><function=read><parameter=path>a.go</parameter></function></seed:tool_call>`,
	`<seed:tool_call><function name="read"><parameter name="path" string="true">a.go</parameter></function></seed:tool_call>`,
	`seed:tool_call<function name="read"><parameter name="path" string="true">a.go</parameter></function></seed:tool_call>`,
	`<|FunctionCallBegin|>[{"name":"read","parameters":{"path":"a.go"}}]<|FunctionCallEnd|>`,
}

const (
	markedReadA = `{"calls_5f0c9a7e41d2b863":[{"name":"read","arguments":{"path":"a.go"}}]}`
	calledReadA = `read {"path":"a.go"}`
)

func request() *providers.Request {
	return &providers.Request{Tools: []providers.Tool{
		{Name: "read", Schema: json.RawMessage(`{"properties":{"path":{"type":"string"}},"required":["path"]}`)},
		{Name: "list"},
		{Name: "set", Schema: json.RawMessage(`{"properties":{
			"text":{"type":"string"}, "any":{}, "count":{"type":"integer"}, "ratio":{"type":"number"}, "on":{"type":"boolean"},
			"items":{"type":"array"}, "env":{"type":"object"},
			"maybe":{"anyOf":[{"type":"string"},{"type":"null"}]}, "either":{"type":["string","integer"]}}}`)},
	}}
}

// outcome is all that a client gets.
type outcome struct {
	Text, Reasoning string
	// Calls has a line for each: the name and the arguments.
	Calls   string
	Reason  providers.FinishReason
	Failure string
}

func text(pieces ...string) (events []providers.Event) {
	for _, piece := range pieces {
		events = append(events, providers.Event{Kind: providers.Text, Text: piece})
	}
	return events
}

// play ends the events with a normal finish, unless they have one.
func play(events []providers.Event) textcalls.Stream {
	return func(yield func(providers.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) || event.Kind == providers.Finish {
				return
			}
		}
		yield(providers.Event{Kind: providers.Finish, Reason: providers.Stop}, nil)
	}
}

func collect(reply textcalls.Stream) (got outcome) {
	for event, err := range reply {
		if err != nil {
			got.Failure = err.Error()
		}
		switch event.Kind {
		case providers.Text:
			got.Text += event.Text
		case providers.Reasoning:
			got.Reasoning += event.Text
		case providers.Call:
			got.Calls += "\n" + event.Name + " "
		case providers.Arguments:
			got.Calls += event.Text
		case providers.Finish:
			got.Reason = event.Reason
		}
	}
	got.Calls = strings.TrimPrefix(got.Calls, "\n")
	return got
}

func leaked(req *providers.Request, events []providers.Event) outcome {
	return collect(textcalls.Leaked(textcalls.Thinking(play(events)), req, true, slog.New(slog.DiscardHandler)))
}

func marked(req *providers.Request, events []providers.Event) outcome {
	return collect(marker.Read(play(events), req, 1000, errors.New))
}

// cut splits an answer into pieces of these sizes, repeated.
func cut(answer string, sizes ...byte) (pieces []string) {
	for i := 0; answer != "" && len(sizes) > 0; i++ {
		size := min(len(answer), 1+int(sizes[i%len(sizes)]))
		pieces = append(pieces, answer[:size])
		answer = answer[size:]
	}
	return append(pieces, answer)
}
