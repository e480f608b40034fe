package upstream

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// ToolRole is the role of a ChatMessage that holds one result.
const ToolRole providers.Role = "tool"

// ChatMessage is one message in the shape of Chat Completions.
type ChatMessage struct {
	Role providers.Role
	// Parts are text, and in a user message also media and opaque parts.
	Parts []providers.Part
	// Reasoning and Calls belong to an assistant message.
	Reasoning string
	Calls     []providers.Part
	// CallID and CallName say which call a tool message answers.
	CallID, CallName string
	Extra            json.RawMessage
}

// Text joins the text parts.
func (m *ChatMessage) Text() string {
	if len(m.Parts) == 1 {
		return m.Parts[0].Text
	}
	separator := "\n\n"
	if m.Role == providers.Assistant {
		separator = "" // one stream of text, which calls or reasoning interrupted
	}
	var texts []string
	for _, part := range m.Parts {
		if part.Kind == providers.TextPart && part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, separator)
}

// ChatMessages reshapes a conversation as strict Chat Completions servers demand: one
// system message at the start, and each call answered by a text-only tool message
// directly after the message that made it. The media of results follow in a user
// message. A call that the client never answered gets a result that says so, and
// invented reports whether there was one.
func ChatMessages(messages []providers.Message) (out []ChatMessage, invented bool) {
	answers := pairResults(messages)
	out = make([]ChatMessage, 0, len(messages)+len(answers)/4)
	for i := range messages {
		chat := withoutResults(&messages[i])
		if len(chat.Parts)+len(chat.Calls) == 0 {
			continue
		}
		if len(out) == 1 && chat.Role == providers.System && out[0].Role == providers.System {
			out[0].Parts = append(out[0].Parts, chat.Parts...)
			continue
		}
		out = append(out, chat)

		var media []providers.Part
		for _, call := range chat.Calls {
			answer, answered := answers[callKey{i, call.CallID}]
			if !answered {
				answer.Content = []providers.Part{text("[no result: the call was interrupted]")}
				invented = true
			}
			result, attached := resultMessage(call, answer)
			out = append(out, result)
			media = append(media, attached...)
		}
		if len(media) > 0 {
			out = append(out, ChatMessage{Role: providers.User, Parts: media})
		}
	}
	return out, invented
}

type callKey struct {
	message int
	id      string
}

// pairResults gives each result to the latest call with its ID, since some
// clients use an ID again. Several results for one call are joined.
func pairResults(messages []providers.Message) map[callKey]providers.Part {
	madeIn, answers := map[string]int{}, map[callKey]providers.Part{}
	for i, message := range messages {
		for _, part := range message.Parts {
			switch part.Kind {
			case providers.CallPart:
				madeIn[part.CallID] = i
			case providers.ResultPart:
				key := callKey{madeIn[part.CallID], part.CallID}
				if earlier, again := answers[key]; again {
					part.Content = append(earlier.Content, part.Content...)
				} else {
					part.Content = slices.Clip(part.Content) // so that a later append copies
				}
				answers[key] = part
			}
		}
	}
	return answers
}

func withoutResults(message *providers.Message) ChatMessage {
	chat := ChatMessage{Role: message.Role, Extra: message.Extra}
	if len(message.Parts) == 1 && message.Parts[0].Kind == providers.TextPart {
		chat.Parts = slices.Clip(message.Parts) // so that an append copies
		return chat
	}
	var reasoning []string
	for _, part := range message.Parts {
		switch part.Kind {
		case providers.ResultPart:
			continue // ChatMessages puts it after its call
		case providers.CallPart:
			chat.Calls = append(chat.Calls, part)
		case providers.ReasoningPart:
			reasoning = append(reasoning, part.Text)
		default:
			chat.Parts = append(chat.Parts, part)
		}
	}
	chat.Reasoning = strings.Join(reasoning, "")
	return chat
}

func resultMessage(call, answer providers.Part) (chat ChatMessage, media []providers.Part) {
	chat = ChatMessage{Role: ToolRole, CallID: call.CallID, CallName: call.Name, Parts: answer.Content, Extra: answer.Extra}
	isMedia := func(part providers.Part) bool { return part.Kind != providers.TextPart }
	if slices.ContainsFunc(answer.Content, isMedia) {
		media = []providers.Part{text("Attached to the result of tool call " + call.CallID + ":")}
		chat.Parts = slices.Clone(answer.Content)
		for i, part := range chat.Parts {
			if isMedia(part) {
				media = append(media, part)
				chat.Parts[i] = text("[attachment: see the next user message]")
			}
		}
	}
	if last := len(chat.Parts) - 1; answer.Cache != nil && last >= 0 { // a tool message has no marker of its own
		chat.Parts = slices.Clone(chat.Parts)
		chat.Parts[last].Cache = answer.Cache
	}
	if answer.IsError { // the format has no flag for it
		chat.Parts = slices.Concat([]providers.Part{text("[the tool failed]")}, chat.Parts)
	}
	return chat, media
}

func text(s string) providers.Part { return providers.Part{Kind: providers.TextPart, Text: s} }
