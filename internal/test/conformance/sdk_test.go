package conformance

import (
	"fmt"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const (
	question      = "When is high tide?"
	toolName      = "tide_table"
	toolArguments = `{"port":"Saltmouth ⚓"}`
	toolResult    = "09:10"
)

var toolProperties = map[string]any{"port": map[string]any{"type": "string"}}

// The services are built on their own, since NewClient reads keys and addresses from the environment.
func (g *rig) openAI() []option.RequestOption {
	return []option.RequestOption{option.WithBaseURL(g.URL + "/v1"), option.WithAPIKey("unused"), option.WithHTTPClient(g.Client()), option.WithMaxRetries(0)}
}

func (g *rig) anthropic() anthropic.Client {
	return anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(g.URL),
		anthropicoption.WithAPIKey("unused"), anthropicoption.WithHTTPClient(g.Client()), anthropicoption.WithMaxRetries(0))
}

func TestSDKsCompleteAToolRoundTrip(t *testing.T) {
	for name, roundTrip := range map[string]func(*testing.T, *rig, bool) string{
		"chat": chatRoundTrip, "responses": responsesRoundTrip, "anthropic": messagesRoundTrip,
	} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) {
				upstream := openaisim.New(sim.RoundTrip(toolName, toolArguments), upstreamKey)
				text := roundTrip(t, before(t, upstream, ""), stream)
				must(t, text == "The tool said: "+toolResult, "the answer is %q", text)
				turns := last(upstream.Conversations()).Turns
				must(t, len(turns) == 3 && turns[0].Text == question && len(turns[1].Calls) == 1, "the upstream saw %+v", turns)
				made := turns[1].Calls[0]
				must(t, made.Name == toolName && sameJSON([]byte(made.Arguments), []byte(toolArguments)), "the call came back as %+v", made)
			})
		}
	}
}

func chatRoundTrip(t *testing.T, g *rig, stream bool) string {
	service := openai.NewChatCompletionService(g.openAI()...)
	params := openai.ChatCompletionNewParams{
		Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: toolName, Parameters: openai.FunctionParameters{"type": "object", "properties": toolProperties},
		})},
	}
	ask := func() openai.ChatCompletionMessage {
		if !stream {
			whole, err := service.New(t.Context(), params)
			check(t, err)
			return whole.Choices[0].Message
		}
		var whole openai.ChatCompletionAccumulator
		chunks := service.NewStreaming(t.Context(), params)
		defer chunks.Close()
		for chunks.Next() {
			must(t, whole.AddChunk(chunks.Current()), "the SDK refuses %s", chunks.Current().RawJSON())
		}
		check(t, chunks.Err())
		return whole.Choices[0].Message
	}
	first := ask()
	must(t, len(first.ToolCalls) == 1, "the calls are %+v", first.ToolCalls)
	params.Messages = append(params.Messages, first.ToParam(), openai.ToolMessage(toolResult, first.ToolCalls[0].ID))
	return ask().Content
}

func responsesRoundTrip(t *testing.T, g *rig, stream bool) string {
	service := responses.NewResponseService(g.openAI()...)
	params := responses.ResponseNewParams{
		Model: model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(question)},
		Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction(toolName, map[string]any{"type": "object", "properties": toolProperties}, false)},
	}
	ask := func() (whole responses.Response) {
		if !stream {
			response, err := service.New(t.Context(), params)
			check(t, err)
			return *response
		}
		events := service.NewStreaming(t.Context(), params)
		defer events.Close()
		for events.Next() {
			if event := events.Current(); event.Type == "response.completed" {
				whole = event.Response
			}
		}
		check(t, events.Err())
		return whole
	}
	first := ask()
	must(t, len(first.Output) == 2 && first.Output[1].Type == "function_call", "the output is %s", first.RawJSON())
	result := fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%q}`, first.Output[1].AsFunctionCall().CallID, toolResult)
	params.PreviousResponseID = openai.String(first.ID)
	params.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
		decode[responses.ResponseInputItemUnion](t, []byte(result)).ToParam(),
	}}
	return ask().OutputText()
}

func messagesRoundTrip(t *testing.T, g *rig, stream bool) string {
	client := g.anthropic()
	params := anthropic.MessageNewParams{
		Model: model, MaxTokens: 256, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
		Tools: []anthropic.ToolUnionParam{anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: toolProperties}, toolName)},
	}
	ask := func() (whole anthropic.Message) {
		if !stream {
			message, err := client.Messages.New(t.Context(), params)
			check(t, err)
			return *message
		}
		events := client.Messages.NewStreaming(t.Context(), params)
		defer events.Close()
		for events.Next() {
			check(t, whole.Accumulate(events.Current()))
		}
		check(t, events.Err())
		return whole
	}
	first := ask()
	must(t, first.StopReason == anthropic.StopReasonToolUse, "the reply is %s", first.RawJSON())
	result := anthropic.NewToolResultBlock(last(first.Content).ID, toolResult, false)
	params.Messages = append(params.Messages, first.ToParam(), anthropic.NewUserMessage(result))
	return last(ask().Content).Text
}

func TestSDKsListModels(t *testing.T) {
	g := before(t, openaisim.New(sim.Say("ok"), upstreamKey), "")
	service := openai.NewModelService(g.openAI()...)
	listed, err := service.List(t.Context())
	check(t, err)
	must(t, len(listed.Data) == 1 && listed.Data[0].ID == model, "OpenAI's SDK lists %s", listed.RawJSON())

	client := g.anthropic()
	page, err := client.Models.List(t.Context(), anthropic.ModelListParams{})
	check(t, err)
	must(t, len(page.Data) == 1 && page.Data[0].ID == model && page.Data[0].DisplayName != "" && !page.HasMore, "Anthropic's SDK lists %s", page.RawJSON())
}
