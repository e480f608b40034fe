package chatapi

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const (
	// standInSignature is what Google documents for a call that Gemini did not make.
	standInSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
	// standInReasoning is not empty, since Kimi takes that for missing.
	standInReasoning = "[no reasoning]"
	noMessage        = "[no message]"
)

// arrange leaves out empty assistant messages, which many servers refuse, and puts the
// roles in the order that the model demands. It changes chat in place.
func (t *translation) arrange(chat []upstream.ChatMessage) []upstream.ChatMessage {
	kept := chat[:0]
	for i := range chat {
		beginsAnswer := i == len(chat)-1 && chat[i].Extra != nil // such as DeepSeek's "prefix"
		if !isEmptyAnswer(&chat[i]) || beginsAnswer {
			kept = append(kept, chat[i])
		} else if chat[i].Reasoning != "" {
			t.drop("reasoning")
		}
	}
	if !t.MergeTurns && !t.AnswerResults {
		return kept
	}
	return t.alternate(kept)
}

func isEmptyAnswer(m *upstream.ChatMessage) bool {
	if m.Role != providers.Assistant || len(m.Calls) > 0 {
		return false
	}
	for i := range m.Parts {
		if m.Parts[i].Kind != providers.TextPart || strings.TrimSpace(m.Parts[i].Text) != "" {
			return false
		}
	}
	return true
}

func (t *translation) alternate(chat []upstream.ChatMessage) (arranged []upstream.ChatMessage) {
	begun := false
	for _, m := range chat {
		var previous providers.Role
		if len(arranged) > 0 {
			previous = arranged[len(arranged)-1].Role
		}
		switch {
		case t.AnswerResults && previous == upstream.ToolRole && m.Role == providers.User:
			arranged = append(arranged, placeholder(providers.Assistant))
			t.drop("user_after_tool")
		case t.MergeTurns && !begun && m.Role == providers.Assistant:
			arranged = append(arranged, placeholder(providers.User))
			t.drop("alternating_roles")
		case t.MergeTurns && previous == m.Role && m.Role != upstream.ToolRole:
			merge(&arranged[len(arranged)-1], &m)
			t.drop("alternating_roles")
			continue
		}
		begun = begun || m.Role != providers.System
		arranged = append(arranged, m)
	}
	return arranged
}

func placeholder(role providers.Role) upstream.ChatMessage {
	return upstream.ChatMessage{Role: role, Parts: []providers.Part{{Kind: providers.TextPart, Text: noMessage}}}
}

// merge adds next to into, which has no calls, since results would stand between the two.
func merge(into, next *upstream.ChatMessage) {
	into.Parts = slices.Clip(into.Parts) // they may be the client's
	if into.Role == providers.Assistant && len(next.Parts) > 0 {
		into.Parts = append(into.Parts, providers.Part{Kind: providers.TextPart, Text: "\n\n"})
	}
	into.Parts = append(into.Parts, next.Parts...)
	into.Reasoning += next.Reasoning
	into.Calls = next.Calls
	if next.Extra != nil {
		into.Extra = next.Extra
	}
}

// addStandIns gives a message with calls what the model demands of one, if it lacks that.
func (t *translation) addStandIns(m *message) {
	if len(m.Calls) == 0 {
		return
	}
	if t.StandInReasoning && m.Reasoning == "" {
		m.Reasoning = cmp.Or(m.Thought, standInReasoning)
		t.drop("missing_reasoning")
	}
	first := &m.Calls[0] // Gemini signs only the first of parallel calls
	if t.StandInSignature && first.Signature == nil && !bytes.Contains(first.Extra, []byte(`"extra_content":`)) {
		first.Signature = jsonx.Value(standInSignature)
		t.drop("missing_thought_signature")
	}
}
