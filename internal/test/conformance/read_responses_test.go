package conformance

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"
)

func readResponse(t *testing.T, body []byte) answer {
	t.Helper()
	response := decode[responses.Response](t, body)
	require(t, string(body), "id", "created_at", "model", "output", "usage.total_tokens",
		"usage.input_tokens_details.cached_tokens", "usage.output_tokens_details.reasoning_tokens")
	usage := response.Usage
	got := answer{id: response.ID, text: response.OutputText(), usage: map[string]int64{
		"input": usage.InputTokens, "cached": usage.InputTokensDetails.CachedTokens,
		"output": usage.OutputTokens, "reasoning": usage.OutputTokensDetails.ReasoningTokens,
	}}

	var items []string
	ids := map[string]bool{"": true}
	for _, item := range response.Output {
		must(t, !ids[item.ID], "an item lacks an ID of its own: %s", body)
		ids[item.ID], items = true, append(items, item.RawJSON())
		switch item.Type {
		case "message":
			must(t, item.AsMessage().Role == "assistant", "not the assistant's: %s", item.RawJSON())
		case "reasoning":
			for _, part := range item.AsReasoning().Summary {
				got.reasoning += part.Text
			}
		case "function_call":
			made := item.AsFunctionCall()
			got.calls = append(got.calls, call{id: made.CallID, Name: made.Name, Namespace: made.Namespace, Arguments: []byte(made.Arguments)})
		case "custom_tool_call":
			made := item.AsCustomToolCall()
			got.calls = append(got.calls, call{id: made.CallID, Name: made.Name, Namespace: made.Namespace, Input: &made.Input})
		case "web_search_call":
			require(t, item.RawJSON(), "status", "action.type")
		default:
			t.Fatalf("an item has the type %q", item.Type)
		}
	}
	got.replay = strings.Join(items, ",")

	finishes := map[string]string{"completed/": "stop", "incomplete/max_output_tokens": "length", "incomplete/content_filter": "content_filter"}
	got.finish = finishes[string(response.Status)+"/"+response.IncompleteDetails.Reason]
	must(t, response.Object == "response" && got.finish != "", "not a finished response: %s", body)
	if got.finish == "stop" && len(got.calls) > 0 {
		got.finish = "tool_calls"
	}
	return got
}

// itemGrammar is the events of one item, in order, and where its done event repeats the deltas.
type itemGrammar struct{ events, value string }

var itemGrammars = map[string]itemGrammar{
	"message":          {"content_part.added output_text.delta output_text.done content_part.done", "content.0.text"},
	"reasoning":        {"reasoning_summary_part.added reasoning_summary_text.delta reasoning_summary_text.done reasoning_summary_part.done", "summary.0.text"},
	"function_call":    {"function_call_arguments.delta function_call_arguments.done", "arguments"},
	"custom_tool_call": {"custom_tool_call_input.delta custom_tool_call_input.done", "input"},
}

func readResponseStream(t *testing.T, events []ssestream.Event) answer {
	t.Helper()
	var (
		id, itemID string
		done, seen []string // the finished items; the events of the open one
		deltas     strings.Builder
	)
	events = withoutDone(t, events)
	for i, raw := range events {
		event := decode[responses.ResponseStreamEventUnion](t, raw.Data)
		require(t, event.RawJSON(), "sequence_number")
		must(t, event.Type == raw.Type && event.SequenceNumber == int64(i), "event %d, %s, holds %s", i, raw.Type, raw.Data)
		kind := strings.TrimPrefix(event.Type, "response.")
		must(t, (kind == "created") == (i == 0), "event %d is %s", i, kind)

		if response := gjson.GetBytes(raw.Data, "response"); response.Exists() {
			id = cmp.Or(id, event.Response.ID)
			require(t, response.Raw, "id", "created_at", "output", "tools", "tool_choice", "truncation", "text.format.type", "temperature", "top_p", "store", "service_tier")
			final := kind != "created" && kind != "in_progress"
			must(t, event.Response.ID == id && final == (i == len(events)-1), "out of place: %s", raw.Data)
			must(t, i == 0 || string(event.Response.Status) == kind, "the status differs from the event: %s", raw.Data)
			if kind == "failed" {
				return readFailure(t, []byte(response.Raw))
			} else if final {
				streamed := "[" + strings.Join(done, ",") + "]"
				must(t, itemID == "" && sameJSON([]byte(streamed), []byte(response.Get("output").Raw)), "%s differs from the items %s", raw.Data, streamed)
				return readResponse(t, []byte(response.Raw))
			}
			continue
		}

		require(t, event.RawJSON(), "output_index")
		switch {
		case kind == "output_item.added" && itemID == "":
			itemID = event.Item.ID
		case kind == "output_text.annotation.added":
			require(t, event.RawJSON(), "content_index", "annotation_index", "annotation.type")
		case kind != "output_item.done":
			seen = append(seen, kind)
		}
		must(t, event.OutputIndex == int64(len(done)) && cmp.Or(event.ItemID, event.Item.ID) == itemID, "not for the open item: %s", raw.Data)
		switch {
		case kind == "output_item.done":
			grammar := itemGrammars[event.Item.Type]
			if deltas.Len() == 0 && event.Item.EncryptedContent != "" { // redacted thinking has no text
				grammar.events = strings.Replace(grammar.events, " reasoning_summary_text.delta", "", 1)
			}
			must(t, strings.Join(slices.Compact(seen), " ") == grammar.events, "a %s came as %v", event.Item.Type, seen)
			must(t, gjson.Get(event.Item.RawJSON(), grammar.value).Str == deltas.String(), "%s differs from the deltas %q", raw.Data, &deltas)
			done, seen, itemID = append(done, event.Item.RawJSON()), nil, ""
			deltas.Reset()
		case strings.HasSuffix(kind, ".done"):
			must(t, event.Text+event.Part.Text+event.Arguments+event.Input == deltas.String(), "%s differs from the deltas %q", raw.Data, &deltas)
		default:
			deltas.WriteString(event.Delta)
		}
	}
	t.Fatal("the stream has no final event")
	return answer{}
}
