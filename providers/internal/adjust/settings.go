package adjust

import (
	"cmp"
	"slices"
)

// Settings are the user's choices, for a provider or one model. One that is given wins over what could be learnt.
type Settings struct {
	Learn *bool `setting:"learn"`
	// MaxTokensField is for OpenAI's reasoning models, which refuse max_tokens.
	// Many other servers know no other name.
	MaxTokensField string `setting:"max_tokens_field" oneof:"auto max_tokens max_completion_tokens"`
	// LateSystemRole is for chat templates that allow a system message only at the start.
	LateSystemRole string `setting:"late_system_role" oneof:"auto system user"`
	// SendReasoning is off for servers that refuse reasoning in the history.
	SendReasoning *bool `setting:"send_reasoning"`
	// SendEffort is off for servers that refuse an effort.
	SendEffort *bool `setting:"send_effort"`
	// CacheMarkers is unset for markers on Claude's models only.
	CacheMarkers *bool `setting:"cache_markers"`
	// ExtraBody is merged into the body of every request.
	ExtraBody map[string]any `setting:"extra_body,secret"`

	// These say that the user has set context_window, max_output_tokens and images.
	HasWindow, HasOutputLimit, HasImages bool `setting:"-"`
}

// DefaultSettings leave everything to be learnt.
func DefaultSettings() Settings {
	return Settings{Learn: new(true), MaxTokensField: "auto", LateSystemRole: "auto"}
}

// Over returns a model's settings laid over its provider's.
func (s Settings) Over(provider Settings) Settings {
	s.Learn = cmp.Or(s.Learn, provider.Learn)
	s.MaxTokensField = cmp.Or(s.MaxTokensField, provider.MaxTokensField)
	s.LateSystemRole = cmp.Or(s.LateSystemRole, provider.LateSystemRole)
	s.SendReasoning = cmp.Or(s.SendReasoning, provider.SendReasoning)
	s.SendEffort = cmp.Or(s.SendEffort, provider.SendEffort)
	s.CacheMarkers = cmp.Or(s.CacheMarkers, provider.CacheMarkers)
	s.ExtraBody = mergedTables(provider.ExtraBody, s.ExtraBody)
	return s
}

// Allowed returns those of the learnt adjustments that the settings leave in force.
func (s *Settings) Allowed(learnt []Adjustment) []Adjustment {
	if !s.learns() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(learnt), s.overrides)
}

func (s *Settings) learns() bool { return !isOff(s.Learn) }

func (s *Settings) overrides(a Adjustment) bool {
	setByUser := rowNamed(a.Name).setByUser
	return setByUser != nil && setByUser(s, a.Value)
}

// adjustments returns those that the settings ask for.
func (s *Settings) adjustments() (chosen []Adjustment) {
	if isChosen(s.MaxTokensField) {
		chosen = append(chosen, Adjustment{Name: "max_tokens_field", Value: s.MaxTokensField})
	}
	if s.LateSystemRole == "user" {
		chosen = append(chosen, Adjustment{Name: "system_role"})
	}
	if isOff(s.SendReasoning) {
		chosen = append(chosen, Adjustment{Name: "reasoning"})
	}
	if isOff(s.SendEffort) {
		chosen = append(chosen, Adjustment{Name: "reasoning_effort"})
	}
	if isOff(s.CacheMarkers) {
		chosen = append(chosen, Adjustment{Name: "cache_control"})
	}
	return chosen
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

func isChosen(word string) bool { return word != "" && word != "auto" }

func (s *Settings) hasExtra(fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return s.ExtraBody[field] != nil })
}

func inExtraBody(fields ...string) func(*Settings, string) bool {
	return func(s *Settings, _ string) bool { return s.hasExtra(fields...) }
}

func effortIsSet(s *Settings, _ string) bool {
	return s.SendEffort != nil && *s.SendEffort || s.hasExtra("reasoning_effort", "thinking")
}

func fieldIsSet(s *Settings, field string) bool {
	return field == "reasoning_content" && s.SendReasoning != nil || s.hasExtra(field)
}
