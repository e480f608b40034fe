package modellist

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

type anthropicHead struct {
	Type        string `json:"type,omitzero"`
	DisplayName string `json:"display_name,omitzero"`
	CreatedAt   string `json:"created_at,omitzero"`
	MaxInput    int    `json:"max_input_tokens,omitzero"`
	MaxOutput   int    `json:"max_tokens,omitzero"`
}

func headOf(route catalog.Route) anthropicHead {
	return anthropicHead{
		Type: "model", DisplayName: fullName(route), CreatedAt: "1970-01-01T00:00:00Z",
		MaxInput: cmp.Or(route.Model.MaxInputTokens, route.Model.ContextWindow), MaxOutput: route.Model.MaxOutputTokens,
	}
}

type support struct {
	Supported bool `json:"supported"`
}

type anthropicModel struct {
	ID           string        `json:"id"`
	Head         anthropicHead `json:",embed"`
	Common       common        `json:",embed"`
	Capabilities struct {
		Thinking struct {
			Supported bool `json:"supported"`
			Types     struct {
				Adaptive support `json:"adaptive"`
				Enabled  support `json:"enabled"`
			} `json:"types"`
		} `json:"thinking"`
		Effort struct {
			Supported bool               `json:"supported"`
			Levels    map[string]support `json:",embed"`
		} `json:"effort"`
		Images support `json:"image_input"`
	} `json:"capabilities"`
}

// ClaudeCode returns Anthropic's list with the IDs that Claude Code needs: it
// discards one without "claude-", and reads "[1m]" as a window of a million tokens.
func (l List) ClaudeCode(query url.Values) (any, error) {
	return l.anthropic(query, func(route catalog.Route) string {
		if window(route) >= 1_000_000 {
			return "claude-" + route.ID + "[1m]"
		}
		return "claude-" + route.ID
	})
}

// Anthropic returns the list for Anthropic's SDKs, or the page of it that the query asks for.
func (l List) Anthropic(query url.Values) (any, error) {
	return l.anthropic(query, func(route catalog.Route) string { return route.ID })
}

func (l List) anthropic(query url.Values, idOf func(catalog.Route) string) (any, error) {
	page, hasMore, err := pageOf(l.Routes, idOf, query)
	if err != nil {
		return nil, err
	}
	list := struct {
		Object  string        `json:"object"`
		Data    []jsonx.Value `json:"data"`
		HasMore bool          `json:"has_more"`
		FirstID *string       `json:"first_id"`
		LastID  *string       `json:"last_id"`
	}{Object: "list", HasMore: hasMore}
	for _, route := range page {
		model := anthropicModel{ID: idOf(route), Head: headOf(route), Common: l.common(route)}
		canThink := thinks(route)
		thinking := &model.Capabilities.Thinking
		thinking.Supported = canThink
		thinking.Types.Adaptive.Supported = canThink
		thinking.Types.Enabled.Supported = canThink
		effort := &model.Capabilities.Effort
		effort.Supported = canThink
		effort.Levels = map[string]support{}
		for _, level := range []string{"none", "low", "medium", "high", "xhigh", "max"} {
			effort.Levels[level] = support{canThink && slices.Contains(reasoningLevels(route), level)}
		}
		model.Capabilities.Images.Supported = route.Model.Images
		list.Data = append(list.Data, withMetadata(model, route))
		list.FirstID = cmp.Or(list.FirstID, &model.ID)
		list.LastID = &model.ID
	}
	return list, nil
}

// thinks is false if the model's catalog says that it cannot. The gateway takes
// both types of thinking for any other model, and translates them.
func thinks(route catalog.Route) bool {
	var traits struct {
		Thinking string `json:"thinking_type"`
	}
	_ = jsonx.Unmarshal(route.Model.Metadata, &traits) // most models have no such metadata
	return traits.Thinking != "none" && !slices.Equal(route.Model.ReasoningLevels, []string{"none"})
}
