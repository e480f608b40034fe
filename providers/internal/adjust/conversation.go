package adjust

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// systemAsUser leaves each text where it is, since moving it up would void the prompt cache.
func systemAsUser(d *Draft, which string) {
	begun := which == "all"
	var changed bool
	d.Messages, changed = edited(d.Messages, func(_ int, message *providers.Message) bool {
		if message.Role != providers.System {
			begun = true
			return false
		}
		message.Role = providers.User
		return begun
	})
	if changed {
		d.Drop("system_role")
	}
}

const (
	shortIDLength = 9
	shortIDDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// shortenCallIDs gives each call nine letters or digits. They depend on its own ID and on earlier calls only.
func shortenCallIDs(d *Draft, _ string) {
	short, taken := map[string]string{}, map[string]bool{}
	changed := d.editParts(func(_ int, part *providers.Part) bool {
		if part.Kind != providers.CallPart && part.Kind != providers.ResultPart {
			return false
		}
		own := part.CallID
		if short[own] == "" {
			id := own
			for !isShortID(id) || taken[id] {
				id = shortID(id)
			}
			short[own] = id
			taken[id] = true
		}
		part.CallID = short[own]
		return part.CallID != own
	})
	if changed {
		d.Drop("call_ids")
	}
}

func isShortID(id string) bool {
	return len(id) == shortIDLength && strings.Trim(id, shortIDDigits) == ""
}

func shortID(from string) string {
	digest := sha256.Sum256([]byte(from))
	id := digest[:shortIDLength]
	for i, b := range id {
		id[i] = shortIDDigits[int(b)%len(shortIDDigits)]
	}
	return string(id)
}

func replaceImages(d *Draft, which string) {
	d.replaceMedia("image", func(part *providers.Part) bool {
		return part.Kind == providers.ImagePart && (which != "url" || part.Media.URL != "")
	})
}

func replaceDocuments(d *Draft, _ string) {
	d.replaceMedia("document", func(part *providers.Part) bool { return part.Kind == providers.DocumentPart })
}

// replaceMedia puts a text file's content in its place, and a note in place of other media. What the
// user has just attached stays: a refusal tells them more than an answer that ignores it.
func (d *Draft) replaceMedia(kind string, isRefused func(*providers.Part) bool) {
	replace := func(part *providers.Part, justAttached bool) bool {
		if !isRefused(part) {
			return false
		}
		text, isText := textOf(part.Media)
		if !isText && justAttached {
			return false
		}
		if !isText {
			text = "[" + kind + " left out: this model cannot read it]"
		}
		*part = providers.Part{Kind: providers.TextPart, Text: text, Cache: part.Cache}
		return true
	}
	latest := d.latestTurn()
	changed := d.editParts(func(message int, part *providers.Part) (changed bool) {
		if part.Kind != providers.ResultPart {
			return replace(part, message == latest)
		}
		part.Content, changed = edited(part.Content, func(_ int, inner *providers.Part) bool { return replace(inner, false) })
		return changed
	})
	if changed {
		d.Drop(kind)
	}
}

func textOf(media *providers.Media) (text string, isText bool) {
	if !strings.HasPrefix(media.Type, "text/") {
		return "", false
	}
	decoded, err := base64.StdEncoding.DecodeString(media.Base64)
	return string(decoded), err == nil
}

// latestTurn returns the index of the last message that is no instruction, or -1.
func (d *Draft) latestTurn() int {
	for i, message := range slices.Backward(d.Messages) {
		if message.Role != providers.System {
			return i
		}
	}
	return -1
}

// forceToolInWords puts the instruction last, so that the cached prefix stays the same.
func forceToolInWords(d *Draft, _ string) {
	if d.ToolChoice.Mode != providers.ToolRequired {
		return
	}
	instruction := "Answer by calling one of the tools."
	if d.ToolChoice.Name != "" {
		instruction = "Answer by calling the tool " + d.ToolChoice.Name + "."
	}
	d.ToolChoice = providers.ToolChoice{}
	d.instruct(instruction)
	d.Drop("tool_choice")
}

// instruct adds text to the end of the conversation, as the user's.
func (d *Draft) instruct(text string) {
	d.Messages = slices.Clone(d.Messages)
	last := len(d.Messages) - 1
	if last < 0 || d.Messages[last].Role != providers.User {
		d.Messages = append(d.Messages, providers.Message{Role: providers.User})
		last++
	}
	d.Messages[last].Parts = append(slices.Clip(d.Messages[last].Parts), textPart(text))
}

var formatRefusal = anyOf(`response_format~ type is unavailable`, `(?:not|n't) support[^.]{0,40}(?:json_schema|json_object|response.format|structured outputs?|output.format|json mode)`,
	`(?:json_schema|json_object|structured outputs?|json mode)[^.]{0,40}(?:not (?:supported|available|enabled)|unsupported|unavailable)`,
	`(?:unknown variant|input tag|unsupported [\w. ]{0,24}:?) ~json_schema`, `response_format[^\n]{0,60}(?:must|should) be (?:one of:? )?\W{0,3}(?:text|json_object)`,
	`output_config\.format~:? extra inputs`, `不支持[^。]{0,20}(?:json_schema|response_format)`)

// onlySchemaFormat is LM Studio's refusal of json_object.
var onlySchemaFormat = anyOf(`response_format\.type~ must be ~json_schema`)

// refusedFormat steps down from a schema to any JSON object, and from there to plain text.
// A server that takes only a schema keeps getting those.
func refusedFormat(w *words, d *Draft) []string {
	if w.find(onlySchemaFormat) != nil {
		return []string{"json_schema"}
	}
	if w.find(formatRefusal) == nil && !slices.Contains(w.unknownFields(), "response_format") {
		return nil
	}
	if d.Format.Schema != nil {
		return []string{"json_object"}
	}
	return []string{"text"}
}

// formatInWords adds the instruction to the leading system message, where it is the same in every turn.
func formatInWords(d *Draft, accepted string) {
	asked := "json_object"
	if d.Format.Schema != nil {
		asked = "json_schema"
	}
	if !d.Format.JSON || asked == accepted {
		return
	}
	instruction := textPart(FormatInstruction(d.Format))
	d.Format = providers.Format{JSON: accepted == "json_object" && d.Model.Protocol != providers.AnthropicMessages}
	leading := 0
	for leading < len(d.Messages) && d.Messages[leading].Role == providers.System {
		leading++
	}
	d.Messages = slices.Insert(slices.Clone(d.Messages), leading, providers.Message{Role: providers.System, Parts: []providers.Part{instruction}})
	d.Drop("response_format")
}

// FormatInstruction asks in words for a format that the upstream cannot enforce.
func FormatInstruction(format providers.Format) string {
	instruction := "Answer with one JSON object and nothing else, not even a code fence."
	if format.Schema != nil {
		instruction += " It must match this JSON Schema: " + string(format.Schema)
	}
	return instruction
}
