package responses

import (
	"math"
	"slices"
	"strconv"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Message is what a client sends on a WebSocket, as far as the transport must read it.
type Message struct {
	Type       string      `json:"type"`
	Generate   *bool       `json:"generate"`
	PreviousID string      `json:"previous_response_id"`
	Input      jsonx.Value `json:"input"`

	body []byte
	// compacts is set by Decode.
	compacts bool
}

// Conversation is what a socket keeps of a response that is not stored: every item up to its end.
// Items, and not decoded messages, because they can also declare tools. So a continuation
// is the very request that the client would make by sending its whole input again.
type Conversation struct {
	// ID is that of the last response.
	ID string
	// storedID is the stored response that the items follow, if there is one.
	storedID string
	// items is a JSON array.
	items []byte
}

// Size returns the bytes that c holds. c may be nil.
func (c *Conversation) Size() int {
	if c == nil {
		return 0
	}
	return len(c.items)
}

// ReadMessage checks the form and the type of a message. The result points into body.
func ReadMessage(body []byte) (*Message, error) {
	m := &Message{body: body}
	if err := wire.Unmarshal(body, m); err != nil {
		return nil, err
	}
	if m.Type != "response.create" {
		return nil, wire.Invalid("type", "must be response.create")
	}
	return m, nil
}

// IsWarmUp reports whether the client wants a response to continue from, and no generation.
func (m *Message) IsWarmUp() bool { return m.Generate != nil && !*m.Generate }

// Decode returns the request, which streams. earlier is nil unless the message continues it.
func (m *Message) Decode(earlier *Conversation, stored wire.Items) (*wire.Request, error) {
	// The transport's fields are named, so that they do not go upstream as unknown ones.
	var whole struct {
		Type          string      `json:"type"`
		Generate      *bool       `json:"generate"`
		StreamOptions jsonx.Value `json:"stream_options"`
		Request       request     `json:",embed"`
	}
	if err := wire.Unmarshal(m.body, &whole); err != nil {
		return nil, err
	}
	in := &whole.Request
	in.body = m.body
	in.Stream = true
	in.earlier = earlier
	in.warmUp = m.IsWarmUp()
	if in.warmUp {
		in.Echoed.Store = new(false)
	}
	if store := in.Echoed.Store; store != nil && !*store {
		// The conversation is kept as the client sees it, and some models need their signatures back.
		in.Include = append(in.Include, "reasoning.encrypted_content")
	}
	req, err := in.decode(stored)
	if err != nil {
		return nil, err
	}
	m.compacts = req.Summary != nil
	return req, nil
}

// readEarlier reads the items that come before a request's own. earlier may be nil.
func (d *decoder) readEarlier(earlier *Conversation) error {
	if earlier == nil {
		return nil
	}
	d.out.PreviousID = earlier.storedID
	var items []item
	if err := wire.Unmarshal(earlier.items, &items); err != nil {
		return err
	}
	d.source = source{document: earlier.items}
	for i := range items {
		if err := d.readItem(&items[i], i); err != nil {
			// They were valid once, so an item that one refers to has been evicted.
			return PreviousNotFound("refers to an item that is no longer stored")
		}
	}
	d.earlier = items
	d.compacting = false // a trigger among them was interrupted, or was part of a warm-up
	return nil
}

// Extend returns the conversation after the response to m, whose last event is given.
func (m *Message) Extend(earlier *Conversation, lastEvent []byte) (*Conversation, error) {
	var last struct {
		Response struct {
			ID     string      `json:"id"`
			Status string      `json:"status"`
			Output jsonx.Value `json:"output"`
		} `json:"response"`
	}
	if err := jsonx.Unmarshal(lastEvent, &last); err != nil {
		return nil, err
	}
	if earlier == nil {
		earlier = &Conversation{storedID: m.PreviousID}
	}
	if m.compacts && last.Response.Status == "completed" {
		kept, err := outlastingCompaction(joinArrays(earlier.items, m.inputItems()))
		return &Conversation{ID: last.Response.ID, items: joinArrays(kept, last.Response.Output)}, err
	}
	items := joinArrays(earlier.items, m.inputItems(), last.Response.Output)
	return &Conversation{ID: last.Response.ID, storedID: earlier.storedID, items: items}, nil
}

// inputItems returns the input as a compact array, or nil.
func (m *Message) inputItems() []byte {
	switch m.Input.Kind() {
	case '"':
		return slices.Concat([]byte(`[{"role":"user","content":`), m.Input, []byte("}]"))
	case '[':
		return jsonx.Marshal(m.Input)
	default:
		return nil
	}
}

// joinArrays joins compact JSON arrays, of which any may be nil.
func joinArrays(arrays ...[]byte) []byte {
	size := len("[]")
	for _, array := range arrays {
		size += len(array)
	}
	joined := append(make([]byte, 0, size), '[')
	for _, array := range arrays {
		if len(array) <= len("[]") {
			continue
		}
		if len(joined) > 1 {
			joined = append(joined, ',')
		}
		joined = append(joined, array[1:len(array)-1]...)
	}
	return append(joined, ']')
}

// Notice is a message of Codex about a response. It has no answer of its own.
type Notice struct {
	Type       string `json:"type"`
	ResponseID string `json:"response_id"`
}

// ReadNotice fails for any other message.
func ReadNotice(body []byte) (notice Notice, ok bool) {
	if err := jsonx.Unmarshal(body, &notice); err != nil {
		return Notice{}, false
	}
	return notice, notice.IsInterrupt() || notice.Type == "response.processed"
}

// IsInterrupt reports whether the client wants the response to end now.
func (n Notice) IsInterrupt() bool { return n.Type == "response.interrupt" }

// Interrupt ends a stream of this package as incomplete, with the items that are complete.
func Interrupt(stream wire.Encoder) { stream.(interface{ interrupt() }).interrupt() }

func (e *encoder) interrupt() {
	e.reply.Blocks = slices.DeleteFunc(e.reply.Blocks, func(block *wire.Block) bool { return !block.Closed })
	final := e.response()
	final.Status = "incomplete"
	final.Incomplete = &incomplete{"interrupted"}
	final.Usage = usageOf(e.reply.Usage)
	e.sendResponse("response.incomplete", final)
}

// PreviousNotFound is the error for a previous_response_id that a socket cannot continue from.
func PreviousNotFound(problem string) *providers.Error {
	refusal := wire.Refuse("previous_response_not_found", "previous_response_id", problem)
	refusal.Hint = "send the whole conversation as input"
	return refusal
}

// ErrorEvent is the message that a socket sends where HTTP would answer with an error status.
func ErrorEvent(failure *providers.Error, requestID string) []byte {
	type headers struct {
		RequestID  string `json:"x-request-id"`
		RetryAfter string `json:"retry-after,omitzero"`
	}
	event := struct {
		Type    string           `json:"type"`
		Status  int              `json:"status"`
		Error   wire.OpenAIError `json:"error"`
		Headers headers          `json:"headers"`
	}{Type: "error", Status: failure.HTTPStatus(), Error: wire.NewOpenAIEnvelope(failure).Error}
	event.Headers.RequestID = requestID
	if wait := failure.RetryAfter; wait > 0 {
		event.Headers.RetryAfter = strconv.Itoa(int(math.Ceil(wait.Seconds())))
	}
	return jsonx.Marshal(event)
}
