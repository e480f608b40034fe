package gateway

import (
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// deferredPlaceholder is how Claude Code turns deferred loading on. It cannot be called.
const deferredPlaceholder = "DeferredToolPlaceholder"

// adaptDeferredTools leaves deferred tools as they are for Claude, whose prompt cache and
// thinking signatures then survive a tool search. Any other model is offered them as ordinary tools.
func (a *adapter) adaptDeferredTools() {
	if a.request.Protocol != providers.AnthropicMessages {
		return
	}
	a.defersTools = a.native && strings.Contains(strings.ToLower(a.route.Model.ID), "claude")
	if a.defersTools {
		return
	}
	tools := copyOnWrite[providers.Tool]{original: a.request.Tools}
	for i, tool := range a.request.Tools {
		fields, deferred := withoutDeferral(tool.Extra)
		if deferred {
			a.dropped.Add("field", "defer_loading")
			tool.Extra = fields
		}
		if deferred && tool.Name == deferredPlaceholder {
			tools.remove(i)
			continue
		}
		tools.put(i, tool, deferred)
	}
	a.request.Tools = tools.items()
}

func withoutDeferral(fields []byte) (rest []byte, found bool) {
	if fields == nil {
		return nil, false
	}
	members := jsonx.Members(fields)
	kept := slices.DeleteFunc(members, func(member jsonx.Member) bool { return member.Name == "defer_loading" })
	if len(kept) > 0 {
		rest = jsonx.Object(kept)
	}
	return rest, len(kept) < len(members)
}

func isToolReference(part providers.Part) bool {
	return part.Kind == providers.OpaquePart && part.Name == "tool_reference"
}

// adaptToolReferences gives the references in a result the names that their tools have upstream.
// They become text if the model does not take them, or if one names a tool that is no longer offered, which Claude refuses.
func (a *adapter) adaptToolReferences(result *providers.Part) (changed bool) {
	if a.request.Protocol != providers.AnthropicMessages || !slices.ContainsFunc(result.Content, isToolReference) {
		return false
	}
	result.Content = slices.Clone(result.Content)
	keep := a.defersTools
	for i := range result.Content {
		part := &result.Content[i]
		if !isToolReference(*part) {
			continue
		}
		name := a.renameReference(part)
		keep = keep && slices.ContainsFunc(a.request.Tools, func(tool providers.Tool) bool { return tool.Name == name })
	}
	if keep {
		return true
	}
	for i, part := range result.Content {
		if isToolReference(part) {
			result.Content[i] = providers.Part{Kind: providers.TextPart, Text: part.Text, Cache: part.Cache}
		}
	}
	a.dropped.Add("content", "tool_reference")
	return true
}

// renameReference returns the name that the reference has afterwards.
func (a *adapter) renameReference(part *providers.Part) string {
	var reference struct {
		Name   string      `json:"tool_name"`
		Others jsonx.Value `json:",embed"`
	}
	_ = jsonx.Unmarshal(part.Extra, &reference) // the decoder wrote it
	if a.renameTool(&reference.Name) {
		part.Extra = jsonx.Marshal(&reference)
		part.Text = wire.ToolFound(reference.Name)
	}
	return reference.Name
}
