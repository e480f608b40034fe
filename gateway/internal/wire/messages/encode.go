package messages

import (
	"net/http"
	"strconv"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

type reply struct {
	ID      string        `json:"id"`
	Type    string        `json:"type"`
	Role    string        `json:"role"`
	Model   string        `json:"model"`
	Content []outputBlock `json:"content"`
	Ending  ending        `json:",embed"`
	Usage   usage         `json:"usage"`
}

type ending struct {
	Reason   *string     `json:"stop_reason"`
	Sequence *string     `json:"stop_sequence"`
	Extra    jsonx.Value `json:",embed"`
}

type outputBlock struct {
	Type      string      `json:"type"`
	Text      *string     `json:"text,omitzero"`
	Thinking  *string     `json:"thinking,omitzero"`
	Signature *string     `json:"signature,omitzero"`
	ID        string      `json:"id,omitzero"`
	Name      string      `json:"name,omitzero"`
	Input     jsonx.Value `json:"input,omitzero"`
	Extra     jsonx.Value `json:",embed"`
}

type usage struct {
	Input      int  `json:"input_tokens"`
	Output     int  `json:"output_tokens"`
	CacheRead  *int `json:"cache_read_input_tokens,omitzero"`
	CacheWrite *int `json:"cache_creation_input_tokens,omitzero"`
}

type event struct {
	Type    string       `json:"type"`
	Message *reply       `json:"message,omitzero"`
	Index   *int         `json:"index,omitzero"`
	Block   *outputBlock `json:"content_block,omitzero"`
	Delta   *ending      `json:"delta,omitzero"`
	Usage   *usage       `json:"usage,omitzero"`
	Extra   jsonx.Value  `json:",embed"`
}

type encoder struct {
	reply *wire.Reply
	out   *sse.Buffer
	index int    // of the open block
	head  string // of its deltas
}

func newEncoder(reply *wire.Reply, out *sse.Buffer) wire.Encoder {
	return &encoder{reply: reply, out: out}
}

func (e *encoder) send(ev event) { e.out.Event(ev.Type, &ev) }

func (e *encoder) message() *reply {
	return &reply{ID: "msg_" + e.reply.ID, Type: "message", Role: "assistant", Model: e.reply.Model, Usage: e.usage()}
}

func (e *encoder) Start() { e.send(event{Type: "message_start", Message: e.message()}) }

func (e *encoder) Open(block *wire.Block) {
	if block.Kind == providers.OpaquePart {
		e.sendOpaque(block)
		return
	}
	empty := blockOf(block, "", "")
	if block.Kind == providers.TextPart {
		empty.Extra = nil // citations follow as deltas
	}
	e.send(event{Type: "content_block_start", Index: &e.index, Block: &empty})
	switch block.Kind {
	case providers.ReasoningPart:
		e.head = e.deltaHead("thinking_delta", "thinking")
	case providers.CallPart:
		e.head = e.deltaHead("input_json_delta", "partial_json")
	default:
		e.head = e.deltaHead("text_delta", "text")
	}
}

func (e *encoder) deltaHead(typ, field string) string {
	return "event: content_block_delta\n" +
		`data: {"type":"content_block_delta","index":` + strconv.Itoa(e.index) + `,"delta":{"type":"` + typ + `","` + field + `":`
}

func (e *encoder) Delta(text string) { e.out.Delta(e.head, text, "}}") }

func (e *encoder) Close(block *wire.Block) {
	if block.Kind == providers.ReasoningPart {
		e.out.Delta(e.deltaHead("signature_delta", "signature"), block.Signature, "}}")
	}
	if block.Kind == providers.TextPart {
		e.sendCitations(block)
	}
	e.send(event{Type: "content_block_stop", Index: &e.index})
	e.index++
}

func (e *encoder) KeepAlive() { e.send(event{Type: "ping"}) }

func (e *encoder) Finish() {
	last := event{Type: "message_delta", Delta: new(e.ending()), Usage: new(e.usage())}
	last.Extra, last.Delta.Extra = split(e.reply.Extra, "context_management", "input_transformations")
	e.send(last)
	e.send(event{Type: "message_stop"})
}

func (e *encoder) Fail(failure *providers.Error) { e.out.Event("error", NewEnvelope(failure)) }

func (e *encoder) Whole() ([]byte, error) {
	whole := e.message()
	whole.Ending = e.ending()
	whole.Ending.Extra = e.reply.Extra
	for _, block := range e.reply.Blocks {
		text := block.Text.String()
		if block.Kind == providers.CallPart && !jsonx.IsObject([]byte(text)) {
			if !e.reply.CutShort() {
				return nil, &providers.Error{
					Kind: providers.KindServer, Code: "upstream_invalid_response",
					Message: "the model called a tool with arguments that are not a JSON object", Hint: "try again",
				}
			}
			text = "" // cut off, as stop_reason says
		}
		whole.Content = append(whole.Content, blockOf(block, text, block.Signature))
	}
	return jsonx.Marshal(whole), nil
}

func blockOf(block *wire.Block, text, signature string) outputBlock {
	switch block.Kind {
	case providers.ReasoningPart:
		return outputBlock{Type: "thinking", Thinking: &text, Signature: &signature}
	case providers.CallPart:
		return outputBlock{Type: "tool_use", ID: block.CallID, Name: block.Name, Input: jsonx.Value(wire.Call("", "", text).Text), Extra: block.Extra}
	case providers.OpaquePart:
		return outputBlock{Type: block.Name, Extra: block.Extra}
	default:
		return outputBlock{Type: "text", Text: &text, Extra: block.Extra}
	}
}

func (e *encoder) ending() ending {
	switch e.reply.Reason {
	case providers.ToolCalls:
		return ending{Reason: new("tool_use")}
	case providers.Length:
		return ending{Reason: new("max_tokens")}
	case providers.ContentFilter:
		return ending{Reason: new("refusal")}
	case providers.Paused:
		return ending{Reason: &e.reply.PauseWord}
	case providers.StopSequence:
		return ending{Reason: new("stop_sequence"), Sequence: &e.reply.StopSequence}
	default:
		return ending{Reason: new("end_turn")}
	}
}

// usage leaves cached tokens out of input_tokens, as Anthropic does.
func (e *encoder) usage() usage {
	counted := e.reply.Usage
	for _, cached := range []*int{counted.CacheRead, counted.CacheWrite} {
		if cached != nil {
			counted.Input = max(counted.Input-*cached, 0)
		}
	}
	return usage{Input: counted.Input, Output: counted.Output, CacheRead: counted.CacheRead, CacheWrite: counted.CacheWrite}
}

// Envelope is the body of a failed request, and the error event of a stream.
type Envelope struct {
	Type  string           `json:"type"`
	Error wire.OpenAIError `json:"error"`
}

// NewEnvelope wraps a failure. Anthropic's error types follow the status.
func NewEnvelope(failure *providers.Error) Envelope {
	envelope := Envelope{Type: "error", Error: wire.NewOpenAIEnvelope(failure).Error}
	switch errorStatus(failure) {
	case http.StatusUnauthorized:
		envelope.Error.Type = "authentication_error"
	case http.StatusForbidden:
		envelope.Error.Type = "permission_error"
	case http.StatusNotFound:
		envelope.Error.Type = "not_found_error"
	case http.StatusRequestEntityTooLarge:
		envelope.Error.Type = "request_too_large"
	case statusOverloaded:
		envelope.Error.Type = "overloaded_error"
	}
	return envelope
}

// statusOverloaded is the protocol's own. Claude Code changes to its fallback model on it.
const statusOverloaded = 529

// errorStatus keeps the two statuses of an upstream on which this protocol's clients act.
func errorStatus(failure *providers.Error) int {
	tooLarge := failure.UpstreamStatus == http.StatusRequestEntityTooLarge && failure.Kind == providers.KindBadRequest
	overloaded := failure.UpstreamStatus == statusOverloaded && failure.Kind == providers.KindServer
	if tooLarge || overloaded {
		return failure.UpstreamStatus
	}
	return failure.HTTPStatus()
}
