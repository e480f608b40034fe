package providers

import "encoding/json"

// Request is one model turn, whichever protocol the client spoke.
//
// Before a provider sees it, the gateway has made sure that tool names are unique
// and match ^[A-Za-z0-9_-]{1,64}$, in the history too; that every result answers
// an earlier call; that it holds only media which the model takes; and that every
// signature is one which this provider issued.
//
// Each Extra is nil or a JSON object of fields that the gateway does not know. It
// is kept only when the client spoke Model.Protocol.
type Request struct {
	Model Model
	// Key is the API key to use, as an index into Description.Keys.
	Key int
	// Messages is the whole conversation, instructions included.
	Messages []Message

	Tools         []Tool
	ToolChoice    ToolChoice
	ParallelCalls *bool

	// MaxOutputTokens is zero when the client set no limit.
	MaxOutputTokens int
	// OutputLimitField is the client's name for that limit, such as "max_completion_tokens".
	OutputLimitField string

	Temperature *float64
	TopP        *float64
	TopK        *int
	Stop        []string
	Format      Format

	// Effort is the client's word: none, minimal, low, medium, high, xhigh, max,
	// or empty.
	Effort string
	// EffortImplied says that the client gave no word, and Effort is derived from Thinking.
	EffortImplied bool
	// Thinking is a Messages client's own thinking object.
	Thinking json.RawMessage

	// Session identifies the client's conversation, and may be empty. Concurrent
	// and rewritten histories arrive under one Session.
	Session string
	// SessionImplied says that the client named no session, and Session is the ID of a response.
	SessionImplied bool
	// CacheKey is a Responses client's prompt_cache_key. A Chat client's is in Extra.
	CacheKey string
	// ConversationID names a conversation that the upstream already holds.
	ConversationID string

	// Protocol is what the client spoke.
	Protocol Protocol
	// Beta is the anthropic-beta header, kept under the same rule as Extra.
	Beta  string
	Extra json.RawMessage
}

// Role is the author of a Message.
type Role string

// The roles. System also stands for "developer", and may come anywhere. Tool
// results are parts of a User message.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one author's parts, in order. Neighbours may share a role.
type Message struct {
	Role  Role
	Parts []Part
	Extra json.RawMessage
}

// PartKind says which fields of a Part are in use.
type PartKind uint8

// The kinds of Part, with their fields.
const (
	TextPart      PartKind = iota + 1 // Text
	ImagePart                         // Media
	DocumentPart                      // Media
	ReasoningPart                     // Text, Signature
	CallPart                          // CallID, Name, and Text: the arguments as JSON text
	ResultPart                        // CallID, Content, IsError
	OpaquePart                        // Name: its type; Extra: its other fields; Text: what it says, if it is text
)

// Part is one piece of a Message.
type Part struct {
	Kind    PartKind
	IsError bool

	Text      string
	Signature string
	CallID    string
	Name      string
	Media     *Media
	// Content holds the text, image, document and opaque parts of a result.
	Content []Part

	// Cache is the client's cache_control object.
	Cache json.RawMessage
	Extra json.RawMessage
}

// Media is an image or a document: inline, or at a URL that the gateway never fetches.
type Media struct {
	// Type and Base64 are set for inline data, URL otherwise.
	Type   string
	Base64 string
	URL    string

	Filename string
	// Detail is the resolution asked for an image.
	Detail string
}

// Location returns the URL, or a data URL for inline data.
func (m *Media) Location() string {
	if m.URL != "" {
		return m.URL
	}
	return "data:" + m.Type + ";base64," + m.Base64
}

// Tool is a function that the client runs, or a tool that the upstream runs.
type Tool struct {
	Name        string
	Description string
	// Schema is a JSON Schema object exactly as the client wrote it, or nil.
	Schema json.RawMessage
	Strict *bool
	// Hosted is the type of a tool that the upstream runs. Such a tool reaches
	// only a provider with Description.HostedTools.
	Hosted string

	Cache json.RawMessage
	// Extra has "type": "custom" for a Responses tool that takes plain text. Schema, and
	// the arguments of its calls, hold that text in the one parameter "input".
	Extra json.RawMessage
}

// ToolChoice says whether the model must call a tool. It is zero without tools.
type ToolChoice struct {
	Mode ToolMode
	// Name narrows ToolRequired to one of the request's tools.
	Name string
}

// ToolMode is empty when the client did not choose.
type ToolMode string

// The modes of a ToolChoice.
const (
	ToolAuto     ToolMode = "auto"
	ToolNone     ToolMode = "none"
	ToolRequired ToolMode = "required"
)

// Format asks for structured output. It is zero for free text.
type Format struct {
	JSON bool
	// Schema is nil when any JSON object will do.
	Schema      json.RawMessage
	Name        string
	Description string
	Strict      *bool
}
