package chat

import (
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

// completion is a whole reply or one chunk of it.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitzero"`
}

type choice struct {
	Index   int     `json:"index"`
	Delta   *output `json:"delta,omitzero"`
	Message *output `json:"message,omitzero"`
	Finish  *string `json:"finish_reason"`
	// Logprobs is null in a whole reply, as is Refusal. OpenAI's schema requires both there.
	Logprobs jsonx.Value `json:"logprobs,omitzero"`
}

type output struct {
	Role      string      `json:"role,omitzero"`
	Content   jsonx.Value `json:"content,omitzero"`
	Refusal   jsonx.Value `json:"refusal,omitzero"`
	Reasoning string      `json:"reasoning_content,omitzero"`
	Calls     []madeCall  `json:"tool_calls,omitzero"`
	Extra     jsonx.Value `json:",embed"`
}

type madeCall struct {
	Index    *int   `json:"index,omitzero"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type usage struct {
	Input         int                `json:"prompt_tokens"`
	Output        int                `json:"completion_tokens"`
	Total         int                `json:"total_tokens"`
	InputDetails  wire.InputDetails  `json:"prompt_tokens_details,omitzero"`
	OutputDetails wire.OutputDetails `json:"completion_tokens_details,omitzero"`
}

type encoder struct {
	reply      *wire.Reply
	out        *sse.Buffer
	usageChunk bool

	calls      int
	head, tail string // of a delta of the open block
}

func newEncoder(reply *wire.Reply, out *sse.Buffer, usageChunk bool) *encoder {
	return &encoder{reply: reply, out: out, usageChunk: usageChunk}
}

func (e *encoder) completion(object string, choices ...choice) completion {
	return completion{ID: "chatcmpl-" + e.reply.ID, Object: object, Created: e.reply.Created.Unix(), Model: e.reply.Model, Choices: choices}
}

func (e *encoder) chunk(choices ...choice) completion {
	return e.completion("chat.completion.chunk", choices...)
}

func (e *encoder) Start() {
	e.out.Event("", e.chunk(choice{Delta: &output{Role: "assistant", Content: jsonx.Value(`""`)}}))
}

func (e *encoder) Open(block *wire.Block) {
	head := "data: " + strings.TrimSuffix(string(jsonx.Marshal(e.chunk())), "]}") + `{"index":0,"delta":{`
	const tail = `},"finish_reason":null}]}`
	switch block.Kind {
	case providers.ReasoningPart:
		e.head, e.tail = head+`"reasoning_content":`, tail
	case providers.CallPart:
		made := callOf(block)
		made.Index = new(e.calls)
		made.Function.Arguments = ""
		e.out.Event("", e.chunk(choice{Delta: &output{Calls: []madeCall{made}}}))
		e.head, e.tail = head+`"tool_calls":[{"index":`+strconv.Itoa(e.calls)+`,"function":{"arguments":`, `}}]`+tail
		e.calls++
	default:
		e.head, e.tail = head+`"content":`, tail
	}
}

func (e *encoder) Delta(text string) { e.out.Delta(e.head, text, e.tail) }

func (e *encoder) Close(*wire.Block) {}

func (e *encoder) KeepAlive() { e.out.Event("", e.chunk(choice{Delta: &output{}})) }

// Finish gives usage a chunk of its own only on request, since a chunk without
// choices crashes clients that read choices[0].
func (e *encoder) Finish() {
	last := e.chunk(choice{Delta: &output{Extra: e.reply.Extra}, Finish: e.finishReason()})
	if e.usageChunk {
		e.out.Event("", last)
		last = e.chunk()
	}
	last.Usage = e.usage()
	e.out.Event("", last)
	e.out.Done()
}

func (e *encoder) Fail(failure *providers.Error) {
	e.out.Event("", wire.NewOpenAIEnvelope(failure))
	e.out.Done()
}

func (e *encoder) Whole() ([]byte, error) {
	null := jsonx.Value("null")
	message := &output{Role: "assistant", Content: null, Refusal: null, Extra: e.reply.Extra}
	var text, reasoning strings.Builder
	for _, block := range e.reply.Blocks {
		switch block.Kind {
		case providers.ReasoningPart:
			reasoning.WriteString(block.Text.String())
		case providers.CallPart:
			message.Calls = append(message.Calls, callOf(block))
		default:
			text.WriteString(block.Text.String())
		}
	}
	message.Reasoning = reasoning.String()
	if text.Len() > 0 || message.Calls == nil {
		message.Content = jsonx.AppendString(nil, text.String())
	}
	whole := e.completion("chat.completion", choice{Message: message, Finish: e.finishReason(), Logprobs: null})
	whole.Usage = e.usage()
	return jsonx.Marshal(whole), nil
}

func callOf(block *wire.Block) madeCall {
	made := madeCall{ID: block.CallID, Type: "function"}
	made.Function.Name, made.Function.Arguments = block.Name, block.Text.String()
	return made
}

func (e *encoder) finishReason() *string {
	if e.reply.Reason == providers.StopSequence {
		return new(string(providers.Stop))
	}
	return new(string(e.reply.Reason))
}

func (e *encoder) usage() *usage {
	counted := e.reply.Usage
	out := &usage{Input: counted.Input, Output: counted.Output, Total: counted.Input + counted.Output}
	out.InputDetails, out.OutputDetails = wire.Details(counted)
	return out
}
