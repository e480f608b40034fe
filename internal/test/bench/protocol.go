package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
)

// A protocol writes a conversation as a request, and reads the reply.
type protocol struct {
	name, path string
	encode     func(conversation, settings) []byte
	event      func(data []byte) (event, error)
	whole      func(body []byte) (answer, error) // of a request that is not streamed
}

func (p protocol) String() string { return p.name }

func protocols() []protocol { return []protocol{chat(), responses(), messages()} }

// settings are the parts of a request beside the conversation.
type settings struct {
	model    string
	stream   bool
	store    bool   // Responses only
	previous string // Responses only
	// cacheMarkers is for Messages only: the instructions and the last block get one, as from Claude Code.
	cacheMarkers bool
}

// An event is what one SSE event means to the verifier.
type event struct {
	text     string
	call     call // a name begins a call, and args add to the last one
	stop     stop
	terminal bool    // must be the last event
	whole    *answer // repeats the whole reply
}

// A stop is why a reply ended. Any reason but these two is left empty.
type stop string

const (
	stopEnd  stop = "end"
	stopCall stop = "call"
)

func stopFor(reason string) stop {
	switch reason {
	case "stop", "end_turn":
		return stopEnd
	case "tool_calls", "tool_use":
		return stopCall
	}
	return ""
}

// A refusal is an explicit error: one that a client of the protocol recognises.
type refusal struct {
	status     int // 0 for an error event
	retryAfter string
	Code       json.RawMessage
	Type       string
	Message    string
}

func (r *refusal) Error() string { return r.label() + ": " + r.Message }

func (r *refusal) label() string {
	code := string(bytes.Trim(r.Code, `"`))
	if code == "" || code == "null" {
		code = r.Type
	}
	if r.status == 0 {
		return "error event " + code
	}
	return fmt.Sprintf("%d %s", r.status, code)
}

func decode(data []byte, v any) error {
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%w in %.200q", err, data)
	}
	return nil
}

// A payload is an encoded request, split where the marker goes.
type payload struct {
	before, after []byte
	sum           string
}

func newPayload(c conversation, p protocol, s settings) payload {
	body := bytes.Replace(p.encode(c, s), []byte(deepSlot), deepValue(), 1)
	before, after, _ := bytes.Cut(body, []byte(markerSlot))
	return payload{before, after, c.digest()}
}

func (p payload) with(s script) *net.Buffers {
	s.sum = p.sum
	return &net.Buffers{p.before, []byte(s.marker()), p.after}
}
