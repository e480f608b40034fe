package adjust

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// efforts are in rising order.
var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

const thinkingDisabled = `{"type":"disabled"}`

func (d *Draft) thinkingIsDisabled() bool {
	return bytes.Contains(d.Thinking, []byte("disabled")) && jsonx.Text(objectOf(d.Thinking).get("type")) == "disabled"
}

// sayThinkingIsOff translates a client's wish for no thinking, since many models think by default.
func (d *Draft) sayThinkingIsOff() {
	if d.Protocol != d.Model.Protocol && (d.Effort == "none" || d.thinkingIsDisabled()) {
		d.turnThinkingOff()
	}
}

func (d *Draft) turnThinkingOff() {
	d.Effort = "none"
	d.EffortImplied = false
	d.ThinkingTurnedOff = true
	if d.Model.Protocol == providers.AnthropicMessages {
		d.Thinking = json.RawMessage(thinkingDisabled)
		return
	}
	d.Thinking = nil
	extra := objectOf(d.Extra)
	if extra.get("thinking") != nil {
		extra.set("thinking", jsonx.Value(thinkingDisabled))
	}
	if extra.get("enable_thinking") != nil {
		extra.set("enable_thinking", jsonx.Value("false"))
	}
	if len(extra) > 0 {
		d.Extra = json.RawMessage(extra.encode())
	}
}

func noEffortWithTools(d *Draft, _ string) {
	if len(d.Tools) > 0 && d.Effort != "none" {
		d.Effort = "none"
		d.Drop("effort_with_tools")
	}
}

func noThinkingWithForcedTool(d *Draft, _ string) {
	if d.ToolChoice.Mode != providers.ToolRequired {
		return
	}
	if d.Effort != "none" {
		d.Drop("thinking_with_forced_tool")
	}
	d.turnThinkingOff()
}

// leaveThinkingOn is for a model that always thinks.
func leaveThinkingOn(d *Draft, _ string) {
	if d.Effort == "none" || d.thinkingIsDisabled() {
		d.Effort = ""
		d.Thinking = nil
		removeExtra(&d.Extra, "thinking")
		d.Drop("thinking_off")
	}
	// A Chat Completions client may use the vendor's own switch.
	extra := objectOf(d.Extra)
	if jsonx.Text(objectOf(extra.get("thinking")).get("type")) == "disabled" {
		removeExtra(&d.Extra, "thinking")
		d.Drop("thinking_off")
	}
	if extra.get("enable_thinking").Kind() == 'f' {
		removeExtra(&d.Extra, "enable_thinking")
		d.Drop("thinking_off")
	}
}

// noEffort leaves Anthropic's thinking, which is a field of its own.
func noEffort(d *Draft, _ string) {
	if d.Model.Protocol == providers.AnthropicMessages {
		d.omitted = append(d.omitted, "effort")
		return
	}
	if d.Effort != "" {
		d.Effort = ""
		d.Drop("reasoning_effort")
	}
}

var (
	effortSubject = anyOf(`effort`, `(?:reasoning|think(?:ing)?)[ _](?:value|level)`, `(?:value:?|variant|support) ~(?:minimal|xhigh)\b`, `level ~(?:none|minimal|xhigh|max)\b`,
		`always engages in thinking`, `始终思考`)
	effortChoices = anyOf(`(?:(?:supported|valid|allowed|accepted) (?:values|levels|options|types|efforts)|(?:must|should) be|one of|expected|please use|请使用|可选值?|取值|仅支持|只支持)` +
		`((?:\W|\b(?:are|is|one|of|or|and|default|auto|none|minimal|low|medium|high|xhigh|max)\b)+)`)
	refusedEffort = anyOf(`(?:invalid|unsupported|unknown|unexpected|not support)[^.]{0,50}?\b(none|minimal|low|medium|high|xhigh|max)\b`,
		`\b(none|minimal|low|medium|high|xhigh|max)~ is (?:not|invalid|unsupported)`)
)

// acceptedEfforts returns the words that the refusal lists, or else all but the refused one and those beyond it.
func acceptedEfforts(w *words, d *Draft) []string {
	if d.Effort == "" || !effortSubject().MatchString(w.text) {
		return nil
	}
	for _, list := range w.find(effortChoices) {
		listed := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r < 'a' || r > 'z' })
		accepted := slices.DeleteFunc(slices.Clone(efforts), func(effort string) bool { return !slices.Contains(listed, effort) })
		if len(accepted) > 0 {
			return []string{strings.Join(accepted, ",")}
		}
	}
	if !slices.Contains(w.find(refusedEffort), d.Effort) {
		return nil
	}
	accepted := d.Model.ReasoningLevels
	if len(accepted) == 0 {
		accepted = efforts
	}
	accepted = slices.DeleteFunc(slices.Clone(accepted), func(effort string) bool { return effort == d.Effort })
	return []string{strings.Join(accepted, ",")}
}

// nearestEffort never turns thinking off, and prefers the word on the side of "medium".
func nearestEffort(d *Draft, list string) {
	accepted := strings.Split(list, ",")
	d.Model.ReasoningLevels = accepted
	asked := slices.Index(efforts, d.Effort)
	if asked < 0 || slices.Contains(accepted, d.Effort) {
		return
	}
	d.Drop("effort_level")
	d.Effort = ""
	if asked == 0 && objectOf(d.Extra).get("thinking") != nil {
		return // that field turns thinking off, and an effort would contradict it
	}
	toMedium := 1
	if asked > slices.Index(efforts, "medium") {
		toMedium = -1
	}
	for distance := 1; distance < len(efforts); distance++ {
		for _, i := range []int{asked + distance*toMedium, asked - distance*toMedium} {
			if i > 0 && i < len(efforts) && slices.Contains(accepted, efforts[i]) {
				d.Effort = efforts[i]
				return
			}
		}
	}
}

func noReasoning(d *Draft, _ string) {
	isReasoning := func(part providers.Part) bool { return part.Kind == providers.ReasoningPart }
	var changed bool
	d.Messages, changed = edited(d.Messages, func(_ int, message *providers.Message) bool {
		if !slices.ContainsFunc(message.Parts, isReasoning) {
			return false
		}
		message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), isReasoning)
		return true
	})
	if changed {
		d.Drop("reasoning")
	}
}

func noSignatures(d *Draft, _ string) {
	changed := d.editParts(func(_ int, part *providers.Part) bool {
		signed := part.Kind == providers.ReasoningPart && part.Signature != ""
		part.Signature = ""
		return signed
	})
	if changed {
		d.Drop("thinking_signature")
	}
}
