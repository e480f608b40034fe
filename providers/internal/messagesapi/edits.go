package messagesapi

import (
	"bytes"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const clearThinking = "clear_thinking"

// removeThinkingEdit takes clear_thinking out of context_management when thinking is off, since the API refuses that pair.
func (t *translation) removeThinkingEdit(out *request) {
	if !bytes.Contains(out.Extra, []byte(clearThinking)) {
		return
	}
	if typ := typeOf(out.Thinking); typ == Adaptive || typ == Budgeted {
		return
	}
	var extra struct {
		Context struct {
			Edits  []jsonx.Value `json:"edits,omitzero"`
			Others jsonx.Value   `json:",embed"`
		} `json:"context_management,omitzero"`
		Others jsonx.Value `json:",embed"`
	}
	if jsonx.Unmarshal(out.Extra, &extra) != nil {
		return // the upstream judges an odd one
	}
	edits := extra.Context.Edits
	kept := slices.DeleteFunc(edits, func(edit jsonx.Value) bool { return strings.HasPrefix(typeOf(edit), clearThinking) })
	if len(kept) == len(edits) {
		return
	}
	extra.Context.Edits = nil
	if len(kept) > 0 {
		extra.Context.Edits = kept
	}
	out.Extra = jsonx.Marshal(&extra)
	t.drop(clearThinking)
}

func typeOf(object jsonx.Value) string {
	var typed struct {
		Type string `json:"type"`
	}
	_ = jsonx.Unmarshal(object, &typed) // anything else has no type
	return typed.Type
}
