// Package wire is what the three client protocols share: a decoded request, a
// reply in blocks, and the pieces of JSON that are the same in each.
package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// MaxNesting is how deep the JSON of a request may nest.
	MaxNesting = 256
	// MaxObjects is how many objects it may hold. Two bytes of body can decode to
	// several hundred, so the limit on its size does not bound the memory.
	MaxObjects = 100_000
	// MaxValues is how many values of any kind it may hold, for the same reason.
	MaxValues = 500_000
)

// Request is a client's request: the canonical one, and what only the gateway needs.
type Request struct {
	providers.Request
	ModelName     string
	Stream        bool
	MetadataBytes int

	// PreviousID is previous_response_id. Store says that the reply may be one.
	PreviousID string
	Store      bool
	// References are the IDs of the stored items that Messages holds.
	References []string
	// ItemID gives the ID by which a later request refers to a block of the reply. It is set if Store is.
	ItemID func(*Block) string
	// Summary is set if the request asks for a compaction. It returns the message that
	// stands for the conversation from now on, or an error if the finished reply cannot.
	Summary func(*Reply) (providers.Message, error)
	// ThinkingOff says that the client turned thinking off, whatever Effort it asks for the answer.
	ThinkingOff bool
	// FallbackSession is the Session when neither the body nor a header names one.
	FallbackSession string
	// Preamble counts the leading Messages that hold for this request only.
	Preamble int

	// Orphans are the results whose call is not in Messages.
	Orphans []Orphan
	Dropped Dropped
	Native  Native

	// NewEncoder starts the reply in the client's protocol.
	NewEncoder func(*Reply, *sse.Buffer) Encoder

	calls map[string]int // the message that last made each call
}

// Orphan is a result, and the field of the request that holds its call ID.
type Orphan struct{ CallID, Field string }

// Unmarshal decodes a request body.
func Unmarshal(body []byte, into any) error {
	switch depth, objects := jsonx.Measure(body); {
	case depth > MaxNesting:
		return Refuse("nesting_too_deep", "", fmt.Sprintf("the JSON nests more than %d levels deep", MaxNesting))
	case objects > MaxObjects || hasTooManyValues(body):
		refusal := Refuse("too_many_input_items", "", fmt.Sprintf("the JSON holds more than %d objects or %d values", MaxObjects, MaxValues))
		refusal.Hint = "send a shorter conversation"
		return refusal
	}
	if err := jsonx.UnmarshalLarge(body, into); err != nil {
		explained := jsonx.Explain(err)
		if explained.Field == "" {
			return Refuse("invalid_json", "", explained.Problem)
		}
		return Invalid(explained.Field, explained.Problem)
	}
	return nil
}

// hasTooManyValues parses the body only if it has enough commas and brackets: each
// value but the outermost follows a comma, or is the first of its array or object.
func hasTooManyValues(body []byte) bool {
	count := func(mark string) int { return bytes.Count(body, []byte(mark)) }
	if len(body) < 2*MaxValues || count(",")+count("[")+count("{") < MaxValues {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for values := 0; values <= MaxValues; {
		token, err := dec.ReadToken()
		if err != nil {
			return false // the end, or an error that decoding will report
		}
		within, tokens := dec.StackIndex(dec.StackDepth())
		isName := within == '{' && tokens%2 == 1 // names and values alternate
		if !isName && token.Kind() != '{' && token.Kind() != '[' {
			values++
		}
	}
	return true
}

// Refuse is the error for a client's mistake. problem follows the field's name,
// and quotes nothing from the request, since it is logged.
func Refuse(code, field, problem string) *providers.Error {
	return &providers.Error{Kind: providers.KindBadRequest, Code: code, Param: field, Message: strings.TrimSpace(field + " " + problem)}
}

// Invalid refuses a field with the general code.
func Invalid(field, problem string) *providers.Error { return Refuse("invalid_input", field, problem) }

// Within prefixes the field of a refusal with its place in an array, such as
// messages[3]. The path is built as the error returns, so valid requests do not pay for it.
func Within(err error, array string, index int) error {
	refusal := *providers.AsError(err)
	prefix := fmt.Sprintf("%s[%d]", array, index)
	if refusal.Param == "" {
		refusal.Param = prefix
		refusal.Message = prefix + " " + refusal.Message
	} else {
		refusal.Param = prefix + "." + refusal.Param
		refusal.Message = prefix + "." + refusal.Message
	}
	return &refusal
}

// NoteCall notes a call of the message with this index in Messages. field holds its ID.
func (r *Request) NoteCall(message int, id, field string) error {
	if id == "" {
		return Invalid(field, "is required")
	}
	if earlier, again := r.calls[id]; again && earlier == message {
		return Invalid(field, "is the ID of another call in the same turn")
	}
	if r.calls == nil {
		r.calls = map[string]int{}
	}
	r.calls[id] = message
	return nil
}

// HasCall reports whether a call with this ID has been noted.
func (r *Request) HasCall(id string) bool {
	_, known := r.calls[id]
	return known
}

// NoteResult notes a result. The format and its indexes name the field that holds id.
func (r *Request) NoteResult(id, format string, indexes ...int) {
	if !r.HasCall(id) {
		args := make([]any, len(indexes))
		for i, index := range indexes {
			args[i] = index
		}
		r.Orphans = append(r.Orphans, Orphan{id, fmt.Sprintf(format, args...)})
	}
}

// Force makes the model call the tool of this name.
func (r *Request) Force(name string) error {
	if !slices.ContainsFunc(r.Tools, func(tool providers.Tool) bool { return tool.Name == name }) {
		return Invalid("tool_choice", "must name one of the request's tools")
	}
	r.ToolChoice = providers.ToolChoice{Mode: providers.ToolRequired, Name: name}
	return nil
}

// AllowOnly narrows the tools to those named.
func (r *Request) AllowOnly(mode string, names []string) (err error) {
	allowed := make(map[string]bool, len(names))
	for _, name := range names {
		allowed[name] = true
	}
	r.Tools = slices.DeleteFunc(r.Tools, func(tool providers.Tool) bool { return !allowed[tool.Name] })
	r.ToolChoice.Mode, err = ToolMode(cmp.Or(mode, "auto"))
	return err
}

// SetOutputLimit reads one of the fields that give the limit on output tokens. A later call wins.
func (r *Request) SetOutputLimit(field string, limit *float64) error {
	if limit == nil {
		return nil
	}
	if *limit < 1 || *limit != math.Trunc(*limit) {
		return Refuse("invalid_max_output_tokens", field, "must be a whole number above 0")
	}
	r.MaxOutputTokens = int(min(*limit, math.MaxInt32))
	r.OutputLimitField = field
	return nil
}

// SetEffort takes the first word that is given. One that is not a level is dropped.
func (r *Request) SetEffort(words ...string) {
	word := strings.ToLower(strings.TrimSpace(cmp.Or(words...)))
	if slices.Contains([]string{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}, word) {
		r.Effort = word
	} else {
		r.Dropped.Add("reasoning_effort", "")
	}
}

// SetMetadata reads the conversation's identity. Nothing else of it goes upstream,
// since clients put the machine's identity there.
func (r *Request) SetMetadata(metadata jsonx.Value) error {
	if jsonx.Present(metadata) == nil {
		return nil
	}
	var ids struct {
		Session      jsonx.Value `json:"session_id"`
		Conversation jsonx.Value `json:"conversation_id"`
	}
	if err := jsonx.Unmarshal(metadata, &ids); err != nil {
		return Invalid("metadata", "must be an object")
	}
	r.Session = strings.TrimSpace(jsonx.Text(ids.Session))
	r.ConversationID = strings.TrimSpace(jsonx.Text(ids.Conversation))
	r.MetadataBytes = len(metadata)
	return nil
}

// SetExtra keeps the request's unknown fields, except those that identify the
// client and those named in unserved, whose effect would not reach the client.
func (r *Request) SetExtra(unknown jsonx.Value, unserved ...string) {
	unserved = append(unserved, "user", "safety_identifier", "client_metadata", "safeguards")
	r.Extra = keep(unknown, func(member jsonx.Member) bool {
		if slices.Contains(unserved, member.Name) {
			r.Dropped.Add("field", member.Name)
			return false
		}
		return true
	})
}

// Extra returns the unknown fields that are not null, or nil.
func Extra(unknown jsonx.Value) []byte {
	return keep(unknown, func(jsonx.Member) bool { return true })
}

func keep(object jsonx.Value, wanted func(jsonx.Member) bool) []byte {
	if len(object) == 0 {
		return nil
	}
	members := slices.DeleteFunc(jsonx.Members(object), func(m jsonx.Member) bool { return jsonx.Present(m.Value) == nil || !wanted(m) })
	if len(members) == 0 {
		return nil
	}
	return jsonx.Object(members)
}
