package trae

import (
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// A model has a detail for each of its back ends. The "max" one is not offered.
const (
	devSuffix = "__dev"
	maxSuffix = "__max"
)

// entry is one row of a function's list. Many facts have several spellings, from
// different builds of Trae.
type entry struct {
	ConfigName       string `json:"config_name"`
	ModelName        string `json:"model_name"`
	DisplayName      string `json:"display_name"`
	DisplayModelName string `json:"display_model_name"`
	IsDefault        bool   `json:"is_default"`

	Switch    jsonx.Value `json:"config_switch"`
	Invisible bool        `json:"is_invisible_to_user"`
	Usage     string      `json:"usage"`
	Source    float64     `json:"config_source"`

	quotas
	Display struct {
		quotas
		Name                   string      `json:"display_name"`
		Custom                 bool        `json:"is_custom_model"`
		Multimodal             jsonx.Value `json:"multimodal"`
		ToolResponseMultimodal jsonx.Value `json:"tool_response_multimodal"`
		HotInfo                struct {
			Hot jsonx.Value `json:"hot"`
		} `json:"hot_info"`
	} `json:"display_config"`
	Window struct {
		Dev float64 `json:"dev"`
	} `json:"context_window_tokens"`

	reasoning
	Details []detail `json:"model_detail_list"`
}

type detail struct {
	ModelName       string  `json:"model_name"`
	MaxTokens       float64 `json:"max_tokens"`
	PromptMaxTokens float64 `json:"prompt_max_tokens"`
	reasoning
	Extra jsonx.Value `json:"model_extra_config"` // an object, or JSON text
}

type quotas struct {
	Quota     jsonx.Value `json:"quota"`
	QuotaInfo jsonx.Value `json:"quota_info"`
}

type reasoning struct {
	Levels        []string `json:"supported_reasoning_levels"`
	Options       []string `json:"reasoning_effort_options"`
	DefaultLevel  string   `json:"default_reasoning_level"`
	DefaultEffort string   `json:"default_reasoning_effort"`
	Config        struct {
		Thinking     jsonx.Value `json:"support_thinking"`
		Options      []string    `json:"options"`
		DefaultLevel string      `json:"default_level"`
	} `json:"reasoning_effort_config"`
}

// merge makes one model of the rows that share a config_name. The first row in
// the order of functions describes it.
func merge(realm traeaccount.Realm, rowsByFunction map[string][]entry) []metadata {
	var models []metadata
	position := map[string]int{}
	for _, function := range functions() {
		for _, row := range rowsByFunction[function] {
			next := row.describe(realm)
			i, seen := position[next.ConfigName]
			if !seen {
				i = len(models)
				position[next.ConfigName] = i
				models = append(models, next)
			}
			model := &models[i]
			if !slices.Contains(model.Functions, function) {
				model.Functions = append(model.Functions, function)
			}
			if !strings.HasSuffix(model.ModelName, devSuffix) && strings.HasSuffix(next.ModelName, devSuffix) {
				model.ModelName = next.ModelName
			}
		}
	}
	return models
}

const droppedNameless = "nameless"

// dropReason says why a row of a function's list cannot be called, or is "" if it can.
func (e *entry) dropReason(function string) string {
	const placeholder = 3
	usage := strings.TrimSpace(e.Usage)
	switch {
	case !slices.Contains(functions(), function):
		return "other_function"
	case strings.TrimSpace(e.ConfigName) == "":
		return droppedNameless
	case string(e.Switch) == "false":
		return "switched_off"
	case e.Invisible:
		return "invisible"
	case usage != "" && usage != "chat_completion":
		return "other_usage"
	case e.Display.Custom, e.Source == placeholder:
		return "custom"
	default:
		return ""
	}
}

func (e *entry) describe(realm traeaccount.Realm) metadata {
	backEnd := e.backEnd()
	load := number(e.Display.HotInfo.Hot)
	levels, defaultLevel := reasoningLevels(e.reasoning, backEnd.reasoning, backEnd.extraReasoning())
	return metadata{
		Realm:                  realm,
		ConfigName:             strings.TrimSpace(e.ConfigName),
		ModelName:              traeaccount.First(backEnd.ModelName, e.ModelName, e.ConfigName),
		DisplayName:            traeaccount.First(e.Display.Name, e.DisplayName, e.DisplayModelName, e.ConfigName),
		IsDefault:              e.IsDefault,
		MaxTokens:              count(backEnd.MaxTokens),
		PromptMaxTokens:        count(backEnd.PromptMaxTokens),
		Hot:                    load,
		Load:                   load,
		LoadPercent:            load,
		Quota:                  firstPresent(e.Quota, e.QuotaInfo, e.Display.Quota, e.Display.QuotaInfo),
		ReasoningLevels:        levels,
		DefaultReasoningLevel:  defaultLevel,
		Multimodal:             flag(e.Display.Multimodal),
		ToolResponseMultimodal: flag(e.Display.ToolResponseMultimodal),
		ContextWindow:          count(e.Window.Dev),
	}
}

func (e *entry) backEnd() detail {
	i := slices.IndexFunc(e.Details, func(d detail) bool { return strings.HasSuffix(d.ModelName, devSuffix) })
	if i < 0 {
		i = slices.IndexFunc(e.Details, func(d detail) bool { return !strings.HasSuffix(d.ModelName, maxSuffix) })
	}
	if i < 0 {
		return detail{}
	}
	return e.Details[i]
}

func (d *detail) extraReasoning() (extra reasoning) {
	if !traeaccount.Decode(d.Extra, &extra) {
		traeaccount.Decode([]byte(jsonx.Text(d.Extra)), &extra)
	}
	return extra
}

// reasoningLevels returns the first list and the first default in any of the places.
func reasoningLevels(places ...reasoning) (levels []string, defaultLevel *string) {
	for _, place := range places {
		configured := place.Config.Options
		if string(place.Config.Thinking) == "false" {
			configured = nil
		}
		for _, list := range [][]string{place.Levels, configured, place.Options} {
			if len(levels) == 0 {
				levels = distinctWords(list)
			}
		}
		word := traeaccount.First(place.DefaultLevel, place.Config.DefaultLevel, place.DefaultEffort)
		if word != "" && defaultLevel == nil {
			defaultLevel = &word
		}
	}
	return levels, defaultLevel
}

func distinctWords(list []string) []string {
	var words []string
	for _, word := range list {
		word = strings.TrimSpace(word)
		if word != "" && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

// count returns a number of tokens, or zero for what cannot be one.
func count(number float64) int {
	if number >= 1 && number < 1<<31 {
		return int(number)
	}
	return 0
}

// number returns nil for anything but a number. The decoder would leave a zero.
func number(value jsonx.Value) *float64 {
	if parsed, err := strconv.ParseFloat(string(value), 64); err == nil {
		return &parsed
	}
	return nil
}

func flag(value jsonx.Value) *bool {
	if kind := value.Kind(); kind == 't' || kind == 'f' {
		return new(kind == 't')
	}
	return nil
}

func firstPresent(values ...jsonx.Value) jsonx.Value {
	for _, value := range values {
		if jsonx.Present(value) != nil {
			return value
		}
	}
	return nil
}
