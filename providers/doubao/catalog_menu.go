package doubao

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers/internal/shape"
)

const (
	maxMenuDepth  = 20
	maxMenuModels = 500
	workAgentMode = "1"
)

// fetchMenu returns the models that the account can use in Work mode, and at least one.
func fetchMenu(ctx context.Context, client *doubaoaccount.Client, recorder *shape.Recorder) ([]catalogRow, error) {
	query := struct {
		LanguageCode string `json:"language_code"`
		BotID        string `json:"bot_id"`
	}{"zh", doubaoaccount.BotID}
	var reply jsonx.Value
	if err := client.Call(ctx, doubaoaccount.Request{Path: "/alice/slot/action_bar_v3/brief_list", Body: query, Shape: recorder}, &reply); err != nil {
		return nil, err
	}

	entries, found := workEntries(reply)
	recorder.Set("work_mode", strconv.FormatBool(found))
	if !found {
		entries = entriesAnywhere(nil, reply, maxMenuDepth)
	}
	rows := rowsOf(entries, recorder)
	recorder.Add("rows_received", len(entries))
	recorder.Add("rows_dropped", len(entries)-len(rows))
	if len(rows) > 0 {
		return rows, nil
	}
	if len(entries) > 0 {
		return nil, client.Invalid(fmt.Sprintf("a model menu in which every entry (%d) is locked or has no key", len(entries)))
	}
	noteMenuPath(reply, recorder)
	return nil, client.Invalid("a model menu without models")
}

// at follows a path of member names. Any level may be JSON inside a string.
func at(value jsonx.Value, path ...string) jsonx.Value {
	for _, name := range path {
		var next jsonx.Value
		for _, member := range jsonx.Members(unquoted(value)) {
			if member.Name == name {
				next = member.Value
			}
		}
		value = next
	}
	return value
}

func unquoted(value jsonx.Value) jsonx.Value {
	if value.Kind() == '"' {
		return jsonx.Value(jsonx.Text(value))
	}
	return value
}

// items returns the elements of an array, and nil for any other value.
func items(value jsonx.Value) (list []jsonx.Value) {
	_ = jsonx.Unmarshal(unquoted(value), &list)
	return list
}

// workEntries returns the Work mode's own entries, and the shared ones that it admits.
func workEntries(reply jsonx.Value) (entries []jsonx.Value, found bool) {
	for _, bar := range items(at(reply, "data", "entry_list")) {
		menu := at(bar, "active_switch_conf", "menu_conf_v2")
		for _, mode := range items(at(menu, "mode_list", "item_list")) {
			if jsonx.Text(at(mode, "agent_mode")) != workAgentMode {
				continue
			}
			found = true
			entries = append(entries, items(at(mode, "model_list", "item_list"))...)
			entries = append(entries, admitted(items(at(menu, "model_list", "item_list")), at(mode, "support_models"))...)
			break
		}
	}
	return entries, found
}

func admitted(shared []jsonx.Value, supported jsonx.Value) (entries []jsonx.Value) {
	if jsonx.Present(supported) == nil {
		return shared
	}
	named := map[string]bool{}
	for _, item := range items(supported) {
		named[cmp.Or(jsonx.Text(item), keyIn(item))] = true
	}
	for _, entry := range shared {
		if key := keyIn(entry); named[key] || key == "" { // one without a key is to be reported
			entries = append(entries, entry)
		}
	}
	return entries
}

func keyIn(entry jsonx.Value) string { return jsonx.Text(at(entry, "model_item_key")) }

// entriesAnywhere is for a reply whose menu has moved.
func entriesAnywhere(entries []jsonx.Value, value jsonx.Value, depth int) []jsonx.Value {
	if depth < 0 {
		return entries
	}
	switch value.Kind() {
	case '[':
		for _, item := range items(value) {
			entries = entriesAnywhere(entries, item, depth-1)
		}
	case '{':
		if keyIn(value) != "" && jsonx.Text(at(value, "name")) != "" {
			entries = append(entries, value)
		}
		for _, member := range jsonx.Members(value) {
			entries = entriesAnywhere(entries, member.Value, depth-1)
		}
	}
	return entries
}

// noteMenuPath names the fields at the place where the way to the models ends.
func noteMenuPath(value jsonx.Value, recorder *shape.Recorder) {
	where := "reply"
	for _, name := range []string{"data", "entry_list", "active_switch_conf", "menu_conf_v2", "model_list", "item_list"} {
		next := at(value, name)
		if list := items(next); len(list) > 0 {
			next = list[0]
		}
		if !jsonx.IsObject(unquoted(next)) {
			break
		}
		where = name
		value = next
	}
	recorder.Unknown(where, unquoted(value))
}

// rowsOf leaves out the entries that are locked, unreadable or repeated.
func rowsOf(entries []jsonx.Value, recorder *shape.Recorder) (rows []catalogRow) {
	seen := map[string]bool{}
	for _, entry := range entries {
		key := keyIn(entry)
		if key == "" {
			recorder.Unknown("model", entry, "name")
			continue
		}
		if seen[key] || len(rows) == maxMenuModels {
			continue
		}
		seen[key] = true
		if isLocked(entry) {
			recorder.Add("rows_locked", 1)
		} else {
			rows = append(rows, rowOf(key, entry, recorder))
		}
	}
	assignIDs(rows)
	return rows
}

func isLocked(entry jsonx.Value) bool {
	plan := at(entry, "subscribe_config")
	return doubaoaccount.IsSet(at(plan, "need_upgrade")) || doubaoaccount.IsSet(at(plan, "disabled")) || doubaoaccount.IsSet(at(entry, "disabled"))
}

// rowOf has no ID yet, unless the key is a known one.
func rowOf(key string, entry jsonx.Value, recorder *shape.Recorder) catalogRow {
	known := knownModel(key)
	extra := unquoted(at(entry, "model_extra_params"))
	name := cmp.Or(jsonx.Text(at(entry, "name")), known.Name, key)
	row := newRow(known.ID, key, name, cmp.Or(jsonx.Text(at(extra, "provider_id")), known.ProviderID))
	if id, err := strconv.ParseInt(jsonx.Text(at(entry, "item_id")), 10, 64); err == nil {
		row.ItemID = id
	}
	if jsonx.IsObject(extra) && len(jsonx.Members(extra)) > 0 {
		row.Extra = extra
	}
	row.setEfforts(effortsIn(at(entry, "reasoning_effort_config"), recorder))
	return row
}

func effortsIn(config jsonx.Value, recorder *shape.Recorder) (offered efforts, preferred string) {
	standard := levelIn(at(config, "default_level"))
	offered = efforts{}
	for _, option := range items(at(config, "option_list")) {
		level := levelIn(at(option, "level"))
		word := effortWord(level)
		switch {
		case word == "":
			recorder.Add("efforts_dropped", 1)
		case offered[word] == 0, level == standard:
			offered[word] = level
		}
	}
	preferred = effortWord(standard)
	if len(offered) == 0 {
		offered = standardEfforts()
		if preferred != "" {
			offered[preferred] = standard
		}
	}
	return offered, cmp.Or(preferred, "high")
}

func levelIn(value jsonx.Value) int {
	level, _ := strconv.Atoi(jsonx.Text(value)) // zero is no level
	return level
}
