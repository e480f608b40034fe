package adjust

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// EncodeExtraBody checks extra_body, and returns it as JSON with sorted keys, or nil if it is empty.
func (s *Settings) EncodeExtraBody() (jsonx.Value, error) {
	if len(s.ExtraBody) == 0 {
		return nil, nil
	}
	for _, field := range []string{"model", "messages", "input", "stream"} {
		if s.hasExtra(field) {
			return nil, fmt.Errorf("extra_body cannot set %s, which x-adapter writes itself; remove it", field)
		}
	}
	encoded, err := json.Marshal(s.ExtraBody)
	if err != nil {
		return nil, fmt.Errorf("extra_body holds a value that JSON cannot, such as nan or inf: %w", err)
	}
	return encoded, nil
}

// Merge lays one JSON value over another. Objects are merged, and anything else is replaced.
func Merge(base, over jsonx.Value) jsonx.Value {
	if base.Kind() != '{' || over.Kind() != '{' {
		return over
	}
	merged := objectOf(base)
	for _, member := range jsonx.Members(over) {
		merged.set(member.Name, Merge(merged.get(member.Name), member.Value))
	}
	return merged.encode()
}

// mergedTables is Merge for TOML tables.
func mergedTables(base, over map[string]any) map[string]any {
	if len(over) == 0 {
		return base
	}
	merged := maps.Clone(over)
	for name, value := range base {
		baseTable, baseIsTable := value.(map[string]any)
		overTable, overIsTable := over[name].(map[string]any)
		if baseIsTable && overIsTable {
			merged[name] = mergedTables(baseTable, overTable)
		} else if over[name] == nil {
			merged[name] = value
		}
	}
	return merged
}

// object is a JSON object that keeps the order of its members.
type object []jsonx.Member

func objectOf(value []byte) object { return jsonx.Members(value) }

func (o object) get(name string) jsonx.Value {
	for _, member := range o {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

func (o *object) set(name string, value jsonx.Value) {
	for i := range *o {
		if (*o)[i].Name == name {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, jsonx.Member{Name: name, Value: value})
}

// remove reports whether there was such a member.
func (o *object) remove(name string) bool {
	before := len(*o)
	*o = slices.DeleteFunc(*o, func(member jsonx.Member) bool { return member.Name == name })
	return len(*o) < before
}

func (o object) encode() jsonx.Value {
	if len(o) == 0 {
		return jsonx.Value("{}")
	}
	return jsonx.Object(o)
}
