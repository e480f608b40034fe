package sim

import (
	"fmt"
	"slices"
)

// Script is a model. It sees the whole conversation each time, so it needs no
// state, and it may be called from several requests at once.
type Script func(Conversation) Reply

// Say always answers with text.
func Say(text string) Script {
	return func(Conversation) Reply { return Reply{Text: text} }
}

// RoundTrip reasons and calls the tool, and once the result is in, answers
// "The tool said: <result>".
func RoundTrip(tool, arguments string) Script {
	return func(c Conversation) Reply {
		if results := c.Results(); len(results) > 0 {
			return Reply{Text: "The tool said: " + results[len(results)-1]}
		}
		if !c.Offers(tool) {
			return Reply{Text: "I was not offered " + tool + "."}
		}
		return Reply{
			Reasoning: "This needs " + tool + ".",
			Calls:     []Call{{Name: tool, Arguments: arguments}},
		}
	}
}

// Play runs the script and supplies the call ids and usage that it left out.
func (s Script) Play(c Conversation) Reply {
	reply := s(c)
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		if reply.Calls[i].ID == "" {
			reply.Calls[i].ID = fmt.Sprintf("call_sim_%d_%d", len(c.Turns), i)
		}
	}
	if reply.Usage == (Usage{}) {
		reply.Usage = measure(c, reply)
	}
	return reply
}

// measure counts a token for every four bytes. Clients decide from usage when
// to compact, so it has to grow with the conversation as a real count does.
func measure(c Conversation, reply Reply) Usage {
	tokens := func(text string, calls []Call) int {
		size := len(text)
		for _, call := range calls {
			size += len(call.Name) + len(call.Arguments)
		}
		return (size + 3) / 4
	}
	usage := Usage{Reasoning: tokens(reply.Reasoning, nil)}
	usage.Output = usage.Reasoning + tokens(reply.Text, reply.Calls)
	for _, turn := range c.Turns {
		usage.Input += tokens(turn.Text, turn.Calls)
	}
	for _, tool := range c.Tools {
		usage.Input += tokens(tool.Name+tool.Description+string(tool.Schema), nil)
	}
	return usage
}

// Deltas cuts text into the pieces that a stream carries: a few characters
// each, so that words, escapes and JSON tokens are split.
func Deltas(text string) []string {
	var deltas []string
	for piece := range slices.Chunk([]rune(text), 7) {
		deltas = append(deltas, string(piece))
	}
	return deltas
}
