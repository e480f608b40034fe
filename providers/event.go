package providers

// EventKind says which fields of an Event are in use.
type EventKind uint8

// The kinds of Event, with their fields.
const (
	// Progress shows that the upstream is working. Text may say, in our own words, what the
	// request is waiting for, as in "queued at position 3". A timeout before any content repeats it.
	Progress EventKind = iota + 1
	// Dropped names, in Text, something of the request that the upstream will not
	// see. It comes before any content. The name is a constant, such as "temperature",
	// and may be followed by a colon and a detail, as in "field:store".
	Dropped
	// Text is the next piece of the answer, in Text.
	Text
	// Reasoning is the next piece of the model's thinking, in Text.
	Reasoning
	// Signature, in Text, seals the reasoning so far and comes back with it.
	Signature
	// Call opens tool call number Index, counted from zero, with Name and
	// perhaps CallID. The gateway replaces an ID that is missing or used before.
	Call
	// Arguments is the next piece, in Text, of the JSON arguments of call Index.
	// Pieces of different calls may alternate. No piece at all means {}.
	Arguments
	// Finish ends the turn, with Reason and perhaps Usage. For StopSequence, Text
	// is the sequence. Extra may hold further fields of the reply's message.
	Finish
	// Opaque is a whole block or item that has no canonical form, such as the result of
	// a hosted tool. Name is its type, and Extra holds its other fields. It comes back as an OpaquePart.
	Opaque
	// Annotation ends the block of text so far. Extra may hold further fields of that
	// block, such as its citations. They come back in Part.Extra.
	Annotation
)

// Event is one step of a reply.
type Event struct {
	Kind EventKind
	// More promises that another event follows without waiting for the upstream,
	// so that the gateway can send both in one write. It is optional.
	More bool

	Text   string
	Index  int
	CallID string
	Name   string
	// Extra is empty, or a JSON object of fields that the gateway does not know, on a Call,
	// Finish, Opaque or Annotation. It is written in Model.Protocol, and reaches only a
	// client of that protocol. The same holds for an Opaque event as a whole.
	Extra string

	Reason FinishReason
	// Usage is nil when the upstream gave no counts. The gateway then estimates.
	Usage *Usage
}

// FinishReason says why a turn ended. The gateway turns Stop into ToolCalls when
// calls were made, and the reverse when none were.
type FinishReason string

// The reasons for a Finish.
const (
	Stop          FinishReason = "stop"
	StopSequence  FinishReason = "stop_sequence"
	ToolCalls     FinishReason = "tool_calls"
	Length        FinishReason = "length"
	ContentFilter FinishReason = "content_filter"
	// Paused asks the client to send the reply back, so that the model goes on. Text is
	// the word for it in Model.Protocol. A client of another protocol gets Length.
	Paused FinishReason = "paused"
)

// Usage counts the tokens of one turn. A nil count was not reported.
type Usage struct {
	// Input includes CacheRead and CacheWrite; Output includes Reasoning.
	Input      int
	Output     int
	CacheRead  *int
	CacheWrite *int
	Reasoning  *int
	// CostUSD is the upstream's own figure for this reply.
	CostUSD *float64
}
