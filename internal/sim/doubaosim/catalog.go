package doubaosim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// providerOf has every model key, with the provider id that must accompany it.
var providerOf = map[string]string{"9": "", "4": "", "5": "", "6": "", "1946880770": "cis", "2123520258": "cis"}

var effortNames = map[int]string{3: "low", 4: "medium", 5: "high"}

// menu names only some of the models, as live catalogs do, and one that clients do not list.
const menu = `{"code":0,"msg":"","data":{"entry_list":[{"active_switch_conf":{"menu_conf_v2":{
	"mode_list":{"item_list":[{"mode_id":"3","agent_mode":1,"name":"Simulated Work"}]},
	"model_list":{"item_list":[
		{"model_item_key":"9","name":"Simulated Auto"},
		{"model_item_key":"5","name":"Simulated Pro",
			"reasoning_effort_config":{"default_level":4,"option_list":[{"level":3},{"level":4}]}},
		{"model_item_key":"1946880770","name":"Simulated Flash",
			"model_extra_params":{"total_window_size":"256000","model_type":"custom","provider_id":"cis"}},
		{"model_item_key":"777","name":"Simulated Unlisted"}]}}}}]}}`

func (s *Server) catalog(req request) (http.HandlerFunc, error) {
	var body uplink
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return nil, err
	}
	want := fill(`{"language_code":"zh","bot_id":%s,"conversation_id":%s}`, botID, body.Conversation)
	return answer(raw(menu)), errors.Join(match(req.Body, want), s.checkConversation(body.Conversation))
}

func checkModel(key string, effort int) error {
	if _, known := providerOf[key]; !known || effortNames[effort] == "" {
		return fmt.Errorf("there is no model %q with the effort %d", key, effort)
	}
	return nil
}
