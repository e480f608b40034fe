// Package modellist writes /v1/models in the dialects of OpenAI, Codex and Anthropic.
package modellist

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

// List is the models to show.
type List struct {
	Routes []catalog.Route
	// Default is the ID of the default model.
	Default string
}

// common is what all dialects say of a model.
type common struct {
	Provider    string      `json:"provider"`
	UpstreamID  string      `json:"upstream_id"`
	IsDefault   bool        `json:"is_default"`
	Load        *float64    `json:"model_load"`
	LoadPercent *float64    `json:"model_load_percent"`
	Hot         *float64    `json:"hot"`
	Quota       jsonx.Value `json:"quota"`
	Inputs      []string    `json:"input_modalities"`
	Cost        Cost        `json:"cost"`
	Prices      snakePrices `json:"prices"`
}

func (l List) common(route catalog.Route) common {
	model := route.Model
	return common{
		Provider: route.Provider.ID, UpstreamID: model.ID, IsDefault: route.ID == l.Default,
		Load: model.Load, LoadPercent: model.Load, Hot: model.Load, Quota: jsonx.Value(model.Quota), Inputs: route.Inputs(),
		Cost: CostOf(model.Cost), Prices: snakePrices(model.Prices),
	}
}

// withMetadata encodes an entry, and adds the provider's own fields that it lacks.
func withMetadata(entry any, route catalog.Route) jsonx.Value {
	members := jsonx.Members(jsonx.Marshal(entry))
	for _, own := range jsonx.Members(route.Model.Metadata) {
		if !slices.ContainsFunc(members, func(m jsonx.Member) bool { return m.Name == own.Name }) {
			members = append(members, own)
		}
	}
	return jsonx.Object(members)
}

func window(route catalog.Route) int {
	return cmp.Or(route.Model.ContextWindow, route.Model.MaxInputTokens)
}

func fullName(route catalog.Route) string {
	return route.Provider.Description.Name + " " + route.Model.DisplayName
}

func reasoningLevels(route catalog.Route) []string {
	if levels := route.Model.ReasoningLevels; len(levels) > 0 {
		return levels
	}
	return []string{"low", "medium", "high", "xhigh", "max"}
}

// Entry is a model as OpenAI lists it, with the fields that Anthropic's SDKs need too.
type Entry struct {
	ID       string      `json:"id"`
	Object   string      `json:"object"`
	Created  int         `json:"created"`
	OwnedBy  string      `json:"owned_by"`
	Root     string      `json:"root"`
	Parent   *string     `json:"parent"`
	Metadata jsonx.Value `json:"metadata"`

	Anthropic anthropicHead `json:",embed"`
}

// One returns the body of /v1/models/{id}.
func (l List) One(route catalog.Route) Entry {
	entry := l.entry(route)
	entry.Anthropic = headOf(route)
	return entry
}

func (l List) entry(route catalog.Route) Entry {
	model := route.Model
	return Entry{ID: route.ID, Object: "model", OwnedBy: route.Provider.ID, Root: route.ID, Metadata: withMetadata(struct {
		Common      common `json:",embed"`
		ConfigName  string `json:"config_name"`
		ModelName   string `json:"model_name"`
		DisplayName string `json:"display_name"`
		MaxOutput   int    `json:"max_tokens,omitzero"`
		MaxInput    int    `json:"prompt_max_tokens,omitzero"`
		Window      int    `json:"context_window_tokens,omitzero"`
	}{
		Common: l.common(route), ConfigName: cmp.Or(model.ConfigName, model.ID), ModelName: cmp.Or(model.ModelName, model.ID),
		DisplayName: model.DisplayName, MaxOutput: model.MaxOutputTokens, MaxInput: model.MaxInputTokens, Window: window(route),
	}, route)}
}

// OpenAI returns the plain list.
func (l List) OpenAI() any {
	list := struct {
		Object string  `json:"object"`
		Data   []Entry `json:"data"`
	}{Object: "list"}
	for _, route := range l.Routes {
		list.Data = append(list.Data, l.entry(route))
	}
	return list
}
