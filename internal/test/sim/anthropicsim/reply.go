package anthropicsim

import (
	"encoding/json"
	"fmt"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

type output struct {
	ID      string  `json:"id"`
	Type    string  `json:"type"`
	Role    string  `json:"role"`
	Model   string  `json:"model"`
	Content []block `json:"content"`
	Reason  *string `json:"stop_reason"`
	Usage   usage   `json:"usage"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
}

func whole(model string, reply sim.Reply) output {
	out := output{
		ID: "msg_sim", Type: "message", Role: sim.Assistant, Model: model, Content: []block{}, Reason: new("end_turn"),
		Usage: usage{Input: reply.Usage.Input - reply.Usage.Cached, CacheRead: reply.Usage.Cached, Output: reply.Usage.Output},
	}
	if reply.Reasoning == Redacted {
		out.Content = append(out.Content, block{Type: "redacted_thinking", Data: sign(Redacted)})
	} else if reply.Reasoning != "" {
		out.Content = append(out.Content, block{Type: "thinking", Thinking: &reply.Reasoning, Signature: sign(reply.Reasoning)})
	}
	if reply.Text != "" {
		out.Content = append(out.Content, block{Type: "text", Text: reply.Text})
	}
	for _, call := range reply.Calls {
		out.Content = append(out.Content, block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments)})
		out.Reason = new("tool_use")
	}
	if reply.CutShort {
		out.Reason = new("max_tokens")
	}
	return out
}

// Event is one event of a stream. members is the JSON between the type and the closing brace.
func Event(typ, members string) string {
	if members != "" {
		members = "," + members
	}
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", typ, members)
}

// Block is the events of one content block, given as JSON.
func Block(index int, start string, deltas ...string) []string {
	stream := []string{Event("content_block_start", fmt.Sprintf(`"index":%d,"content_block":%s`, index, start))}
	for _, delta := range deltas {
		stream = append(stream, Event("content_block_delta", fmt.Sprintf(`"index":%d,"delta":%s`, index, delta)))
	}
	return append(stream, Event("content_block_stop", fmt.Sprintf(`"index":%d`, index)))
}

// End is the events that close a message.
func End(reason string, outputTokens int) []string {
	return []string{
		Event("message_delta", fmt.Sprintf(`"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":%d}`, reason, outputTokens)),
		Event("message_stop", ""),
	}
}

// events renders a reply as a stream. Input is counted in the first event only.
func events(model string, reply sim.Reply) []string {
	message := whole(model, reply)
	begun := message
	begun.Content, begun.Reason, begun.Usage.Output = []block{}, nil, 1
	stream := []string{Event("message_start", `"message":`+sim.JSON(begun)), Event("ping", "")}
	for i, b := range message.Content {
		start, pieces := `{"type":"text","text":""}`, deltas("text_delta", "text", sim.Deltas(b.Text)...)
		switch b.Type {
		case "thinking":
			start = `{"type":"thinking","thinking":"","signature":""}`
			pieces = append(deltas("thinking_delta", "thinking", sim.Deltas(*b.Thinking)...), deltas("signature_delta", "signature", b.Signature)...)
		case "redacted_thinking":
			start = sim.JSON(b)
		case "tool_use":
			pieces = deltas("input_json_delta", "partial_json", append([]string{""}, sim.Deltas(string(b.Input))...)...)
			b.Input = json.RawMessage("{}")
			start = sim.JSON(b)
		}
		stream = append(stream, Block(i, start, pieces...)...)
	}
	return append(stream, End(*message.Reason, message.Usage.Output)...)
}

func deltas(typ, field string, pieces ...string) (list []string) {
	for _, piece := range pieces {
		list = append(list, fmt.Sprintf(`{"type":%q,%q:%s}`, typ, field, sim.JSON(piece)))
	}
	return list
}
