package responsesapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// item is an input item of any type.
type item struct {
	Type    string         `json:"type"`
	ID      string         `json:"id,omitzero"`
	Role    providers.Role `json:"role,omitzero"`
	Content []part         `json:"content,omitzero"`
	Phase   string         `json:"phase,omitzero"`

	Summary   []part `json:"summary,omitzero"`
	Encrypted string `json:"encrypted_content,omitzero"`

	CallID    string  `json:"call_id,omitzero"`
	Name      string  `json:"name,omitzero"`
	Arguments string  `json:"arguments,omitzero"`
	Input     *string `json:"input,omitzero"`
	// Output is a string or a []part.
	Output any `json:"output,omitzero"`

	Others jsonx.Value `json:",embed"`
}

type part struct {
	Type     string      `json:"type"`
	Text     *string     `json:"text,omitzero"`
	ImageURL string      `json:"image_url,omitzero"`
	Detail   string      `json:"detail,omitzero"`
	Filename string      `json:"filename,omitzero"`
	FileData string      `json:"file_data,omitzero"`
	FileURL  string      `json:"file_url,omitzero"`
	Others   jsonx.Value `json:",embed"`
}

// conversation builds the input items. Each call gets one output, directly after the turn that made it.
type conversation struct {
	*translation
	items []item
	// results holds the result of each call part.
	results map[*providers.Part]providers.Part
	// outputs are for the calls of the turn at hand.
	outputs []item
}

func (t *translation) addConversation(out *request) {
	var messages []providers.Message
	out.Instructions, messages = t.splitInstructions()
	c := conversation{translation: t, results: pairResults(messages)}
	for i := range messages {
		message := &messages[i]
		if message.Role == providers.Assistant {
			c.addReply(message.Parts)
			continue
		}
		c.endTurn()
		if content := t.content(message.Parts); len(content) > 0 {
			c.items = append(c.items, item{Type: "message", Role: message.Role, Content: content})
		}
	}
	c.endTurn()
	out.Input = c.items
}

// splitInstructions joins the leading system messages, since many chat templates take only one.
// It leaves at least one message, as the input cannot be empty.
func (t *translation) splitInstructions() (instructions string, rest []providers.Message) {
	var texts []string
	rest = t.Messages
	for len(rest) > 1 && rest[0].Role == providers.System && isAllText(rest[0].Parts) {
		for _, text := range t.content(rest[0].Parts) {
			texts = append(texts, *text.Text)
		}
		rest = rest[1:]
	}
	return strings.Join(texts, "\n\n"), rest
}

func isAllText(parts []providers.Part) bool {
	return !slices.ContainsFunc(parts, func(p providers.Part) bool { return p.Kind != providers.TextPart })
}

// pairResults gives each result to the latest call with its ID, since some clients
// use an ID again. Several results for one call are joined.
func pairResults(messages []providers.Message) map[*providers.Part]providers.Part {
	latest := map[string]*providers.Part{}
	results := map[*providers.Part]providers.Part{}
	for _, message := range messages {
		for i := range message.Parts {
			switch p := &message.Parts[i]; p.Kind {
			case providers.CallPart:
				latest[p.CallID] = p
			case providers.ResultPart:
				joined := results[latest[p.CallID]]
				joined.Content = append(joined.Content, p.Content...)
				joined.IsError = joined.IsError || p.IsError
				results[latest[p.CallID]] = joined
			}
		}
	}
	return results
}

func (c *conversation) addReply(parts []providers.Part) {
	for i := range parts {
		p := &parts[i]
		c.dropMarker(p.Cache)
		switch p.Kind {
		case providers.TextPart:
			c.addText(p)
		case providers.ReasoningPart:
			if thought, ok := reasoningItem(p); ok {
				c.items = append(c.items, thought)
			} else if p.Text != "" {
				c.Drop("reasoning")
			}
		case providers.CallPart:
			c.addCall(p)
		case providers.OpaquePart:
			c.items = append(c.items, item{Type: p.Name, Others: jsonx.Value(p.Extra)})
		}
	}
}

func (c *conversation) addText(p *providers.Part) {
	if p.Text == "" {
		return
	}
	message := item{Type: "message", Role: providers.Assistant, Content: []part{{Type: "output_text", Text: &p.Text}}}
	if p.Extra != nil {
		var notes textNotes
		_ = jsonx.Unmarshal(p.Extra, &notes) // the gateway wrote it
		message.Phase = notes.Phase
	}
	c.items = append(c.items, message)
}

func (c *conversation) addCall(p *providers.Part) {
	call := item{Type: "function_call", CallID: p.CallID, Name: p.Name, Arguments: cmp.Or(p.Text, "{}")}
	var wrapped customInput
	if c.custom[p.Name] && jsonx.Unmarshal([]byte(p.Text), &wrapped) == nil && wrapped.Input != nil {
		call = item{Type: "custom_tool_call", CallID: p.CallID, Name: p.Name, Input: wrapped.Input}
	}
	c.items = append(c.items, call)
	c.outputs = append(c.outputs, item{Type: call.Type + "_output", CallID: p.CallID, Output: c.output(p)})
}

func (c *conversation) output(call *providers.Part) any {
	result, answered := c.results[call]
	if !answered {
		c.Drop("missing_tool_result")
		return "[no result: the call was interrupted]"
	}
	content := c.content(result.Content)
	if result.IsError { // the format has no flag for it
		content = slices.Insert(content, 0, part{Type: "input_text", Text: new("[the tool failed]")})
	}
	if !isAllText(result.Content) {
		return content
	}
	texts := make([]string, len(content))
	for i := range content {
		texts[i] = *content[i].Text
	}
	return strings.Join(texts, "\n\n")
}

// endTurn also removes reasoning that led to nothing, which OpenAI refuses.
func (c *conversation) endTurn() {
	for len(c.items) > 0 && c.items[len(c.items)-1].Type == "reasoning" {
		c.items = c.items[:len(c.items)-1]
		c.Drop("reasoning")
	}
	c.items = append(c.items, c.outputs...)
	c.outputs = nil
}

// content converts what a user, an instruction or a tool says. It skips results.
func (t *translation) content(parts []providers.Part) (content []part) {
	for i := range parts {
		p := &parts[i]
		t.dropMarker(p.Cache)
		switch p.Kind {
		case providers.TextPart:
			content = append(content, part{Type: "input_text", Text: &p.Text})
		case providers.ImagePart:
			content = append(content, part{Type: "input_image", ImageURL: p.Media.Location(), Detail: cmp.Or(p.Media.Detail, "auto")})
		case providers.DocumentPart:
			content = append(content, filePart(p.Media))
		case providers.OpaquePart:
			content = append(content, part{Type: p.Name, Others: jsonx.Value(p.Extra)})
		}
	}
	return content
}

func filePart(media *providers.Media) part {
	if media.URL != "" {
		return part{Type: "input_file", FileURL: media.URL}
	}
	return part{Type: "input_file", Filename: cmp.Or(media.Filename, "document.pdf"), FileData: media.Location()}
}
