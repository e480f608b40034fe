package adjust

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// maxSchemaDepth bounds the work on one schema. What lies deeper is left as it is.
const maxSchemaDepth = 32

var (
	// These keywords hold schemas: by name, and one or in a list. Any other holds data, which is never edited.
	namedSchemas = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
	innerSchemas = []string{"items", "prefixItems", "additionalItems", "additionalProperties", "unevaluatedProperties", "propertyNames",
		"contains", "not", "if", "then", "else", "anyOf", "oneOf", "allOf"}

	// optionalKeywords only narrow or describe a value, so a schema keeps every property without them.
	optionalKeywords = []string{"$schema", "$id", "$comment", "additionalProperties", "const", "contentEncoding", "contentMediaType", "default",
		"dependentRequired", "deprecated", "examples", "exclusiveMaximum", "exclusiveMinimum", "format", "maxItems", "maxLength", "maxProperties",
		"maximum", "minItems", "minLength", "minProperties", "minimum", "multipleOf", "nullable", "pattern", "patternProperties", "propertyNames",
		"readOnly", "title", "unevaluatedProperties", "uniqueItems", "writeOnly"}
)

// typeSchemaRoots gives each tool's schema the type that lenient servers take for granted.
func (d *Draft) typeSchemaRoots() {
	if !slices.ContainsFunc(d.Tools, lacksObjectType) {
		return
	}
	d.Tools, _ = edited(d.Tools, func(_ int, tool *providers.Tool) bool {
		if !lacksObjectType(*tool) {
			return false
		}
		root := objectOf(tool.Schema)
		root.set("type", jsonx.Value(`"object"`))
		tool.Schema = json.RawMessage(root.encode())
		return true
	})
}

func lacksObjectType(tool providers.Tool) bool {
	if tool.Schema == nil || bytes.HasPrefix(tool.Schema, []byte(`{"type":"object"`)) {
		return false
	}
	return gjson.GetBytes(tool.Schema, "type").Str != "object"
}

// editSchemas edits the schemas of tools and of the output that hold marker. edit returns nil for no change.
func (d *Draft) editSchemas(name, marker string, edit func(schema jsonx.Value) jsonx.Value) {
	replace := func(schema *json.RawMessage) bool {
		if !bytes.Contains(*schema, []byte(marker)) {
			return false
		}
		changed := edit(jsonx.Value(*schema))
		if changed == nil {
			return false
		}
		*schema = json.RawMessage(changed)
		d.Drop(name)
		return true
	}
	d.Tools, _ = edited(d.Tools, func(_ int, tool *providers.Tool) bool { return replace(&tool.Schema) })
	replace(&d.Format.Schema)
}

// walk edits a schema, or a list of them, and every schema inside. It returns nil for no change.
func walk(schema jsonx.Value, depth int, edit func(node *object) (changed bool)) jsonx.Value {
	if depth > maxSchemaDepth {
		return nil
	}
	inner := func(value jsonx.Value) jsonx.Value { return walk(value, depth+1, edit) }
	if schema.Kind() == '[' {
		return editItems(schema, inner)
	}
	node := objectOf(schema)
	changed := edit(&node)
	if changedInside := node.editInner(inner); !changed && !changedInside {
		return nil
	}
	return node.encode()
}

// editInner edits the schemas directly inside a schema. edit returns nil for no change.
func (o object) editInner(edit func(jsonx.Value) jsonx.Value) (changed bool) {
	for i, member := range o {
		var value jsonx.Value
		if slices.Contains(namedSchemas, member.Name) {
			value = editMembers(member.Value, edit)
		} else if slices.Contains(innerSchemas, member.Name) {
			value = edit(member.Value)
		}
		if value != nil {
			o[i].Value = value
			changed = true
		}
	}
	return changed
}

func editMembers(value jsonx.Value, edit func(jsonx.Value) jsonx.Value) jsonx.Value {
	members, changed := edited(objectOf(value), func(_ int, member *jsonx.Member) bool {
		member.Value = edit(member.Value)
		return member.Value != nil
	})
	if !changed {
		return nil
	}
	return jsonx.Object(members)
}

func editItems(value jsonx.Value, edit func(jsonx.Value) jsonx.Value) jsonx.Value {
	items, changed := edited(itemsOf(value), func(_ int, item *jsonx.Value) bool {
		*item = edit(*item)
		return *item != nil
	})
	if !changed {
		return nil
	}
	return jsonx.Marshal(items)
}

func itemsOf(list jsonx.Value) (items []jsonx.Value) {
	_ = jsonx.Unmarshal(list, &items) // anything else has none
	return items
}

// rareSyntax is what many regular expression engines lack: Unicode classes, lookaround and back references.
var rareSyntax = anyOf(`\\[pk0-9]`, `\\u\{`, `\(\?[=!<]`)

// removeRarePatterns removes the patterns with rare syntax. If that is not enough, the row of keywords removes all.
func removeRarePatterns(d *Draft, _ string) {
	d.editSchemas("schema_pattern", `"pattern"`, func(schema jsonx.Value) jsonx.Value {
		return walk(schema, 0, func(node *object) bool {
			if !rareSyntax().MatchString(jsonx.Text(node.get("pattern"))) {
				return false
			}
			return node.remove("pattern")
		})
	})
}

var (
	aboutSchema = anyOf(`schema`, `parameters`, `function_?declarations`, `\btools\b`, `grammar`)
	badPattern  = anyOf(`is not a ~regex`, `invalid (?:regex|regular expression)`, `pattern must start with`)
	badFormat   = anyOf(`is not a valid format`, `only ~enum~ and ~date-time~ are supported`, `format ~[\w-]+~ is not supported`, `unsupported (?:string )?format`)
	badKeywords = anyOf(`(?:unsupported|not supported|unimplemented)[^.:]{0,30}:? \W{0,3}(` + fieldList + `)`)
)

func refusedKeywords(w *words, d *Draft) []string {
	if !aboutSchema().MatchString(w.text) {
		return nil
	}
	named := w.unknownFields()
	for _, list := range w.find(badKeywords) {
		named = append(named, strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(", '\"`\\[].", r) })...)
	}
	if w.find(badFormat) != nil {
		named = append(named, "format")
	}
	if !d.hasRarePattern() && w.find(badPattern) != nil {
		named = append(named, "pattern")
	}
	return slices.DeleteFunc(slices.Clone(optionalKeywords), func(keyword string) bool { return !slices.Contains(named, keyword) })
}

func (d *Draft) hasRarePattern() bool {
	trial := Draft{Request: d.Request}
	removeRarePatterns(&trial, "")
	return trial.Dropped != nil
}

// removeKeyword keeps what a more common keyword can say in its place.
func removeKeyword(d *Draft, keyword string) {
	if !slices.Contains(optionalKeywords, keyword) {
		return
	}
	inclusive := map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}[keyword]
	d.refusedKeywords = append(d.refusedKeywords, keyword)
	d.editSchemas("schema_keyword:"+keyword, `"`+keyword+`"`, func(schema jsonx.Value) jsonx.Value {
		return walk(schema, 0, func(node *object) bool {
			value := node.get(keyword)
			if keyword == "const" && value != nil {
				node.set("enum", jsonx.Marshal([]jsonx.Value{value}))
			}
			if inclusive != "" && value.Kind() == '0' && node.get(inclusive) == nil && !slices.Contains(d.refusedKeywords, inclusive) {
				node.set(inclusive, value)
			}
			return node.remove(keyword)
		})
	})
}
