package wire

import (
	"net/http"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Reply is the answer so far. Its blocks never overlap: only the last can be open.
type Reply struct {
	// ID is 32 hex digits, to which each protocol adds its prefix.
	ID          string
	Model       string
	Created     time.Time
	SerialCalls bool

	Blocks []*Block

	// Reason is set at the end. Until then, Usage holds an estimate of the input.
	Reason       providers.FinishReason
	StopSequence string
	// PauseWord is the stop reason of a paused reply, in the client's protocol.
	PauseWord string
	// Extra is nil, or further fields of the message, in the client's protocol.
	Extra []byte
	Usage providers.Usage
}

// CutShort reports whether the output limit or a filter ended the reply.
func (r *Reply) CutShort() bool {
	return r.Reason == providers.Length || r.Reason == providers.ContentFilter
}

// Block is a run of text, a run of reasoning, one call with its arguments as Text,
// or an opaque block with its type as Name.
type Block struct {
	ID           string
	Kind         providers.PartKind
	Text         strings.Builder
	CallID, Name string
	// Signature is set by the time a reasoning block closes.
	Signature string
	// Extra is nil, or further fields in the client's protocol. A text block has them by the time it closes.
	Extra  []byte
	Closed bool
	// Cut marks a block that the output limit or a filter left unfinished.
	Cut bool
}

// Part returns the block as a part of the conversation.
func (b *Block) Part() providers.Part {
	return providers.Part{Kind: b.Kind, Text: b.Text.String(), CallID: b.CallID, Name: b.Name, Signature: b.Signature, Extra: b.Extra}
}

// Encoder writes one Reply in a client's protocol.
//
// A stream gets Start; then Open, any number of Delta, and Close for each block;
// then Finish. KeepAlive or Fail may come at any point after Start, and with
// Codec.NamesModelOnce before it. A reply that is not streamed gets only Whole, once it is complete.
type Encoder interface {
	Start()
	Open(*Block)
	Delta(text string)
	Close(*Block)
	KeepAlive()
	Finish()
	Fail(*providers.Error)
	Whole() ([]byte, error)
}

// Keeper is an Encoder whose reply a client can fetch again.
type Keeper interface {
	// Keep may be called once the reply is complete.
	Keep() Stored
}

// Stored is a complete reply, with the input of its request. It never changes.
type Stored interface {
	Body() []byte
	Input() []Item
	Output() []Item
	// ExtraBytes is about how much memory it holds beyond the conversation's messages.
	ExtraBytes() int
}

// Item is an entry of a list. Value encodes to a JSON object with this ID.
type Item struct {
	ID    string
	Value any
}

// OpenAIError is the error object of Chat Completions, Responses and the GET routes.
type OpenAIError struct {
	Message string   `json:"message"`
	Type    string   `json:"type"`
	Code    string   `json:"code"`
	Param   Nullable `json:"param"`
}

// Nullable is a string that is encoded as null if it is empty.
type Nullable string

// MarshalJSON implements json.Marshaler.
func (n Nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return jsonx.AppendString(nil, string(n)), nil
}

// OpenAIEnvelope is the body of a failed request in OpenAI's protocols.
type OpenAIEnvelope struct {
	Error OpenAIError `json:"error"`
}

// NewOpenAIEnvelope wraps a failure.
func NewOpenAIEnvelope(failure *providers.Error) OpenAIEnvelope {
	typ := "invalid_request_error"
	if status := failure.HTTPStatus(); status == http.StatusTooManyRequests {
		typ = "rate_limit_error"
	} else if status >= http.StatusInternalServerError || failure.Kind == providers.KindAuth {
		typ = "api_error" // a refused upstream login is not a problem with the request
	}
	return OpenAIEnvelope{OpenAIError{Message: failure.Explain(), Type: typ, Code: failure.Code, Param: Nullable(failure.Param)}}
}

// InputDetails is the cached share of the input, in OpenAI's protocols.
type InputDetails struct {
	Cached  *int `json:"cached_tokens,omitzero"`
	Written *int `json:"cache_write_tokens,omitzero"`
}

// OutputDetails is the reasoning share of the output, in OpenAI's protocols.
type OutputDetails struct {
	Reasoning *int `json:"reasoning_tokens,omitzero"`
}

// Details returns the counts that the upstream reported. Each struct is zero if it reported none.
func Details(usage providers.Usage) (InputDetails, OutputDetails) {
	input := InputDetails{Cached: usage.CacheRead, Written: usage.CacheWrite}
	if input.Cached == nil && input.Written != nil {
		input.Cached = new(0) // Codex refuses the object without it
	}
	return input, OutputDetails{Reasoning: usage.Reasoning}
}
