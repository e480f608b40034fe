package modellist

import (
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// CodexMinWindow holds Codex's first request and a reply.
const CodexMinWindow = 16_000

// codexInstructions take the place of Codex's own prompt, which it drops for any model in a catalog.
// They are short, since every entry repeats them.
const codexInstructions = `You are a coding agent in Codex, working in the user's repository from a terminal.

Carry a task through: read the code, make the change, and run the tests or the build that cover it. Ask only if you cannot go on without the answer. Look things up instead of guessing; rg is the fastest way to search.

Follow each AGENTS.md from the repository's root down to the file that you touch. The nearest wins, and the user's words win over all.

Edit files with the apply_patch tool. A patch looks like this, with a few unchanged lines around each change:
*** Begin Patch
*** Update File: src/app.py
@@ def main():
-    run(1)
+    run(2)
*** End Patch

Fix causes, keep changes small and in the style of the code around them, and leave unrelated code alone. The worktree may hold the user's own changes: never revert them. Do not commit, push or run a destructive command unless asked.

Before a group of tool calls, say in a sentence what you are about to do. End with a short, plain account of what changed, what you checked and what is left, and name files as path:line.`

// codexEntry has only what Codex reads. A provider's own fields could clash with those of Codex.
type codexEntry struct {
	Slug         string       `json:"slug"`
	DisplayName  string       `json:"display_name"`
	Description  string       `json:"description"`
	Visibility   string       `json:"visibility"`
	Priority     int          `json:"priority"`
	DefaultLevel string       `json:"default_reasoning_level,omitzero"`
	Levels       []codexLevel `json:"supported_reasoning_levels"`
	Window       int          `json:"context_window"`
	MaxWindow    int          `json:"max_context_window"`
	Inputs       []string     `json:"input_modalities"`
	Instructions string       `json:"base_instructions"`
	Constants    jsonx.Value  `json:",embed"`
}

const codexEntryConstants = `{
	"shell_type": "unified_exec", "supported_in_api": true, "support_verbosity": false, "apply_patch_tool_type": "freeform",
	"truncation_policy": {"mode": "tokens", "limit": 10000}, "experimental_supported_tools": []
}`

// CodexCatalog returns the list for Codex's own picker. Codex, the method, is the form that other programs read too.
func (l List) CodexCatalog() any {
	var models []providers.Model
	for _, route := range l.Routes {
		models = append(models, Public(route))
	}
	return CodexCatalog(models)
}

// CodexCatalog takes models under their public IDs.
func CodexCatalog(models []providers.Model) any {
	var list struct {
		Models []codexEntry `json:"models"`
	}
	for i, model := range models {
		route := catalog.Route{Model: model}
		entry := codexEntry{
			Slug: model.ID, DisplayName: model.ID, Description: Summary(model), Visibility: "list", Priority: i,
			DefaultLevel: model.DefaultReasoningLevel, Window: WindowOrAssumed(model), MaxWindow: WindowOrAssumed(model),
			Inputs: route.Inputs(), Instructions: codexInstructions, Constants: jsonx.Value(codexEntryConstants),
		}
		if entry.Window < CodexMinWindow {
			entry.Visibility = "hide"
		}
		// A model that may reason gets levels too: without any, a choice in the picker saves the effort "none".
		if thinks(route) {
			for _, level := range reasoningLevels(route) {
				entry.Levels = append(entry.Levels, codexLevel{Effort: level})
			}
		}
		list.Models = append(list.Models, entry)
	}
	return list
}
