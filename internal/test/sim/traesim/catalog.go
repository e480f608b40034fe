package traesim

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// Model is one entry of the catalog. A zero limit is not published.
type Model struct {
	ConfigName, ModelName, DisplayName string

	Functions  []string // the modes through which it can be called
	Efforts    []string
	Multimodal bool

	ContextWindow, MaxInput, MaxOutput int
}

// DefaultModels returns a model that has everything and one that has nothing.
func DefaultModels() []Model {
	return []Model{
		{
			ConfigName: "Sample-Pro", ModelName: "Sample-Pro__dev", DisplayName: "Sample Pro",
			Functions: []string{"chat_v3", "solo_agent"}, Efforts: []string{"light", "high", "extra_high"},
			Multimodal: true, ContextWindow: 200000, MaxInput: 168000, MaxOutput: 32000,
		},
		{ConfigName: "sample-lite", ModelName: "sample-lite-v2", Functions: []string{"solo_agent"}},
	}
}

type functionConfig struct {
	Function string  `json:"function,omitempty"`
	Entries  []entry `json:"config_info_list"`
}

type entry struct {
	ConfigName string `json:"config_name"`
	Invisible  bool   `json:"is_invisible_to_user"`
	Usage      string `json:"usage"`
	Display    struct {
		Name       string `json:"display_name,omitempty"`
		Multimodal bool   `json:"multimodal,omitempty"`
	} `json:"display_config"`
	Window struct {
		Dev int `json:"dev"`
	} `json:"context_window_tokens,omitzero"`
	Reasoning struct {
		Supported bool     `json:"support_thinking"`
		Options   []string `json:"options"`
	} `json:"reasoning_effort_config,omitzero"`
	Details []detail `json:"model_detail_list"`
}

type detail struct {
	ModelName string `json:"model_name"`
	MaxInput  int    `json:"prompt_max_tokens,omitempty"`
	MaxOutput int    `json:"max_tokens,omitempty"`
}

// entries lists a function's models. Like the real list, it also has rows that
// cannot be called.
func entries(models []Model, function string) []entry {
	list := []entry{
		{ConfigName: "internal-title", Usage: "summary"},
		{ConfigName: "internal-preview", Usage: "chat_completion", Invisible: true},
	}
	for _, m := range models {
		if !slices.Contains(m.Functions, function) {
			continue
		}
		e := entry{ConfigName: m.ConfigName, Usage: "chat_completion", Details: []detail{{m.ModelName, m.MaxInput, m.MaxOutput}}}
		e.Display.Name, e.Display.Multimodal = m.DisplayName, m.Multimodal
		e.Window.Dev = m.ContextWindow
		e.Reasoning.Supported, e.Reasoning.Options = len(m.Efforts) > 0, m.Efforts
		list = append(list, e)
	}
	return list
}

func batchCatalog(models []Model, body []byte) (http.HandlerFunc, error) {
	var req struct {
		Functions []string `json:"functions"`
		AgentType string   `json:"agent_type"`
		Current   struct {
			ConfigName string `json:"config_name"`
			Custom     bool   `json:"is_custom_model"`
		} `json:"current_config_info"`
		ModeType     int    `json:"mode_type"`
		AccessType   int    `json:"access_type"`
		ForceVIDs    string `json:"ab_force_vids"`
		AdvancedMode int    `json:"ab_autotest_advanced_mode"`
		ShowCustom   bool   `json:"show_custom_model"`
	}
	if err := sim.DecodeStrictly(body, &req); err != nil {
		return badCatalogRequest(), err
	}
	if len(req.Functions) == 0 {
		return badCatalogRequest(), errors.New("functions is empty")
	}
	var reply struct {
		Configs []functionConfig `json:"function_configs"`
	}
	// Trae does not promise the order of the request.
	for _, function := range slices.Backward(req.Functions) {
		reply.Configs = append(reply.Configs, functionConfig{function, entries(models, function)})
	}
	return sim.Status(http.StatusOK, sim.JSON(reply)), nil
}

func functionCatalog(models []Model, body []byte) (http.HandlerFunc, error) {
	var req struct {
		Function    string          `json:"function"`
		ConfigNames []string        `json:"config_names"`
		NeedPrompt  bool            `json:"need_prompt"`
		Current     json.RawMessage `json:"current_config_info"`
		PolyPrompt  bool            `json:"poly_prompt"`
		ModeType    *int            `json:"mode_type"`
		AgentType   *string         `json:"agent_type"`
	}
	if err := sim.DecodeStrictly(body, &req); err != nil {
		return badCatalogRequest(), err
	}
	if req.Function == "" {
		return badCatalogRequest(), errors.New("function is empty")
	}
	return sim.Status(http.StatusOK, sim.JSON(functionConfig{Entries: entries(models, req.Function)})), nil
}
