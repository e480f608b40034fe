package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// item is an input item of any type.
type item struct {
	Type    string             `json:"type"`
	ID      string             `json:"id"`
	Role    string             `json:"role"`
	Content wire.Content[part] `json:"content"`
	Phase   jsonx.Value        `json:"phase,omitzero"`

	Summary   []part `json:"summary"`
	Encrypted string `json:"encrypted_content"`

	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Arguments is a string, but an object in the calls of hosted tools.
	Arguments wire.Content[struct{}] `json:"arguments"`
	Input     string                 `json:"input"`
	Output    wire.Content[part]     `json:"output"`

	Tools     []tool `json:"tools"`
	Execution string `json:"execution"`

	Author    string `json:"author"`
	Recipient string `json:"recipient"`
}

type part struct {
	Type      string    `json:"type"`
	Text      *string   `json:"text"`
	Refusal   string    `json:"refusal"`
	ImageURL  string    `json:"image_url"`
	Detail    string    `json:"detail"`
	Encrypted string    `json:"encrypted_content"`
	File      wire.File `json:",embed"`
}

// kind returns the item's type, which a message or a reference may leave out.
func (it *item) kind() string {
	if it.Type == "" && it.Role == "" && it.ID != "" {
		return "item_reference"
	}
	return cmp.Or(it.Type, "message")
}

func (d *decoder) readItem(it *item, index int) error {
	typ := it.kind()
	switch typ {
	case "message":
		return d.readMessage(it, index)
	case "reasoning":
		text := cmp.Or(joinText(it.Content.Items), joinText(it.Summary))
		d.extendTurn(providers.Part{Kind: providers.ReasoningPart, Text: text, Signature: it.Encrypted})
	case "function_call":
		if !it.Arguments.IsText && !it.Arguments.Absent() {
			return wire.Invalid("arguments", "must be a string")
		}
		return d.readCall(it, it.Arguments.Text)
	case "custom_tool_call":
		return d.readCall(it, string(jsonx.Marshal(freeform{it.Input})))
	case "function_call_output", "custom_tool_call_output":
		return d.readOutput(it, index)
	case "agent_message":
		return d.readAgentMessage(it)
	case "tool_search_call":
		return d.readSearchCall(it, index)
	case "tool_search_output":
		return d.readSearchOutput(it, index)
	case "additional_tools":
		return d.declare("tools", it.Tools, true)
	case "item_reference":
		return d.readReference(it)
	case "compaction":
		return d.readCompaction(it)
	case "compaction_trigger":
		d.compacting = true
	default:
		d.keepItem(it, index)
	}
	return nil
}

func (d *decoder) readMessage(it *item, index int) error {
	role, err := wire.Role(it.Role)
	if err != nil {
		return err
	}
	if it.Content.Absent() {
		return wire.Invalid("content", "is required")
	}
	parts, err := it.Content.Parts("content", readPart)
	if role == providers.Assistant {
		d.extendTurn(d.replyParts(it, parts)...)
	} else {
		d.keepParts(parts, index, "content")
		d.add(role, parts...)
	}
	return err
}

func (d *decoder) readCall(it *item, arguments string) error {
	if it.Name == "" {
		return wire.Invalid("name", "is required")
	}
	d.extendTurn(wire.Call(it.CallID, d.tools.flatName(qualified{namespace: it.Namespace, name: it.Name}), arguments))
	return d.out.NoteCall(len(d.out.Messages)-1, it.CallID, "call_id")
}

// readOutput takes an output without a call ID as the user's words. Codex starts an automation that way.
func (d *decoder) readOutput(it *item, index int) error {
	content, err := it.Output.Parts("output", readPart)
	d.keepParts(content, index, "output")
	if it.CallID == "" {
		heading := wire.Text("Output of " + cmp.Or(it.Name, "a tool") + ":")
		d.add(providers.User, slices.Insert(content, 0, heading)...)
		return err
	}
	d.addResult(it.CallID, content)
	d.out.NoteResult(it.CallID, "input[%d].call_id", index)
	return err
}

func (d *decoder) addResult(callID string, content []providers.Part) {
	d.add(providers.User, providers.Part{Kind: providers.ResultPart, CallID: callID, Content: content})
}

// cipherPrefix starts what OpenAI has encrypted. In a message from any other model, encrypted_content is plain text.
const cipherPrefix = "gAAAAA"

// readAgentMessage reads what one of Codex's agents tells another, such as a sub-agent's task.
func (d *decoder) readAgentMessage(it *item) error {
	parts, err := it.Content.Parts("content", func(i int, p *part) (providers.Part, error) {
		switch {
		case p.Type != "encrypted_content":
			return readPart(i, p)
		case strings.HasPrefix(p.Encrypted, cipherPrefix):
			d.out.Dropped.Add("content", p.Type)
			return wire.Text("[encrypted content left out: this model cannot read it]"), nil
		default:
			return wire.Text(p.Encrypted), nil
		}
	})
	if it.Author != "" {
		heading := "Message from agent " + it.Author + " to " + cmp.Or(it.Recipient, "you") + ":"
		parts = slices.Insert(parts, 0, wire.Text(heading))
	}
	d.add(providers.User, parts...)
	return err
}

// readReference replaces it with the item that it names, for the list of input items.
func (d *decoder) readReference(it *item) error {
	id := it.ID
	stored, ok := d.stored(id)
	if !ok {
		refusal := wire.Refuse("previous_response_unavailable", "id", "names an item that is not stored, or no longer")
		refusal.Kind = providers.KindConflict
		refusal.Hint = "send whole items, as clients do with store: false"
		return refusal
	}
	*it = referredItem(id, stored)
	d.out.References = append(d.out.References, id)
	d.extendTurn(stored)
	if stored.Kind == providers.CallPart {
		return d.out.NoteCall(len(d.out.Messages)-1, stored.CallID, "id")
	}
	return nil
}

func (d *decoder) add(role providers.Role, parts ...providers.Part) {
	d.out.Messages = append(d.out.Messages, providers.Message{Role: role, Parts: parts})
}

// extendTurn adds to the assistant's turn, which Responses splits into items.
func (d *decoder) extendTurn(parts ...providers.Part) {
	if n := len(d.out.Messages); n > 0 && len(parts) > 0 {
		last := &d.out.Messages[n-1]
		twoTexts := parts[0].Kind == providers.TextPart && endsInText(last.Parts)
		if last.Role == providers.Assistant && !twoTexts {
			last.Parts = append(last.Parts, parts...)
			return
		}
	}
	d.add(providers.Assistant, parts...)
}

func readPart(_ int, p *part) (providers.Part, error) {
	switch p.Type {
	case "":
		return providers.Part{}, wire.Invalid("type", "is required")
	case "input_text", "output_text", "text":
		if p.Text == nil {
			return providers.Part{}, wire.Invalid("text", "is required")
		}
		return wire.Text(*p.Text), nil
	case "refusal":
		return wire.Text(p.Refusal), nil
	case "input_image":
		if p.Detail == "original" {
			p.Detail = "high" // the most that Chat Completions knows
		}
		return wire.Image("image_url", p.ImageURL, p.Detail)
	case "input_file":
		return p.File.Part("")
	default:
		return providers.Part{Kind: providers.OpaquePart, Name: p.Type}, nil
	}
}

func joinText(parts []part) string {
	var texts []string
	for _, p := range parts {
		if p.Text != nil {
			texts = append(texts, *p.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
