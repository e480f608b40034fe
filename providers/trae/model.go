package trae

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// metadata is all that is known of a model, in Trae's words. It is a row of the
// cache file, is shown in model lists, and comes back with each request.
type metadata struct {
	Realm       traeaccount.Realm `json:"realm"`
	ConfigName  string            `json:"config_name"`
	ModelName   string            `json:"model_name"`
	DisplayName string            `json:"display_name"`
	Functions   []string          `json:"functions"`
	IsDefault   bool              `json:"is_default"`

	MaxTokens       int `json:"max_tokens,omitzero"`
	PromptMaxTokens int `json:"prompt_max_tokens,omitzero"`

	// One number, under the three names that clients look for.
	Hot         *float64    `json:"hot"`
	Load        *float64    `json:"model_load"`
	LoadPercent *float64    `json:"model_load_percent"`
	Quota       jsonx.Value `json:"quota"`

	ReasoningLevels       []string `json:"supported_reasoning_levels"`
	DefaultReasoningLevel *string  `json:"default_reasoning_level"`

	Multimodal             *bool `json:"multimodal,omitzero"`
	ToolResponseMultimodal *bool `json:"tool_response_multimodal,omitzero"`
	ContextWindow          int   `json:"context_window_tokens,omitzero"`
}

func (m *metadata) id() string { return string(m.Realm) + "-" + m.ConfigName }

// callableIn returns the functions to call the model in, the likeliest first. Later
// builds of the Node tool cached models of functions that we do not use.
func (m *metadata) callableIn() (usable []string) {
	for _, function := range m.Functions {
		if slices.Contains(functions(), function) && !slices.Contains(usable, function) {
			usable = append(usable, function)
		}
	}
	return usable
}

// function returns the first of those, or "" if there is none.
func (m *metadata) function() string { return cmp.Or(m.callableIn()...) }

// model describes m to the gateway. encoded is m as the cache file has it.
func (m *metadata) model(encoded jsonx.Value) providers.Model {
	model := providers.Model{
		ID:              m.id(),
		DisplayName:     m.Realm.Label() + " " + traeaccount.First(m.DisplayName, m.ConfigName),
		ConfigName:      m.ConfigName,
		ModelName:       traeaccount.First(m.ModelName, m.ConfigName),
		ContextWindow:   m.ContextWindow,
		MaxInputTokens:  m.PromptMaxTokens,
		MaxOutputTokens: m.MaxTokens,
		Images:          m.Multimodal != nil && *m.Multimodal,
		Load:            m.Load,
		Metadata:        jsonx.Marshal(encoded),
	}
	if jsonx.Present(m.Quota) != nil {
		model.Quota = jsonx.Marshal(m.Quota)
	}
	for _, level := range m.ReasoningLevels {
		model.ReasoningLevels = append(model.ReasoningLevels, clientEffort(level))
	}
	model.ReasoningLevels = distinctWords(model.ReasoningLevels)
	if m.DefaultReasoningLevel != nil {
		model.DefaultReasoningLevel = clientEffort(*m.DefaultReasoningLevel)
	}
	return model
}

// clientEffort is the clients' word for one of Trae's reasoning levels.
func clientEffort(level string) string {
	switch level {
	case "light":
		return "low"
	case "extra_high":
		return "xhigh"
	default:
		return level
	}
}

// level is the model's word for a client's effort, or "" if it lists none.
func (m *metadata) level(effort string) string {
	if slices.Contains(m.ReasoningLevels, effort) {
		return effort
	}
	for _, level := range m.ReasoningLevels {
		if clientEffort(level) == effort {
			return level
		}
	}
	return ""
}
