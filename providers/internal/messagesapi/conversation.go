package messagesapi

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

type message struct {
	Role    providers.Role `json:"role"`
	Content []*block       `json:"content"`
}

type block struct {
	Type      string  `json:"type"`
	Text      string  `json:"text,omitzero"`
	Thinking  *string `json:"thinking,omitzero"`
	Signature string  `json:"signature,omitzero"`
	Data      string  `json:"data,omitzero"`

	ID    string      `json:"id,omitzero"`
	Name  string      `json:"name,omitzero"`
	Input jsonx.Value `json:"input,omitzero"`

	CallID  string   `json:"tool_use_id,omitzero"`
	Content []*block `json:"content,omitempty"`
	IsError bool     `json:"is_error,omitzero"`

	Source source `json:"source,omitzero"`
	Title  string `json:"title,omitzero"`

	Cache jsonx.Value `json:"cache_control,omitzero"`
	Extra jsonx.Value `json:",embed"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type,omitzero"`
	Data      string `json:"data,omitzero"`
	URL       string `json:"url,omitzero"`
}

func textBlock(text string) *block { return &block{Type: "text", Text: text} }

// history arranges a conversation as the API demands: roles that alternate, no
// empty message, and the results of a message's calls at the start of the next.
type history struct {
	*translation
	messages []message
	// due are the results that open the next user message. Each is made with its call, and filled in later.
	due []*block
	// results has the latest for each of the client's call IDs, since some clients use an ID again.
	results    map[string]*block
	unanswered map[*block]bool
	usedIDs    map[string]bool
}

func (t *translation) conversation() (system []*block, messages []message) {
	h := history{translation: t, results: map[string]*block{}, unanswered: map[*block]bool{}, usedIDs: map[string]bool{}}
	for _, m := range t.Messages {
		blocks := h.blocks(m.Parts)
		switch {
		case m.Role == providers.Assistant:
			h.say(m.Role, blocks...)
		case m.Role == providers.System && h.messages == nil:
			system = append(system, blocks...)
		default:
			if m.Role == providers.System {
				t.drop("system_role") // few models take it here, and moving the text up would void the prompt cache
			}
			h.userSays(blocks...)
		}
	}
	h.userSays()
	for result := range h.unanswered {
		result.Content, result.IsError = []*block{textBlock("[no result: the call was interrupted]")}, true
		t.drop("missing_tool_result")
	}
	h.fixEnd()
	return system, h.messages
}

func (h *history) say(role providers.Role, blocks ...*block) {
	if len(blocks) == 0 {
		return
	}
	last := len(h.messages) - 1
	switch {
	case last >= 0 && h.messages[last].Role == role:
		h.messages[last].Content = append(h.messages[last].Content, blocks...)
	default:
		if last < 0 && role == providers.Assistant {
			h.addUserPlaceholder()
		}
		h.messages = append(h.messages, message{Role: role, Content: blocks})
	}
}

func (h *history) userSays(blocks ...*block) {
	h.say(providers.User, append(h.due, blocks...)...)
	h.due = nil
}

// addUserPlaceholder adds a user message where the API requires one and the client sent none.
func (h *history) addUserPlaceholder() {
	h.say(providers.User, textBlock("[no message]"))
	h.drop("missing_user_message")
}

// fixEnd lets the conversation end with an assistant message only if the client sent
// one last, as the start of the answer. Such a start may not end in white space.
func (h *history) fixEnd() {
	last := len(h.messages) - 1
	if last >= 0 && h.messages[last].Role == providers.User {
		return
	}
	if last < 0 || h.Messages[len(h.Messages)-1].Role != providers.Assistant {
		h.addUserPlaceholder()
		return
	}
	content := h.messages[last].Content
	end := content[len(content)-1]
	end.Text = strings.TrimRightFunc(end.Text, unicode.IsSpace)
}

func (h *history) blocks(parts []providers.Part) []*block {
	var blocks []*block
	for i := range parts {
		if b := h.block(&parts[i]); b != nil {
			b.Cache, b.Extra = jsonx.Value(parts[i].Cache), jsonx.Value(parts[i].Extra)
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// block returns nil for a part that has no place where it stands.
func (h *history) block(part *providers.Part) *block {
	switch part.Kind {
	case providers.ReasoningPart:
		return h.reasoning(part)
	case providers.CallPart:
		return h.call(part)
	case providers.ResultPart:
		h.answer(part)
		return nil
	case providers.ImagePart:
		if detail := part.Media.Detail; detail != "" && detail != "auto" {
			h.drop("image_detail")
		}
		return &block{Type: "image", Source: sourceOf(part.Media)}
	case providers.DocumentPart:
		return &block{Type: "document", Source: sourceOf(part.Media), Title: part.Media.Filename}
	case providers.OpaquePart:
		return &block{Type: part.Name}
	default:
		if !isBlank(part.Text) {
			return textBlock(part.Text)
		}
		if part.Cache != nil {
			h.drop("cache_control")
		}
		return nil
	}
}

func (h *history) reasoning(part *providers.Part) *block {
	if part.Signature == "" {
		h.drop("reasoning")
		return nil
	}
	if data, redacted := strings.CutPrefix(part.Signature, redactedMark); redacted {
		return &block{Type: "redacted_thinking", Data: data}
	}
	return &block{Type: "thinking", Thinking: &part.Text, Signature: part.Signature}
}

// call gives the call an ID that fits the API's pattern and is unique. It depends
// on earlier calls only, so it is the same in every turn.
func (h *history) call(part *providers.Part) *block {
	id := ids.Safe(part.CallID)
	for h.usedIDs[id] {
		id += "_" + strconv.Itoa(len(h.usedIDs))
	}
	result := &block{Type: "tool_result", CallID: id}
	h.usedIDs[id] = true
	h.results[part.CallID] = result
	h.unanswered[result] = true
	h.due = append(h.due, result)

	input := jsonx.Value(part.Text)
	if !jsonx.IsObject(input) { // one cut call would otherwise fail every later turn
		input = jsonx.Object([]jsonx.Member{{Name: "malformed_arguments", Value: jsonx.Marshal(part.Text)}})
		h.drop("malformed_arguments")
	}
	return &block{Type: "tool_use", ID: id, Name: part.Name, Input: input}
}

// answer joins the results of one call, since the API takes exactly one.
func (h *history) answer(part *providers.Part) {
	result := h.results[part.CallID]
	delete(h.unanswered, result)
	result.Content = append(result.Content, h.blocks(part.Content)...)
	result.Cache, result.Extra = jsonx.Value(part.Cache), jsonx.Value(part.Extra)
	result.IsError = result.IsError || part.IsError
	if result.IsError && len(result.Content) == 0 {
		result.Content = []*block{textBlock("[the tool failed]")} // an error may not be empty
	}
}

// sourceOf decodes a text file, since the API takes only images and PDF as base64.
func sourceOf(media *providers.Media) source {
	if media.URL != "" {
		return source{Type: "url", URL: media.URL}
	}
	if strings.HasPrefix(media.Type, "text/") {
		if text, err := base64.StdEncoding.DecodeString(media.Base64); err == nil {
			return source{Type: "text", MediaType: "text/plain", Data: string(text)}
		}
	}
	return source{Type: "base64", MediaType: media.Type, Data: media.Base64}
}
