package doubao

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// history is a conversation as Doubao can be told it: text only, with no reasoning.
type history struct {
	// instructions are the system messages at the start.
	instructions []entry
	entries      []entry
}

// entry is one message, or one tool result.
type entry struct {
	role  providers.Role
	text  string
	calls []providers.Part
	// resultOf and failed belong to a result, whose text is not trimmed.
	resultOf string
	failed   bool
}

func historyOf(messages []providers.Message) (h history) {
	for _, message := range messages {
		said := entry{role: message.Role}
		var texts []string
		for _, part := range message.Parts {
			switch part.Kind {
			case providers.TextPart:
				texts = append(texts, part.Text)
			case providers.CallPart:
				said.calls = append(said.calls, part)
			case providers.ResultPart:
				h.entries = append(h.entries, entry{role: upstream.ToolRole, text: joinText(part.Content), resultOf: part.CallID, failed: part.IsError})
			}
		}
		separator := "\n"
		if message.Role == providers.Assistant {
			separator = "" // one stream of text, which reasoning interrupted
		}
		said.text = strings.Join(texts, separator)
		h.add(said)
	}
	return h
}

func joinText(parts []providers.Part) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	return strings.Join(texts, "\n")
}

func (h *history) add(e entry) {
	e.text = strings.TrimSpace(e.text)
	if e.text == "" && len(e.calls) == 0 {
		return
	}
	if e.role == providers.System && len(h.entries) == 0 {
		h.instructions = append(h.instructions, e)
	} else {
		h.entries = append(h.entries, e)
	}
}

// tail returns what follows the assistant's last message.
func (h *history) tail() []entry {
	for i, e := range slices.Backward(h.entries) {
		if e.role == providers.Assistant {
			return h.entries[i+1:]
		}
	}
	return h.entries
}

// answers returns the results in the tail, the text beside them, and whether the user wrote any of that.
func (h *history) answers() (results []turn.Result, note string, userSpoke bool) {
	var notes []string
	for _, e := range h.tail() {
		if e.role == upstream.ToolRole {
			results = append(results, turn.Result{CallID: e.resultOf, Text: e.text, IsError: e.failed})
			continue
		}
		notes = append(notes, e.text)
		if e.role == providers.User {
			userSpoke = true
		}
	}
	return results, strings.Join(notes, "\n\n"), userSpoke
}

func (h *history) endsWithResults() bool {
	results, _, userSpoke := h.answers()
	return len(results) > 0 && !userSpoke
}

func (h *history) isOneUserMessage() bool {
	return len(h.entries) == 1 && h.entries[0].role == providers.User
}

func (h *history) callIDs() map[string]bool {
	ids := map[string]bool{}
	for _, e := range h.entries {
		for _, call := range e.calls {
			ids[call.CallID] = true
		}
	}
	return ids
}

// marks hashes each entry, so that no text is kept. A call and a result count by their
// IDs alone: clients reformat arguments, and clear old results to save room.
func marks(seed maphash.Seed, entries []entry) []uint64 {
	all := make([]uint64, len(entries))
	for i, e := range entries {
		var hash maphash.Hash
		hash.SetSeed(seed)
		hash.WriteString(string(e.role) + "\x00" + e.resultOf)
		if e.role != upstream.ToolRole {
			hash.WriteString(e.text)
		}
		for _, call := range e.calls {
			hash.WriteString("\x00" + call.CallID)
		}
		all[i] = hash.Sum64()
	}
	return all
}
