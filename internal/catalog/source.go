package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// listSource is what a provider's model lists depend on.
type listSource struct {
	// settings are by name. Those that are zero, or tagged `catalog:"ignore"`, are left out.
	settings map[string]any
	keys     []string
}

// newListSource takes a pointer to a provider's settings, and the fingerprints of its keys.
func newListSource(settings any, keys []string) listSource {
	source := listSource{settings: map[string]any{}, keys: keys}
	source.add("", reflect.ValueOf(settings).Elem())
	return source
}

func (s listSource) add(prefix string, settings reflect.Value) {
	for field, value := range settings.Fields() {
		tag := field.Tag.Get("setting")
		if tag == "" || field.Tag.Get("catalog") == "ignore" {
			continue
		}
		name, _, _ := strings.Cut(tag, ",")
		switch {
		case value.Kind() == reflect.Struct && name == "":
			s.add(prefix, value)
		case value.Kind() == reflect.Struct:
			s.add(prefix+name+".", value)
		case field.IsExported() && !value.IsZero():
			s.settings[prefix+name] = value.Interface()
		}
	}
}

func (s listSource) matches(other listSource) bool {
	return s.sharesKey(other.keys) && reflect.DeepEqual(s.settings, other.settings)
}

// sharesKey allows keys to be added or removed, as long as one stays.
func (s listSource) sharesKey(keys []string) bool {
	keyless := len(s.keys) == 0 && len(keys) == 0
	return keyless || slices.ContainsFunc(s.keys, func(key string) bool { return slices.Contains(keys, key) })
}

// digest stands for the settings in a file.
func (s listSource) digest() (string, error) {
	data, err := json.Marshal(s.settings) // it sorts the keys of maps
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:]), nil
}
