package gateway

import (
	"slices"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/providers"
)

// useNativeForms adds what only an upstream of the client's protocol can take.
func (a *adapter) useNativeForms(native *wire.Native) {
	if native.Extra != nil {
		a.request.Extra = native.Extra
	}
	a.dropped = slices.DeleteFunc(a.dropped, func(name string) bool { return slices.Contains(native.Restores, name) })
	tools := copyOnWrite[providers.Tool]{original: a.request.Tools}
	for i, tool := range a.request.Tools {
		fields := native.ToolFields[tool.Name]
		hasFields := fields != nil && tool.Hosted == ""
		if hasFields {
			tool.Extra = fields
		}
		tools.put(i, tool, hasFields)
	}
	a.request.Tools = tools.items()
}

// dropResponsesItems is for an upstream of another protocol. It takes out the items
// that the gateway does not know, and a message's phase and annotations.
func (a *adapter) dropResponsesItems() {
	messages := copyOnWrite[providers.Message]{original: a.request.Messages}
	for i, message := range a.request.Messages {
		if message.Role != providers.Assistant {
			messages.put(i, message, false)
			continue
		}
		parts := copyOnWrite[providers.Part]{original: message.Parts}
		for j, part := range message.Parts {
			if part.Kind == providers.OpaquePart {
				a.dropped.Add("item", part.Name)
				parts.remove(j)
				continue
			}
			hadFields := part.Extra != nil
			part.Extra = nil
			parts.put(j, part, hadFields)
		}
		message.Parts = parts.items()
		if parts.changed() && len(message.Parts) == 0 {
			messages.remove(i)
			continue
		}
		messages.put(i, message, parts.changed())
	}
	a.request.Messages = messages.items()
}
