package adjust

import (
	"bytes"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// maxInlinedBytes bounds the growth of one schema, since references can double it at every level.
const maxInlinedBytes = 256 << 10

// inliner replaces the references of one schema by their targets.
type inliner struct {
	root jsonx.Value
	// all is false if only references with a keyword beside them are refused.
	all     bool
	budget  int
	targets map[string]jsonx.Value
}

func newInliner(root jsonx.Value, all bool) *inliner {
	return &inliner{root: root, all: all, budget: maxInlinedBytes, targets: map[string]jsonx.Value{}}
}

func inlineRefs(d *Draft, which string) {
	all := which == "all"
	d.editSchemas("schema_ref", "", func(schema jsonx.Value) jsonx.Value {
		if !bytes.Contains(schema, []byte(`"$`)) && !bytes.Contains(schema, []byte(`"definitions"`)) {
			return nil
		}
		return newInliner(schema, all).inline(schema, []string{"#"}, 0)
	})
}

// inline returns nil for no change. open are the references whose targets are being inlined.
func (in *inliner) inline(schema jsonx.Value, open []string, depth int) jsonx.Value {
	if depth > maxSchemaDepth {
		return nil
	}
	inner := func(value jsonx.Value) jsonx.Value { return in.inline(value, open, depth+1) }
	if schema.Kind() == '[' {
		return editItems(schema, inner)
	}
	node := objectOf(schema)
	changed := false
	for {
		ref := jsonx.Text(node.get("$ref"))
		if ref == "" || !in.all && len(node) == 1 {
			break
		}
		changed = true
		target := in.target(ref)
		if target == nil || slices.Contains(open, ref) || len(target) > in.budget {
			node = in.withoutTarget(node)
			break
		}
		in.budget -= len(target)
		open = append(slices.Clip(open), ref)
		node.remove("$ref")
		node = objectOf(Merge(target, node.encode()))
	}
	if in.all && (node.get("$defs") != nil || node.get("definitions") != nil) {
		node.remove("$defs")
		node.remove("definitions")
		changed = true
	}
	if changedInside := node.editInner(inner); !changed && !changedInside {
		return nil
	}
	return node.encode()
}

// withoutTarget is for a reference that cannot be inlined, such as a recursive one.
func (in *inliner) withoutTarget(node object) object {
	ref := node.get("$ref")
	if !in.all && node.get("properties") == nil {
		return object{{Name: "$ref", Value: ref}}
	}
	node.remove("$ref")
	if typ := objectOf(in.target(jsonx.Text(ref))).get("type"); typ != nil && node.get("type") == nil {
		node.set("type", typ)
	}
	return node
}

// target returns nil for a reference to anything but an object of this schema.
func (in *inliner) target(ref string) jsonx.Value {
	if known, ok := in.targets[ref]; ok {
		return known
	}
	var value jsonx.Value
	if slash := strings.LastIndexByte(ref, '/'); ref == "#" {
		value = in.root
	} else if slash > 0 && strings.Count(ref, "/") <= maxSchemaDepth {
		in.index(ref[:slash])
		value = in.targets[ref]
	}
	in.targets[ref] = value
	return value
}

// index notes every member of an object at once, so that many references cost one reading.
func (in *inliner) index(parent string) {
	if _, done := in.targets[parent+"/"]; done {
		return
	}
	in.targets[parent+"/"] = nil
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for _, member := range objectOf(in.target(parent)) {
		if member.Value.Kind() == '{' {
			in.targets[parent+"/"+escape.Replace(member.Name)] = member.Value
		}
	}
}

var unions = []string{"allOf", "anyOf", "oneOf"}

// flattenRootUnions makes one object of a union, with the properties of every branch.
func flattenRootUnions(d *Draft, _ string) {
	d.editSchemas("schema_root_union", `Of"`, func(schema jsonx.Value) jsonx.Value {
		root := objectOf(schema)
		if !slices.ContainsFunc(unions, func(union string) bool { return root.get(union) != nil }) {
			return nil
		}
		root = newInliner(schema, true).flatten(root, 0)
		root.set("type", jsonx.Value(`"object"`))
		return root.encode()
	})
}

func (in *inliner) flatten(node object, depth int) object {
	if target := in.target(jsonx.Text(node.get("$ref"))); target != nil && len(target) <= in.budget {
		in.budget -= len(target)
		node.remove("$ref")
		node = objectOf(Merge(target, node.encode()))
	}
	if depth > maxSchemaDepth {
		return node
	}
	var properties propertySet
	properties.add(node)
	required := requiredOf(node)
	for _, union := range unions {
		branches := itemsOf(node.get(union))
		node.remove(union)
		requiredBy := map[string]int{}
		for _, value := range branches {
			branch := in.flatten(objectOf(value), depth+1)
			properties.add(branch)
			for _, name := range requiredOf(branch) {
				requiredBy[name]++
				if (union == "allOf" || requiredBy[name] == len(branches)) && !slices.Contains(required, name) {
					required = append(required, name)
				}
			}
		}
	}
	node.set("properties", properties.encode())
	if len(required) > 0 {
		node.set("required", jsonx.Marshal(required))
	}
	return node
}

func requiredOf(node object) (names []string) {
	for _, name := range itemsOf(node.get("required")) {
		names = append(names, jsonx.Text(name))
	}
	return names
}

// propertySet collects each form that the branches give a property.
type propertySet struct {
	names []string
	forms map[string][]jsonx.Value
}

func (s *propertySet) add(branch object) {
	if s.forms == nil {
		s.forms = map[string][]jsonx.Value{}
	}
	for _, property := range objectOf(branch.get("properties")) {
		forms := s.forms[property.Name]
		if forms == nil {
			s.names = append(s.names, property.Name)
		}
		if !slices.ContainsFunc(forms, func(form jsonx.Value) bool { return bytes.Equal(form, property.Value) }) {
			s.forms[property.Name] = append(forms, property.Value)
		}
	}
}

func (s *propertySet) encode() jsonx.Value {
	var properties object
	for _, name := range s.names {
		forms := s.forms[name]
		value := forms[0]
		if len(forms) > 1 {
			value = object{{Name: "anyOf", Value: jsonx.Marshal(forms)}}.encode()
		}
		properties = append(properties, jsonx.Member{Name: name, Value: value})
	}
	return properties.encode()
}
