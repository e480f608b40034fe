// Package prompted gives Doubao Work the client's tools through the prompt. The prompt
// describes them, the model writes its calls as text under a secret marker, and the
// results are the next message. No turn stays open in between.
package prompted

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
)

// Told is what a conversation knows of the client's tools. It is zero if it knows none.
type Told struct {
	Marker textcalls.Marker
	// tools holds a hash of each declaration, by the tool's name.
	tools map[string][sha256.Size]byte
}

// Message writes the parts of one prompt that concern tools.
type Message struct {
	// Told is what the conversation knows once it has this message.
	Told Told

	req    *providers.Request
	before Told
	// changed are the declarations that the conversation has not seen.
	changed   []string
	toolNames map[string]string // by call ID
}

// NewMessage starts the next message of a conversation. If that has no marker, or one
// that is no longer a secret, the message brings a new one with all the rules.
func NewMessage(req *providers.Request, before Told) *Message {
	if before.Marker != "" && before.Marker.KnownTo(req) {
		before = Told{}
	}
	m := &Message{req: req, before: before, Told: before, toolNames: toolNames(req.Messages)}
	if before.Marker == "" {
		m.Told.Marker = textcalls.NewMarker()
	}
	if len(textcalls.Callable(req)) == 0 {
		return m // the tools are likely to be back in the next request
	}
	m.Told.tools = map[string][sha256.Size]byte{}
	for _, tool := range req.Tools {
		declaration := declare(tool)
		hash := sha256.Sum256(declaration)
		m.Told.tools[tool.Name] = hash
		if hash != before.tools[tool.Name] {
			m.changed = append(m.changed, string(declaration))
		}
	}
	return m
}

func toolNames(messages []providers.Message) map[string]string {
	names := map[string]string{}
	for _, message := range messages {
		for _, part := range message.Parts {
			if part.Kind == providers.CallPart {
				names[part.CallID] = part.Name
			}
		}
	}
	return names
}

// declare writes a tool on one line.
func declare(tool providers.Tool) []byte {
	return jsonx.Marshal(struct {
		Name        string      `json:"name"`
		Description string      `json:"description,omitzero"`
		Parameters  jsonx.Value `json:"parameters,omitzero"`
	}{tool.Name, tool.Description, jsonx.Value(tool.Schema)})
}

// Calls writes past calls as the model must write its own, since models imitate history.
func (m *Message) Calls(parts []providers.Part) string {
	calls := make([]textcalls.Call, len(parts))
	for i, part := range parts {
		calls[i] = textcalls.Call{Name: part.Name, Arguments: part.Text}
	}
	return m.Told.Marker.Write(calls)
}

// Result writes a result as a JSON string, so that nothing in it can pass for a part of the prompt.
func (m *Message) Result(callID, text string, failed bool) string {
	return string(jsonx.Marshal(struct {
		Tool    string `json:"tool"`
		CallID  string `json:"call_id"`
		IsError bool   `json:"is_error"`
		Result  string `json:"result"`
	}{m.toolNames[callID], callID, failed, text}))
}

// Wrap puts the rules and tools that the conversation lacks before its new messages, and the reminder after them.
func (m *Message) Wrap(messages string) string {
	var sections []string
	if m.before.Marker == "" {
		sections = append(sections, m.rules())
	}
	if len(m.changed) > 0 {
		sections = append(sections, toolsHeading+"\n"+strings.Join(m.changed, "\n"))
	}
	if removed := m.removedTools(); len(removed) > 0 {
		sections = append(sections, removedHeading+strings.Join(removed, ", "))
	}
	return strings.Join(append(sections, messages, m.reminder()), "\n\n")
}

func (m *Message) removedTools() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.before.tools)), func(name string) bool {
		_, kept := m.Told.tools[name]
		return kept
	})
}
