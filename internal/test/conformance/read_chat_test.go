package conformance

import (
	"slices"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func readChat(t *testing.T, body []byte) answer {
	t.Helper()
	must(t, gjson.GetBytes(body, "object").Str == "chat.completion", "not a completion: %s", body)
	return chatAnswer(t, decode[openai.ChatCompletion](t, body), gjson.GetBytes(body, "choices.0.message.reasoning_content").Str)
}

func readChatStream(t *testing.T, events []ssestream.Event) answer {
	t.Helper()
	var (
		whole                  openai.ChatCompletionAccumulator
		reasoning              string // the SDK has no field for it
		finished, emptyChoices bool
		calls                  int64
	)
	events = withoutDone(t, events)
	for i, event := range events {
		if gjson.GetBytes(event.Data, "error").Exists() {
			must(t, !finished && i == len(events)-1, "the error is not the stream's only ending")
			return readFailure(t, event.Data)
		}
		chunk := decode[openai.ChatCompletionChunk](t, event.Data)
		require(t, chunk.RawJSON(), "id", "model", "created", "choices")
		must(t, chunk.Object == "chat.completion.chunk" && whole.AddChunk(chunk), "the SDK refuses %s", event.Data)
		emptyChoices = emptyChoices || len(chunk.Choices) == 0
		for _, choice := range chunk.Choices {
			require(t, choice.RawJSON(), "index", "delta")
			must(t, !finished && choice.Index == 0, "a second choice, or one after finish_reason: %s", event.Data)
			finished = choice.FinishReason != ""
			reasoning += gjson.Get(choice.Delta.RawJSON(), "reasoning_content").Str
			for _, piece := range choice.Delta.ToolCalls {
				require(t, piece.RawJSON(), "index")
				opens := piece.Index == calls
				must(t, piece.Index <= calls && opens == (piece.ID != ""), "a call skips or shares an index: %s", event.Data)
				if opens {
					calls++
				}
			}
		}
	}
	got := chatAnswer(t, whole.ChatCompletion, reasoning)
	got.emptyChoices = emptyChoices
	return got
}

func chatAnswer(t *testing.T, whole openai.ChatCompletion, reasoning string) answer {
	t.Helper()
	must(t, whole.ID != "" && whole.Model != "" && whole.Created > 0 && len(whole.Choices) == 1, "not a whole completion: %+v", whole)
	choice, usage := whole.Choices[0], whole.Usage
	must(t, choice.Message.Role == "assistant", "the role is %q", choice.Message.Role)
	must(t, slices.Contains([]string{"stop", "tool_calls", "length", "content_filter"}, choice.FinishReason), "finish_reason is %q", choice.FinishReason)
	must(t, usage.TotalTokens == usage.PromptTokens+usage.CompletionTokens, "usage does not add up: %+v", usage)
	got := answer{
		id: whole.ID, text: choice.Message.Content, reasoning: reasoning, finish: choice.FinishReason,
		usage: map[string]int64{
			"input": usage.PromptTokens, "cached": usage.PromptTokensDetails.CachedTokens,
			"output": usage.CompletionTokens, "reasoning": usage.CompletionTokensDetails.ReasoningTokens,
		},
	}
	for _, made := range choice.Message.ToolCalls {
		must(t, made.Type == "function", "a call has the type %q", made.Type)
		got.calls = append(got.calls, call{id: made.ID, Name: made.Function.Name, Arguments: []byte(made.Function.Arguments)})
	}
	got.replay, _ = sjson.Set(sim.JSON(choice.Message.ToParam()), "reasoning_content", reasoning)
	return got
}
