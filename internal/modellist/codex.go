package modellist

import (
	"cmp"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

type codexModel struct {
	Slug        string `json:"slug"`
	DisplayName string `json:"display_name"`
	Common      common `json:",embed"`

	DefaultLevel string       `json:"default_reasoning_level"`
	Levels       []codexLevel `json:"supported_reasoning_levels"`
	MaxOutput    int          `json:"max_output_tokens,omitzero"`
	Window       int          `json:"context_window,omitzero"`
	MaxWindow    int          `json:"max_context_window,omitzero"`
	UsableWindow int          `json:"effective_context_window_percent,omitzero"`

	Priority       int  `json:"priority"`
	OriginalImages bool `json:"supports_image_detail_original"`

	Constants jsonx.Value `json:",embed"`
}

type codexLevel struct {
	Effort      string `json:"effort"`
	Description string `json:"description"`
}

// codexConstants are fields that Codex demands, and that are the same for every model.
const codexConstants = `{
	"shell_type": "shell_command", "visibility": "list", "supported_in_api": true,
	"base_instructions": "You are a coding agent who works in the user's repository with the tools on offer.",
	"supports_reasoning_summaries": true, "support_verbosity": false, "apply_patch_tool_type": "freeform",
	"truncation_policy": {"mode": "bytes", "limit": 10000}, "supports_parallel_tool_calls": false, "experimental_supported_tools": []
}`

// Codex returns the list as Codex's model catalog.
func (l List) Codex() any {
	var list struct {
		Models []jsonx.Value `json:"models"`
	}
	for i, route := range l.Routes {
		model := codexModel{
			Slug: route.ID, DisplayName: fullName(route), Common: l.common(route),
			DefaultLevel: cmp.Or(route.Model.DefaultReasoningLevel, "medium"), MaxOutput: route.Model.MaxOutputTokens,
			Priority: i - 1000, OriginalImages: route.Model.Images, Constants: jsonx.Value(codexConstants),
		}
		for _, level := range reasoningLevels(route) {
			model.Levels = append(model.Levels, codexLevel{level, level + " reasoning effort"})
		}
		if size := window(route); size > 0 {
			model.Window, model.MaxWindow, model.UsableWindow = size, size, 95
		}
		list.Models = append(list.Models, withMetadata(model, route))
	}
	return list
}
