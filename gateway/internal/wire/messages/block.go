package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// block is a content block of any type. It encodes back to what it was decoded
// from, so that a type without a canonical form can travel on.
type block struct {
	Type      string  `json:"type,omitzero"`
	Text      *string `json:"text,omitzero"`
	Thinking  string  `json:"thinking,omitzero"`
	Signature string  `json:"signature,omitzero"`

	ID    string      `json:"id,omitzero"`
	Name  string      `json:"name,omitzero"`
	Input jsonx.Value `json:"input,omitzero"`

	CallID   string              `json:"tool_use_id,omitzero"`
	Content  wire.Content[block] `json:"content,omitzero"`
	IsError  bool                `json:"is_error,omitzero"`
	ToolName string              `json:"tool_name,omitzero"`

	Source jsonx.Value `json:"source,omitzero"`
	Title  *string     `json:"title,omitzero"`

	Cache   jsonx.Value `json:"cache_control,omitzero"`
	Unknown jsonx.Value `json:",embed"`
}

type source struct {
	Type      string              `json:"type"`
	MediaType string              `json:"media_type"`
	Data      string              `json:"data"`
	URL       string              `json:"url"`
	Content   wire.Content[block] `json:"content"`
}

func (b *block) annotate(part providers.Part) providers.Part {
	part.Cache = jsonx.Present(b.Cache)
	part.Extra = wire.Extra(b.Unknown)
	return part
}

func (b *block) call(out *wire.Request, message int) (providers.Part, error) {
	switch {
	case b.Name == "":
		return providers.Part{}, wire.Invalid("name", "is required")
	case jsonx.Present(b.Input) != nil && b.Input.Kind() != '{':
		return providers.Part{}, wire.Invalid("input", "must be an object")
	}
	return b.annotate(wire.Call(b.ID, b.Name, string(jsonx.Present(b.Input)))), out.NoteCall(message, b.ID, "id")
}

func (b *block) result() (providers.Part, error) {
	content, err := b.Content.Parts("content", func(_ int, inner *block) (providers.Part, error) {
		if inner.Type == "thinking" || inner.Type == "redacted_thinking" {
			return providers.Part{}, wire.Invalid("type", "thinking does not belong in a tool result")
		}
		return inner.content()
	})
	return b.annotate(providers.Part{Kind: providers.ResultPart, CallID: b.CallID, IsError: b.IsError, Content: content}), err
}

// content converts any block but a call or a result in its proper place.
func (b *block) content() (providers.Part, error) {
	switch b.Type {
	case "":
		return providers.Part{}, wire.Invalid("type", "is required")
	case "tool_use", "tool_result":
		return providers.Part{}, wire.Invalid("type", "is out of place: tool_use belongs in an assistant message, and tool_result in a user message")
	case "text":
		if b.Text == nil {
			return providers.Part{}, wire.Invalid("text", "is required")
		}
		return b.annotate(wire.Text(*b.Text)), nil
	case "thinking":
		return providers.Part{Kind: providers.ReasoningPart, Text: b.Thinking, Signature: b.Signature}, nil
	case "redacted_thinking":
		return b.redacted(), nil
	case "tool_reference":
		return b.opaque(wire.ToolFound(b.ToolName)), nil
	case "compaction":
		return b.opaque(b.Content.Text), nil
	case "image":
		return b.media(providers.ImagePart)
	case "document":
		return b.media(providers.DocumentPart)
	case "search_result":
		return b.opaque(b.title(), jsonx.Text(b.Source), textOf(b.Content)), nil
	default:
		return b.opaque(), nil
	}
}

// redacted returns reasoning that is all signature, so that it goes only to the provider that issued it.
func (b *block) redacted() providers.Part {
	var fields struct {
		Data jsonx.Value `json:"data"`
	}
	_ = jsonx.Unmarshal(b.Unknown, &fields) // without data, there is nothing to keep
	return providers.Part{Kind: providers.ReasoningPart, Signature: jsonx.Text(fields.Data)}
}

func (b *block) media(kind providers.PartKind) (providers.Part, error) {
	var from source
	if err := jsonx.Unmarshal(b.Source, &from); err != nil {
		return providers.Part{}, wire.Invalid("source", "must be an object whose type, media_type, data and url are strings")
	}
	media := &providers.Media{Type: from.MediaType, Base64: from.Data}
	switch {
	case from.Type == "url":
		var err error
		if media, err = wire.Media("source.url", from.URL); err != nil {
			return providers.Part{}, err
		}
	case kind == providers.DocumentPart && (from.Type == "text" || from.Type == "content"):
		return b.opaque(b.title(), cmp.Or(from.Data, textOf(from.Content))), nil
	case from.Type == "file":
		return b.opaque(), nil
	case from.Type != "base64" || from.Data == "" || from.MediaType == "":
		return providers.Part{}, wire.Invalid("source", "must be of type url, or of type base64 with media_type and data")
	}
	media.Filename = b.title()
	return b.annotate(providers.Part{Kind: kind, Media: media}), nil
}

// opaque keeps the block whole, with the lines that replace it for an upstream of another protocol.
func (b *block) opaque(lines ...string) providers.Part {
	rest := *b
	rest.Type = ""
	rest.Cache = nil
	return providers.Part{
		Kind: providers.OpaquePart, Name: b.Type, Cache: jsonx.Present(b.Cache), Extra: jsonx.Marshal(&rest),
		Text: strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"),
	}
}

func textOf(content wire.Content[block]) string {
	var lines []string
	for _, inner := range content.Items {
		if inner.Text != nil {
			lines = append(lines, *inner.Text)
		}
	}
	return cmp.Or(content.Text, strings.Join(lines, "\n"))
}

func (b *block) title() string {
	if b.Title == nil {
		return ""
	}
	return *b.Title
}
