package doubaosim

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Model is one entry of the Work mode's menu.
type Model struct {
	Key, Name string
	// Item is its item_id, which a request must name.
	Item int
	// Levels are its efforts. Without any, the menu is silent on them, and they are 3 to 5.
	Levels       []int
	DefaultLevel int
	// Provider is set for another maker's model, which has extra parameters.
	Provider string
	// Locked is a model that the account's plan lacks.
	Locked bool
}

// DefaultMenu has some of the long-known keys, two newer models, and a locked one.
func DefaultMenu() []Model {
	return []Model{
		{Key: "9", Name: "Simulated Auto", Item: 9, Levels: []int{3, 8, 5}, DefaultLevel: 5},
		{Key: "5", Name: "Simulated Pro", Item: 5, Levels: []int{3, 4}, DefaultLevel: 4},
		{Key: "4", Name: "Simulated Turbo", Item: 4, Locked: true},
		{Key: "1946880770", Name: "Simulated Flash", Item: 10001, Provider: "cis"},
		{Key: "2123520258", Name: "Simulated Sol", Item: 10001, Provider: "cis"},
		{Key: "person-simulated-v2-261017", Name: "Simulated V2", Item: 10002, Levels: []int{3, 5, 7}, DefaultLevel: 5, Provider: "maker"},
		{Key: "5255447810", Name: "Simulated 5.5", Item: 10001},
	}
}

var effortNames = map[int]string{3: "low", 4: "medium", 5: "high", 6: "xhigh", 7: "max", 8: "medium"}

// SetMenu replaces the account's models.
func (s *Server) SetMenu(models ...Model) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.menu = models
}

// extraParams are what a request for the model must carry.
func (m Model) extraParams() raw {
	if m.Provider == "" {
		return raw(`{"total_window_size":"256000"}`)
	}
	return fill(`{"total_window_size":"400000","memory_profile":"large","model_type":"custom","provider_id":%s}`, m.Provider)
}

func (m Model) entry() raw {
	entry := fill(`{"model_item_key":%s,"name":%s,"item_id":%s,"subscribe_config":{"need_upgrade":%s}}`, m.Key, m.Name, m.Item, m.Locked)
	if m.Provider != "" {
		entry = join(entry, fill(`{"model_extra_params":%s}`, string(m.extraParams())))
	}
	if m.Levels == nil {
		return entry
	}
	var options []raw
	for _, level := range m.Levels {
		options = append(options, fill(`{"level":%s}`, level))
	}
	return join(entry, fill(`{"reasoning_effort_config":{"default_level":%s,"option_list":%s}}`, m.DefaultLevel, options))
}

// catalog shares its list of models with the chat mode, whose model is not for Work.
func (s *Server) catalog(req request) (http.HandlerFunc, error) {
	entries, keys := []raw{Model{Key: "0", Name: "Simulated Chat"}.entry()}, []string{}
	s.mu.Lock()
	for _, model := range s.menu {
		entries = append(entries, model.entry())
		keys = append(keys, model.Key)
	}
	s.mu.Unlock()
	menu := fill(`{"code":0,"msg":"","data":{"entry_list":[{"action_bar_key":"other"},{"active_switch_conf":{"menu_conf_v2":{
		"mode_list":{"item_list":[{"mode_id":"1","agent_mode":2,"support_models":["0"]},{"mode_id":"3","agent_mode":1,"support_models":%s}]},
		"model_list":{"item_list":%s}}}}]}}`, keys, entries)
	return answer(menu), errors.Join(match(req.Body, fill(`{"language_code":"zh","bot_id":%s}`, botID)), req.checkReferer(""))
}

// model finds a model that the account can use with this effort.
func (s *Server) model(key string, effort int) (Model, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, model := range s.menu {
		levels := model.Levels
		if levels == nil {
			levels = []int{3, 4, 5}
		}
		if model.Key == key && !model.Locked && slices.Contains(levels, effort) {
			return model, nil
		}
	}
	return Model{}, fmt.Errorf("there is no model %q with the effort %d", key, effort)
}
