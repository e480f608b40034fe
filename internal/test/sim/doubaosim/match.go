package doubaosim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// A body is checked in two steps. The few values that a client chooses are read
// into a struct. The one body that is right for those values is then written
// out and compared, so that no field can be missing, extra or of another type.

// raw is JSON text.
type raw = json.RawMessage

// fill puts the JSON encoding of each value in place of a %s.
func fill(template string, values ...any) raw {
	encoded := make([]any, len(values))
	for i, value := range values {
		encoded[i] = sim.JSON(value)
	}
	return fmt.Appendf(nil, template, encoded...)
}

// join merges objects that have no member in common.
func join(first, second raw) raw {
	return slices.Concat(first[:len(first)-1], raw(","), second[1:])
}

// match names the first place at which got differs from want. Order and spacing
// do not count, not even in an object that is serialised into a string.
func match(got, want raw) error { return matchAt("body", got, want) }

func matchAt(path string, got, want raw) error {
	var gotTree, wantTree any
	if err := sim.DecodeStrictly(got, new(raw)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for tree, text := range map[*any]raw{&gotTree: got, &wantTree: want} {
		dec := json.NewDecoder(bytes.NewReader(text))
		dec.UseNumber()
		if err := dec.Decode(tree); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return differ(path, gotTree, wantTree)
}

func differ(path string, got, want any) error {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return differInMembers(path, got, want)
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if err := differ(fmt.Sprintf("%s[%d]", path, i), got[i], want[i]); err != nil {
					return err
				}
			}
			return nil
		}
	default:
		if got == want {
			return nil
		}
		gotText, isText := got.(string)
		if wantText, _ := want.(string); isText && strings.HasPrefix(wantText, "{") {
			return matchAt(path, raw(gotText), raw(wantText))
		}
	}
	return fmt.Errorf("%s is %.200s, want %.200s", path, sim.JSON(got), sim.JSON(want))
}

func differInMembers(path string, got, want map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		value, present := got[name]
		if !present {
			return fmt.Errorf("%s.%s is missing", path, name)
		}
		if err := differ(path+"."+name, value, want[name]); err != nil {
			return err
		}
	}
	for name := range got {
		if _, known := want[name]; !known {
			return fmt.Errorf("%s.%s is unknown", path, name)
		}
	}
	return nil
}
