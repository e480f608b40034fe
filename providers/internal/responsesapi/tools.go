package responsesapi

import (
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
)

// tool is the shape of a declaration and of a choice.
type tool struct {
	Type        string      `json:"type"`
	Name        string      `json:"name,omitzero"`
	Description string      `json:"description,omitzero"`
	Parameters  jsonx.Value `json:"parameters,omitzero"`
	Strict      *bool       `json:"strict,omitzero"`
	Deferred    *bool       `json:"defer_loading,omitzero"`
	Others      jsonx.Value `json:",embed"`
}

// customInput is the arguments of a custom tool's call, as the gateway holds them.
type customInput struct {
	Input *string `json:"input"`
}

func (t *translation) addTools(out *request) {
	if len(t.Tools) == 0 {
		return
	}
	t.custom = map[string]bool{}
	searches := slices.ContainsFunc(t.Tools, func(offered providers.Tool) bool { return offered.Hosted == "tool_search" })
	for i := range t.Tools {
		offered := &t.Tools[i]
		declared := t.declare(offered)
		if declared.Deferred != nil && !searches {
			declared.Deferred = nil // the upstream could never load the tool
			t.Drop("field:defer_loading")
		}
		out.Tools = append(out.Tools, declared)
		if offered.Name == t.ToolChoice.Name {
			out.ToolChoice = jsonx.Marshal(tool{Type: declared.Type, Name: declared.Name})
		}
	}
	out.ParallelCalls = t.ParallelCalls
	if out.ToolChoice == nil && t.ToolChoice.Mode != "" {
		out.ToolChoice = jsonx.Marshal(t.ToolChoice.Mode)
	}
}

func (t *translation) declare(offered *providers.Tool) tool {
	t.dropMarker(offered.Cache)
	var out tool
	_ = jsonx.Unmarshal(offered.Extra, &out) // most tools have no further fields
	out.Type = adjust.ToolType(offered)
	if offered.Hosted != "" {
		return out
	}
	out.Name = offered.Name
	if out.Type == "custom" {
		t.custom[offered.Name] = true
		return out
	}
	out.Description = offered.Description
	out.Parameters = jsonx.Value(offered.Schema)
	if offered.Schema == nil {
		out.Parameters = jsonx.Value(`{"type":"object","properties":{}}`)
	}
	out.Strict = offered.Strict
	if out.Strict == nil && !isNative(&t.Request) && t.Allow("strict") {
		out.Strict = new(false) // only this protocol is strict by default, which makes every parameter required
	}
	return out
}
