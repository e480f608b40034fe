package responses

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// These are about what an item and a part take in memory, besides their strings.
const (
	itemOverhead = 512
	partOverhead = 160
)

// storedResponse shares its strings with the conversation that the history holds.
// Nothing is encoded until a client asks for it, which few do.
type storedResponse struct {
	final *response
	echo  []byte
	input []item
}

// Keep implements wire.Keeper.
func (e *encoder) Keep() wire.Stored {
	return &storedResponse{final: e.finished(), echo: e.echo, input: e.input}
}

func (s *storedResponse) Body() []byte { return slices.Concat(unclosed(s.final), s.echo, []byte("}")) }

func (s *storedResponse) ExtraBytes() int {
	size := len(s.echo) + itemOverhead*(len(s.input)+len(s.final.Output))
	for i := range s.input {
		size += s.input[i].extraBytes()
	}
	for i := range s.final.Output {
		size += len(s.final.Output[i].Arguments)
	}
	return size
}

// extraBytes measures what the item holds and its message does not. For the common
// types that is next to nothing; any other is counted whole.
func (it *item) extraBytes() int {
	switch it.kind() {
	case "message", "function_call", "function_call_output", "custom_tool_call_output":
		return len(it.ID) + partOverhead*(len(it.Content.Items)+len(it.Output.Items))
	default:
		return len(jsonx.Marshal(it))
	}
}

func (s *storedResponse) Input() []wire.Item {
	items := make([]wire.Item, len(s.input))
	for i := range s.input {
		it := s.input[i].listed(strings.TrimPrefix(s.final.ID, "resp_"), i)
		items[i] = wire.Item{ID: it.ID, Value: it}
	}
	return items
}

func (s *storedResponse) Output() []wire.Item {
	items := make([]wire.Item, len(s.final.Output))
	for i, it := range s.final.Output {
		items[i] = wire.Item{ID: it.ID, Value: it}
	}
	return items
}

// items returns the input as items, also if it is a string.
func (in *request) items() []item {
	if in.Input.IsText {
		return []item{{Role: "user", Content: wire.Content[part]{IsText: true, Text: in.Input.Text}}}
	}
	return in.Input.Items
}

// listedItem is an input item as a reply shows it: with an ID, a type, a status, and content in parts.
type listedItem struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Status string `json:"status,omitzero"`

	Role      string       `json:"role,omitzero"`
	Content   []listedPart `json:"content,omitzero"`
	Summary   []listedPart `json:"summary,omitzero"`
	Encrypted string       `json:"encrypted_content,omitzero"`

	CallID    string                 `json:"call_id,omitzero"`
	Name      string                 `json:"name,omitzero"`
	Namespace string                 `json:"namespace,omitzero"`
	Execution string                 `json:"execution,omitzero"`
	Arguments wire.Content[struct{}] `json:"arguments,omitzero"`
	Input     *string                `json:"input,omitzero"`
	// Output is a string or parts.
	Output any    `json:"output,omitzero"`
	Tools  []tool `json:"tools,omitzero"`

	Author    string `json:"author,omitzero"`
	Recipient string `json:"recipient,omitzero"`
}

type listedPart struct {
	Type        string     `json:"type"`
	Text        *string    `json:"text,omitzero"`
	Annotations []struct{} `json:"annotations,omitzero"`
	Logprobs    []struct{} `json:"logprobs,omitzero"`
	Refusal     string     `json:"refusal,omitzero"`
	ImageURL    string     `json:"image_url,omitzero"`
	Detail      string     `json:"detail,omitzero"`
	Encrypted   string     `json:"encrypted_content,omitzero"`
	Filename    string     `json:"filename,omitzero"`
	FileData    string     `json:"file_data,omitzero"`
	FileURL     string     `json:"file_url,omitzero"`
}

// listed gives an item without an ID one made from its reply and its place.
func (it *item) listed(replyID string, index int) listedItem {
	out := listedItem{
		ID: it.ID, Type: it.kind(), Status: "completed", Role: it.Role, Encrypted: it.Encrypted,
		CallID: it.CallID, Name: it.Name, Namespace: it.Namespace, Execution: it.Execution, Arguments: it.Arguments,
		Tools: it.Tools, Author: it.Author, Recipient: it.Recipient,
	}
	textType := "input_text"
	if it.Role == "assistant" {
		textType = "output_text"
	}
	out.Content = listedContent(&it.Content, textType)
	if it.Output.IsText {
		out.Output = it.Output.Text
	} else if it.Output.Items != nil {
		out.Output = listedContent(&it.Output, "input_text")
	}

	prefix := "item"
	switch out.Type {
	case "message":
		prefix = "msg"
	case "reasoning":
		out.Status = ""
		out.Summary = listedParts(it.Summary)
	case "compaction", "item_reference":
		out.Status = ""
	case "custom_tool_call":
		out.Input = &it.Input
	}
	if out.ID == "" {
		out.ID = fmt.Sprintf("%s_%s_%d", prefix, replyID, index)
	}
	return out
}

func listedContent(content *wire.Content[part], textType string) []listedPart {
	switch {
	case content.IsText:
		return listedParts([]part{{Type: textType, Text: &content.Text}})
	case content.Items != nil:
		return listedParts(content.Items)
	default:
		return nil
	}
}

func listedParts(parts []part) []listedPart {
	out := make([]listedPart, len(parts))
	for i, p := range parts {
		out[i] = listedPart{
			Type: p.Type, Text: p.Text, Refusal: p.Refusal, ImageURL: p.ImageURL, Encrypted: p.Encrypted,
			Filename: p.File.Name, FileData: p.File.Data, FileURL: p.File.URL,
		}
		switch p.Type {
		case "output_text":
			out[i].Annotations = []struct{}{}
			out[i].Logprobs = []struct{}{}
		case "input_image":
			out[i].Detail = cmp.Or(p.Detail, "auto")
		}
	}
	return out
}

// referredItem returns the item that a reference stands for. A call has the name and the arguments that the model saw.
func referredItem(id string, stored providers.Part) item {
	text := wire.Content[part]{IsText: true, Text: stored.Text}
	switch stored.Kind {
	case providers.TextPart:
		return item{ID: id, Type: "message", Role: "assistant", Content: text}
	case providers.ReasoningPart:
		return item{ID: id, Type: "reasoning", Summary: []part{{Type: "summary_text", Text: &text.Text}}}
	case providers.CallPart:
		arguments := wire.Content[struct{}]{IsText: true, Text: stored.Text}
		return item{ID: id, Type: "function_call", CallID: stored.CallID, Name: stored.Name, Arguments: arguments}
	default:
		return item{ID: id, Type: "item_reference"}
	}
}

// contentBytes measures content as it is sent.
func contentBytes(content *wire.Content[part]) int { return len(jsonx.Marshal(content)) }
