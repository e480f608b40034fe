package adjust

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/xadapter/x-adapter/internal/tokens"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// DefaultLimit is for clients that set no output limit, where the protocol demands one.
	// Claude Code asks for as much, so servers take it.
	DefaultLimit = 32_000
	// minRoom is the least output worth asking for. With less room, the conversation is too long.
	minRoom = 1024
	// roomStep keeps a lowered limit, and a thinking budget within it, the same for many turns.
	roomStep = 4096

	limitName = `(?:max_(?:completion_|output_|new_)?tokens|maxOutputTokens|max(?:imum)? (?:output |completion )?tokens)`
	count     = `(\d{1,3}(?:,\d{3})+|\d{1,9})`
)

var (
	limitFields = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}

	limitBound = anyOf(limitName + `[^\n]{0,120}?(?:[\[(]\d, ?|at most|<=|less than or equal to| >|between \d+ and|\(inclusive\) to|(?:greater|more|larger) than|` +
		`exceeds?(?: the)?(?: model.s)?(?: (?:limit|maximum)(?: of)?)?|(?:maximum|limit)(?: allowed| value| output tokens)?(?: of| is|:)|up to|超过|大于|最大值?为?|上限为?)[^\w\n]{0,3}(\d{3,7}(?:~ \(exclusive)?)`)
	limitTooLarge = anyOf(limitName + `~ (?:value )?(?:is )?(?:too (?:large|high|big)|out of range|exceeds)`)

	windowSize = anyOf(`context (?:length|window|size|limit)(?: is only| is| of| \(|:) ?`+count+`(?: tokens|\)|[.,] |$)`, `context limit: \d+ \+ \d+ > `+count,
		`max_new_tokens~ must be <= `+count, `model token limit: `+count, `max_model_len ?[=(](?:max_total_tokens=)?`+count, `max_seq_len \(`+count)
	inputSize = anyOf(count+` (?:input tokens|~inputs~ tokens|tokens from the input)`, `context limit: `+count+` \+`, `prompt (?:has|contains) `+count+` tokens`)
	// totalSize counts the prompt and the output limit together.
	totalSize    = anyOf(`you requested (?:about |a total of )?`+count+` tokens[^\n]{0,120}(?:completion|output)`, `\(requested: `+count, `max_total_tokens \(`+count)
	inputAtLeast = anyOf(`at least \d+ input tokens`, `resulting in a maximum input length`, `upper bound for \d+ input tokens`, `cannot be greater than max_model_len`,
		`max_tokens \(\d+\) ha(?:s|ve) exceeded max_seq_len`)
)

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // zero changes nothing
	return n
}

// sentLimit is the output limit that the upstream gets, or zero for none.
func (d *Draft) sentLimit() int {
	limit := d.MaxOutputTokens
	if d.Model.Protocol == providers.AnthropicMessages {
		limit = cmp.Or(limit, DefaultLimit)
	}
	return min(limit, cmp.Or(d.Model.MaxOutputTokens, limit))
}

// modelLimit returns the most that the refusal allows. If it names no number, it tries the common limits.
func modelLimit(w *words, d *Draft) []string {
	if windowSize().MatchString(w.text) || inputSize().MatchString(w.text) {
		return nil
	}
	for _, bound := range w.find(limitBound) {
		most := 0
		for _, digit := range bound {
			if digit < '0' || digit > '9' {
				most-- // the bound is exclusive
				break
			}
			most = most*10 + int(digit-'0')
		}
		if most < d.sentLimit() {
			return []string{strconv.Itoa(most)}
		}
	}
	if w.overflow || w.find(limitTooLarge) == nil {
		return nil
	}
	for _, common := range []int{16384, 8192, 4096} {
		if common < d.sentLimit() {
			return []string{strconv.Itoa(common)}
		}
	}
	return nil
}

// capOutput leaves the rest to the encoder, which may have a thinking budget to lower too.
func capOutput(d *Draft, value string) {
	if most := atoi(value); most > 0 {
		d.Model.MaxOutputTokens = min(most, cmp.Or(d.Model.MaxOutputTokens, most))
	}
}

// windowAndRoom reads a refusal of a prompt that would fit with a lower output limit. For any other, both are zero.
func windowAndRoom(w *words, d *Draft) (window, room int) {
	window = w.number(windowSize)
	input := w.number(inputSize)
	if total := w.number(totalSize); input == 0 && total > 0 {
		input = max(total-d.sentLimit(), 1)
	}
	if inputAtLeast().MatchString(w.text) { // vLLM stops counting where the prompt no longer fits
		input = max(input, tokens.Input(&d.Request))
	}
	room = window - input
	if input == 0 || room < minRoom || room >= d.sentLimit() {
		return 0, 0
	}
	return window, room
}

func overfilledWindow(w *words, d *Draft) []string {
	window, _ := windowAndRoom(w, d)
	if window == 0 || window == d.Model.ContextWindow {
		return nil
	}
	return []string{strconv.Itoa(window)}
}

func roomInWindow(w *words, d *Draft) []string {
	_, room := windowAndRoom(w, d)
	if room == 0 {
		return nil
	}
	return []string{strconv.Itoa(room)}
}

func setWindow(d *Draft, value string) {
	if window := atoi(value); window > 0 {
		d.Model.ContextWindow = min(window, cmp.Or(d.Model.ContextWindow, window))
	}
}

// keepWithinWindow lowers an output limit that would overfill a known window. The size of
// the prompt is an estimate that errs high, so an eighth of the window is always asked for, and the upstream decides.
func (d *Draft) keepWithinWindow() {
	window, limit := d.Model.ContextWindow, d.sentLimit()
	if window == 0 || limit == 0 || tokens.InputAtMost(&d.Request)+limit <= window {
		return
	}
	room := window - tokens.Input(&d.Request)
	if room >= limit {
		return
	}
	if room > roomStep {
		room -= room % roomStep
	}
	d.lowerToRoom(max(room, window/8, minRoom))
}

// DropOutputLimit is called by an encoder that lowers the client's limit to Model.MaxOutputTokens.
func (d *Draft) DropOutputLimit() {
	if !slices.Contains(d.Dropped, "max_tokens_above_window") {
		d.Drop("max_tokens_above_model_limit")
	}
}

func (d *Draft) lowerToRoom(room int) {
	if room > 0 && room < d.sentLimit() {
		d.Model.MaxOutputTokens = room
		d.Drop("max_tokens_above_window")
	}
}
