package doubao

import (
	"maps"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
)

const (
	// maxInputTokens is far below any model's window, since a new conversation must fit into one message.
	maxInputTokens  = 65536
	maxOutputTokens = 32000
)

// Doubao's numbers for the efforts.
const (
	levelLow    = 3
	levelMedium = 4
	levelHigh   = 5
	levelXHigh  = 6
	levelMax    = 7
	// levelAutoMedium is the middle one of the model Auto.
	levelAutoMedium = 8
)

// effortWords are in rising order.
func effortWords() []string { return []string{"low", "medium", "high", "xhigh", "max"} }

// effortWord is empty for a level that has no name.
func effortWord(level int) string {
	switch level {
	case levelLow:
		return "low"
	case levelMedium, levelAutoMedium:
		return "medium"
	case levelHigh:
		return "high"
	case levelXHigh:
		return "xhigh"
	case levelMax:
		return "max"
	default:
		return ""
	}
}

// efforts has Doubao's level for each effort that a model offers.
type efforts map[string]int

func standardEfforts() efforts {
	return efforts{"low": levelLow, "medium": levelMedium, "high": levelHigh}
}

func (e efforts) words() []string {
	return slices.DeleteFunc(effortWords(), func(word string) bool { return e[word] == 0 })
}

// nearest returns the wanted effort, else the next higher one on offer, else the highest.
func (e efforts) nearest(wanted string) string {
	switch {
	case wanted == "none", wanted == "minimal":
		wanted = "low"
	case !slices.Contains(effortWords(), wanted):
		wanted = "high"
	}
	words := effortWords()
	for _, word := range words[slices.Index(words, wanted):] {
		if e[word] != 0 {
			return word
		}
	}
	for _, word := range slices.Backward(words) {
		if e[word] != 0 {
			return word
		}
	}
	return ""
}

// catalogRow is one model, as the cache file holds it.
type catalogRow struct {
	ID              string   `json:"id"`
	Key             string   `json:"modelItemKey"`
	Name            string   `json:"displayName"`
	ProviderID      string   `json:"providerId"`
	Levels          []string `json:"supportedReasoningLevels"`
	DefaultLevel    string   `json:"defaultReasoningLevel"`
	MaxInputTokens  int      `json:"maxInputTokens"`
	MaxOutputTokens int      `json:"maxOutputTokens"`

	// A file without a version lacks these.
	Efforts efforts     `json:"reasoningEfforts"`
	ItemID  int64       `json:"itemId,omitzero"`
	Extra   jsonx.Value `json:"modelExtraParams,omitzero"`
}

func newRow(id, key, name, providerID string) catalogRow {
	row := catalogRow{ID: id, Key: key, Name: name, ProviderID: providerID, MaxInputTokens: maxInputTokens, MaxOutputTokens: maxOutputTokens}
	row.setEfforts(standardEfforts(), "high")
	return row
}

func (r *catalogRow) setEfforts(offered efforts, preferred string) {
	r.Efforts = offered
	r.Levels = offered.words()
	r.DefaultLevel = offered.nearest(preferred)
}

// knownModels keep their IDs wherever a menu has their keys. They are the list when no menu can be had.
func knownModels() []catalogRow {
	auto := newRow("work-auto", "9", "Auto", "")
	auto.Efforts["medium"] = levelAutoMedium
	return []catalogRow{
		auto,
		newRow("work-turbo", "4", "豆包 2.1 Turbo", ""),
		newRow("work-pro", "5", "豆包 2.1 Pro", ""),
		newRow("work-orange", "6", "Orange 5.0", ""),
		newRow("work-gemini-flash", "1946880770", "Gemini 3.7 Flash", "cis"),
		newRow("work-gpt-sol", "2123520258", "GPT-5.6 Sol", "cis"),
	}
}

// knownModel returns the zero row for any other key.
func knownModel(key string) catalogRow {
	for _, row := range knownModels() {
		if row.Key == key {
			return row
		}
	}
	return catalogRow{}
}

// migrate completes a row of a file without a version.
func (r *catalogRow) migrate() {
	offered := knownModel(r.Key).Efforts
	maps.DeleteFunc(offered, func(word string, _ int) bool { return !slices.Contains(r.Levels, word) })
	r.setEfforts(offered, r.DefaultLevel)
	r.MaxInputTokens = min(r.MaxInputTokens, maxInputTokens)
}

func (r *catalogRow) valid() bool {
	return r.ID != "" && r.Key != "" && r.Efforts[r.DefaultLevel] != 0 && (r.Extra == nil || jsonx.IsObject(r.Extra))
}

type modelMetadata struct {
	Key          string      `json:"model_item_key"`
	ProviderID   string      `json:"upstream_provider_id"`
	LocalRuntime bool        `json:"local_runtime"`
	Efforts      efforts     `json:"upstream_efforts"`
	ItemID       int64       `json:"item_id,omitzero"`
	Extra        jsonx.Value `json:"model_extra_params,omitzero"`
}

func modelsOf(rows []catalogRow) []providers.Model {
	models := make([]providers.Model, len(rows))
	for i, r := range rows {
		models[i] = providers.Model{
			ID:                    r.ID,
			DisplayName:           r.Name,
			ContextWindow:         r.MaxInputTokens,
			MaxInputTokens:        r.MaxInputTokens,
			MaxOutputTokens:       r.MaxOutputTokens,
			ReasoningLevels:       r.Efforts.words(),
			DefaultReasoningLevel: r.DefaultLevel,
			Metadata: jsonx.Marshal(modelMetadata{
				Key: r.Key, ProviderID: r.ProviderID, LocalRuntime: true, Efforts: r.Efforts, ItemID: r.ItemID, Extra: r.Extra,
			}),
		}
	}
	return models
}

// selectionOf names the request's model and effort as Doubao does.
func selectionOf(req *providers.Request) completion.Model {
	var metadata modelMetadata
	_ = jsonx.Unmarshal(req.Model.Metadata, &metadata) // modelsOf wrote it
	effort := req.Model.DefaultReasoningLevel
	if req.Effort != "" {
		effort = metadata.Efforts.nearest(req.Effort)
	}
	return completion.Model{
		Key: metadata.Key, ProviderID: metadata.ProviderID, Effort: metadata.Efforts[effort],
		ItemID: metadata.ItemID, Extra: string(metadata.Extra),
	}
}
