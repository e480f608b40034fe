package conformance

import (
	"slices"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func readCount(t *testing.T, body []byte) answer {
	t.Helper()
	return answer{usage: map[string]int64{"input": decode[anthropic.MessageTokensCount](t, body).InputTokens}}
}

func readMessage(t *testing.T, body []byte) answer {
	t.Helper()
	return messageAnswer(t, decode[anthropic.Message](t, body))
}

func readMessageStream(t *testing.T, events []ssestream.Event) answer {
	t.Helper()
	follows := map[string][]string{
		"message_start":       {""},
		"content_block_start": {"message_start", "content_block_stop"},
		"content_block_delta": {"content_block_start", "content_block_delta"},
		"content_block_stop":  {"content_block_start", "content_block_delta"},
		"message_delta":       {"message_start", "content_block_stop"},
		"message_stop":        {"message_delta"},
	}
	blocksOf := map[string][]string{
		"text_delta": {"text"}, "citations_delta": {"text"}, "thinking_delta": {"thinking"}, "signature_delta": {"thinking"},
		"input_json_delta": {"tool_use", "server_tool_use"},
	}

	var (
		message   anthropic.Message
		previous  string
		arguments []string // as sent, since the SDK hides what is not JSON
	)
	for i, raw := range events {
		must(t, raw.Type == gjson.GetBytes(raw.Data, "type").Str, "the event %q holds %s", raw.Type, raw.Data)
		switch raw.Type {
		case "ping":
			continue
		case "error":
			must(t, previous != "message_stop" && i == len(events)-1, "the error is not the stream's only ending")
			return readFailure(t, raw.Data)
		}
		must(t, slices.Contains(follows[raw.Type], previous), "%s follows %q", raw.Type, previous)
		event := decode[anthropic.MessageStreamEventUnion](t, raw.Data)
		check(t, message.Accumulate(event))
		switch open := len(message.Content) - 1; raw.Type {
		case "message_start":
			require(t, event.RawJSON(), "message.content", "message.usage.input_tokens", "message.usage.output_tokens")
		case "message_delta":
			require(t, event.RawJSON(), "usage.output_tokens")
		case "content_block_start":
			if event.ContentBlock.Type == "tool_use" {
				arguments = append(arguments, "")
			}
		case "content_block_delta", "content_block_stop":
			fits := raw.Type == "content_block_stop" || slices.Contains(blocksOf[event.Delta.Type], message.Content[open].Type)
			must(t, fits && event.Index == int64(open), "%s is not for the open block", raw.Data)
			if event.Delta.Type == "input_json_delta" && message.Content[open].Type == "tool_use" {
				arguments[len(arguments)-1] += event.Delta.PartialJSON
			}
		}
		previous = raw.Type
	}
	must(t, previous == "message_stop", "the stream ends with %s", previous)
	got := messageAnswer(t, message)
	for i, sent := range arguments {
		if sent != "" {
			got.calls[i].Arguments = []byte(sent)
		}
	}
	return got
}

func messageAnswer(t *testing.T, message anthropic.Message) answer {
	t.Helper()
	require(t, message.RawJSON(), "id", "model", "content", "usage.input_tokens", "usage.output_tokens")
	finishes := map[anthropic.StopReason]string{
		"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter",
		"pause_turn": "paused",
	}
	usage := message.Usage
	got := answer{
		id: message.ID, finish: finishes[message.StopReason], replay: sim.JSON(message.ToParam()),
		usage: map[string]int64{
			"input":  usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens,
			"cached": usage.CacheReadInputTokens, "output": usage.OutputTokens,
		},
	}
	must(t, message.Type == "message" && message.Role == "assistant" && got.finish != "", "not a whole message: %s", message.RawJSON())
	for _, block := range message.Content {
		switch {
		case block.Type == "text" && block.Text != "": // Anthropic refuses an empty one in a history
			got.text += block.Text
		case block.Type == "thinking" && block.Signature != "":
			got.reasoning += block.Thinking
		case block.Type == "tool_use" && gjson.Get(block.RawJSON(), "input").Exists():
			got.calls = append(got.calls, call{id: block.ID, Name: block.Name, Arguments: block.Input})
		case block.Type == "server_tool_use" && block.ID != "", block.Type == "web_search_tool_result" && block.ToolUseID != "":
			continue // for the client to send back
		default:
			t.Fatalf("a client cannot use the block %s", block.RawJSON())
		}
	}
	return got
}
