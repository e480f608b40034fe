package upstream

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// ToolRole is the role of a Turn that holds one result.
const ToolRole providers.Role = "tool"

// Turn is one message in the shape of Chat Completions.
type Turn struct {
	Role providers.Role
	// Parts are text, and in a user turn also media and opaque parts.
	Parts []providers.Part
	// Reasoning and Calls belong to an assistant turn.
	Reasoning string
	Calls     []providers.Part
	// CallID and CallName say which call a tool turn answers.
	CallID, CallName string
	Extra            json.RawMessage
}

// Text joins the text parts.
func (t *Turn) Text() string {
	if len(t.Parts) == 1 {
		return t.Parts[0].Text
	}
	separator := "\n\n"
	if t.Role == providers.Assistant {
		separator = "" // one stream of text, which calls or reasoning interrupted
	}
	var texts []string
	for _, part := range t.Parts {
		if part.Kind == providers.TextPart && part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, separator)
}

// Turns reshapes a conversation as strict Chat Completions servers demand: one
// system turn at the start, and each call answered by a text-only tool turn
// directly after the turn that made it. The media of results follow in a user
// turn. A call that the client never answered gets a result that says so, and
// invented reports whether there was one.
func Turns(messages []providers.Message) (turns []Turn, invented bool) {
	answers := pairResults(messages)
	turns = make([]Turn, 0, len(messages)+len(answers)/4)
	for i := range messages {
		turn := withoutResults(&messages[i])
		if len(turn.Parts)+len(turn.Calls) == 0 {
			continue
		}
		if len(turns) == 1 && turn.Role == providers.System && turns[0].Role == providers.System {
			turns[0].Parts = append(turns[0].Parts, turn.Parts...)
			continue
		}
		turns = append(turns, turn)

		var media []providers.Part
		for _, call := range turn.Calls {
			answer, answered := answers[callKey{i, call.CallID}]
			if !answered {
				answer.Content, invented = []providers.Part{text("[no result: the call was interrupted]")}, true
			}
			result, attached := resultTurn(call, answer)
			turns, media = append(turns, result), append(media, attached...)
		}
		if len(media) > 0 {
			turns = append(turns, Turn{Role: providers.User, Parts: media})
		}
	}
	return turns, invented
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

func withoutResults(message *providers.Message) Turn {
	turn := Turn{Role: message.Role, Extra: message.Extra}
	if len(message.Parts) == 1 && message.Parts[0].Kind == providers.TextPart {
		turn.Parts = slices.Clip(message.Parts) // so that an append copies
		return turn
	}
	var reasoning []string
	for _, part := range message.Parts {
		switch part.Kind {
		case providers.ResultPart:
		case providers.CallPart:
			turn.Calls = append(turn.Calls, part)
		case providers.ReasoningPart:
			reasoning = append(reasoning, part.Text)
		default:
			turn.Parts = append(turn.Parts, part)
		}
	}
	turn.Reasoning = strings.Join(reasoning, "")
	return turn
}

func resultTurn(call, answer providers.Part) (turn Turn, media []providers.Part) {
	turn = Turn{Role: ToolRole, CallID: call.CallID, CallName: call.Name, Parts: answer.Content, Extra: answer.Extra}
	isMedia := func(part providers.Part) bool { return part.Kind != providers.TextPart }
	if slices.ContainsFunc(answer.Content, isMedia) {
		media = []providers.Part{text("Attached to the result of tool call " + call.CallID + ":")}
		turn.Parts = slices.Clone(answer.Content)
		for i, part := range turn.Parts {
			if isMedia(part) {
				media, turn.Parts[i] = append(media, part), text("[attachment: see the next user message]")
			}
		}
	}
	if answer.IsError { // the format has no flag for it
		turn.Parts = slices.Concat([]providers.Part{text("[the tool failed]")}, turn.Parts)
	}
	return turn, media
}

func text(s string) providers.Part { return providers.Part{Kind: providers.TextPart, Text: s} }
