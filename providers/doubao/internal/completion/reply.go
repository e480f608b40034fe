package completion

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

// The bounds of the block types in a shape.
const (
	maxBlockTypes = 12
	maxBlockType  = 99999
)

// reply is what the streams of one reply share. A stream holds mu while it takes an event.
type reply struct {
	Listener
	client *doubaoaccount.Client

	mu             sync.Mutex
	conversationID string
	// questionID names the user's message, to which the stored answer refers.
	questionID string
	messages   map[string]*message
	// echoes are the IDs of the user's own messages.
	echoes map[string]bool
	// newest is the last message that is not a sub-task's.
	newest *message
	// events wait for the next flush.
	events []providers.Event

	answered bool
	// midLine says that the answer so far does not end with a line break.
	midLine bool
	// misread says that an event held something which may have been the answer.
	misread    bool
	blockTypes []string

	relay
}

func newReply(client *doubaoaccount.Client, listener Listener, conversationID string) *reply {
	return &reply{
		Listener: listener, client: client, conversationID: conversationID,
		messages: map[string]*message{}, echoes: map[string]bool{},
	}
}

func (r *reply) emit(kind providers.EventKind, text string) {
	if text == "" {
		return
	}
	if kind == providers.Text {
		r.answered = true
		r.midLine = !strings.HasSuffix(text, "\n")
	}
	r.events = append(r.events, providers.Event{Kind: kind, Text: text})
}

// progress restarts the client's watchdog.
func (r *reply) progress() {
	r.events = append(r.events, providers.Event{Kind: providers.Progress})
}

func (r *reply) flush() {
	if len(r.events) > 0 {
		r.Output(r.events)
		r.events = nil
	}
}

// noteUnread is for an object that lacks the field which we read. Real objects have many
// fields that mean nothing to us, so only one that could hold text counts as misread.
func (r *reply) noteUnread(where string, object []byte, known ...string) {
	object = unwrap(object)
	if !jsonx.IsObject(object) {
		if hasContent(object) {
			r.misread = true
			r.Shape.Field(where, "value", object)
		}
		return
	}
	for _, member := range jsonx.Members(object) {
		if member.Value.Kind() != 'n' && !slices.Contains(known, member.Name) {
			r.Shape.Field(where, member.Name, member.Value)
			if hasContent(member.Value) {
				r.misread = true
			}
		}
	}
}

// hasContent is false for a number, a boolean, null and whatever is empty.
func hasContent(value jsonx.Value) bool {
	switch value.Kind() {
	case '0', 't', 'f', 'n':
		if value.IsValid() { // plain text can start with the same characters
			return false
		}
	}
	return strings.Trim(string(value), "{}[]\" \t\r\n") != ""
}

func (r *reply) noteBlockType(kind int) {
	if kind <= 0 || kind > maxBlockType || len(r.blockTypes) == maxBlockTypes {
		return
	}
	if name := strconv.Itoa(kind); !slices.Contains(r.blockTypes, name) {
		r.blockTypes = append(r.blockTypes, name)
		r.Shape.Set("block_types", strings.Join(r.blockTypes, ","))
	}
}
