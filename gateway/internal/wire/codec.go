package wire

import (
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Codec is all that the pipeline knows about one client protocol.
type Codec struct {
	Protocol providers.Protocol
	// LogName starts the message of a log line.
	LogName string

	// Decode reads a request. The result does not point into body.
	Decode func(body []byte, stored Items) (*Request, error)
	// ErrorBody returns the body of a request that failed before its stream began.
	ErrorBody func(*providers.Error) []byte
	// ErrorStatus, if it is set, replaces the HTTPStatus of such a request's error.
	ErrorStatus func(*providers.Error) int

	// ConversationField is the field of a request that holds the messages.
	ConversationField string
	// SeparateSystem says that the system prompt is not one of those messages.
	SeparateSystem bool
	// Reasoning is the form in which replies show reasoning.
	Reasoning ReasoningForm
	// OpensWithUsage says that a stream's first event holds the count of input tokens.
	OpensWithUsage bool
	// NamesModelOnce says that only a stream's first event names the model, and that keep-alives may come before it.
	NamesModelOnce bool
	// OpaqueBlocks says that a reply can hold blocks which the gateway does not know.
	OpaqueBlocks bool
	// ReplyID is nil unless a request can refer to earlier replies. It gives the ID for that.
	ReplyID func(*Reply) string
}

// ReasoningForm is a way to show reasoning, as the setting reasoning_projection names it.
type ReasoningForm string

// The forms of reasoning.
const (
	RawReasoning     ReasoningForm = "raw"
	SummaryReasoning ReasoningForm = "summary"
)

// HiddenBy reports whether a value of reasoning_projection selects only the other form.
func (f ReasoningForm) HiddenBy(projection string) bool {
	selected := ReasoningForm(projection)
	return selected != f && (selected == RawReasoning || selected == SummaryReasoning)
}

// Items finds an output item of a stored reply, by the ID that Request.ItemID gave it.
type Items func(id string) (providers.Part, bool)

// OpenAIErrorBody is the ErrorBody of OpenAI's protocols.
func OpenAIErrorBody(failure *providers.Error) []byte {
	return jsonx.Marshal(NewOpenAIEnvelope(failure))
}
