// Package textcalls reads tool calls that a model writes as text: in the markup that it
// was trained on, which a server failed to parse, or under a marker that we asked for.
//
// A call makes the client run something, so markup that the model only quotes must never
// become one. docs/adjustments.md lists the rules.
package textcalls

import "strings"

// form is one markup for calls. A reply holds one or more blocks, and a block one or more calls.
type form struct {
	name string
	// block is zero if the calls stand alone.
	block element
	// call is zero if the block holds JSON that names the tool: one object, or a list of them.
	call element
	// argument is zero if a call holds its arguments as one JSON object.
	argument element
	// untyped, if set, opens an argument whose type attribute the model has left out.
	untyped pattern
	// severalObjects says that a block may hold one JSON call after another.
	severalObjects bool
	// padded says that a value stands between two line breaks, which are not part of it.
	padded bool
	// wholeReply says that nothing but white space may come before the markup.
	wholeReply bool
}

// element is the markup before and after some content.
type element struct{ open, close pattern }

func (e element) exists() bool { return e.open != "" }

// opener is the pattern with which the form starts.
func (f *form) opener() pattern {
	if f.block.exists() {
		return f.block.open
	}
	return f.call.open
}

var (
	toolCall = element{"<tool_call>", "</tool_call>"}

	function          = element{"<function=$name>", "</function>"}
	functionParameter = element{"<parameter=$name>", "</parameter>"}

	invoke          = element{`<invoke name="$name">`, "</invoke>"}
	invokeParameter = element{`<parameter name="$name">`, "</parameter>"}

	kimiCall = element{"<|tool_call_begin|>~$name:$word~<|tool_call_argument_begin|>", "<|tool_call_end|>"}

	seedFunction  = element{`<function name="$name">`, "</function>"}
	seedParameter = element{`<parameter name="$name" string="$type">`, "</parameter>"}

	// DeepSeek's bars are U+FF5C, and its low lines U+2581.
	deepSeekCalls = element{"<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"}
	dsmlInvoke    = element{`<｜DSML｜~invoke name="$name">`, "</｜DSML｜~invoke>"}
	dsmlParameter = element{`<｜DSML｜~parameter name="$name" string="$type">`, "</｜DSML｜~parameter>"}
)

const dsmlUntyped = `<｜DSML｜~parameter name="$name">`

// leakedForms are the markups of model families. The first that reads all of a reply's markup wins.
var leakedForms = []form{
	{name: "Hermes", block: toolCall, severalObjects: true},
	{name: "Qwen3-Coder", block: toolCall, call: function, argument: functionParameter, padded: true},
	{name: "Qwen3-Coder", call: function, argument: functionParameter, padded: true},
	{
		name:     "GLM",
		call:     element{"<tool_call>~$name", "</tool_call>"},
		argument: element{"<arg_key>$name</arg_key>~<arg_value>", "</arg_value>"},
	},
	{name: "Kimi K2", block: element{"<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"}, call: kimiCall},
	{name: "Kimi K2", call: kimiCall},
	{
		name:     "Kimi K3",
		block:    element{"<|open|>tools<|sep|>", "<|close|>tools<|sep|>"},
		call:     element{`<|open|>call tool="$name" index="$word"<|sep|>`, "<|close|>call<|sep|>"},
		argument: element{`<|open|>argument key="$name" type="$type"<|sep|>`, "<|close|>argument<|sep|>"},
	},
	{
		name:  "DeepSeek V3",
		block: deepSeekCalls,
		call:  element{"<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name~```json", "```~<｜tool▁call▁end｜>"},
	},
	{name: "DeepSeek V3.1", block: deepSeekCalls, call: element{"<｜tool▁call▁begin｜>$name<｜tool▁sep｜>", "<｜tool▁call▁end｜>"}},
	{name: "DeepSeek V3.2", block: element{"<｜DSML｜function_calls>", "</｜DSML｜function_calls>"}, call: dsmlInvoke, argument: dsmlParameter, untyped: dsmlUntyped},
	{name: "DeepSeek V4", block: element{"<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"}, call: dsmlInvoke, argument: dsmlParameter, untyped: dsmlUntyped},
	{name: "DeepSeek V4.1", block: element{"<｜DSML｜ calls>", "</｜DSML｜ calls>"}, call: dsmlInvoke, argument: dsmlParameter, untyped: dsmlUntyped},
	{name: "function_calls", block: element{"<function_calls>", "</function_calls>"}, call: invoke, argument: invokeParameter},
	{name: "MiniMax M2", block: element{"<minimax:tool_call>", "</minimax:tool_call>"}, call: invoke, argument: invokeParameter},
	{
		// A value that nests further elements holds the opener of an argument, and so stays text.
		name:     "MiniMax M3",
		block:    element{"]<]minimax[>[<tool_call>", "]<]minimax[>[</tool_call>"},
		call:     element{`]<]minimax[>[<invoke name="$name">`, "]<]minimax[>[</invoke>"},
		argument: element{"]<]minimax[>[<$name>", "]<]minimax[>[</$name>"},
	},
	{name: "Seed-OSS", block: element{"<seed:tool_call>", "</seed:tool_call>"}, call: function, argument: functionParameter, padded: true},
	{name: "Doubao Seed 2", block: element{"<seed:tool_call>", "</seed:tool_call>"}, call: seedFunction, argument: seedParameter, untyped: invokeParameter.open},
	{name: "Doubao Seed 2", block: element{"seed:tool_call", "</seed:tool_call>"}, call: seedFunction, argument: seedParameter, untyped: invokeParameter.open},
	{name: "Doubao", block: element{"<|FunctionCallBegin|>", "<|FunctionCallEnd|>"}},
}

// holdsLeakedOpener reports whether text has the opener of any leaked form.
func holdsLeakedOpener(text string) bool {
	for i := range leakedForms {
		if strings.Contains(text, leakedForms[i].opener().literalStart()) {
			return true
		}
	}
	return false
}
