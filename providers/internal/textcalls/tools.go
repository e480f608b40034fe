package textcalls

import (
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Callable returns the client's tools that the request lets the model call.
func Callable(req *providers.Request) []providers.Tool {
	if req.ToolChoice.Mode == providers.ToolNone {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(req.Tools), func(tool providers.Tool) bool {
		choosesAnother := req.ToolChoice.Name != "" && req.ToolChoice.Name != tool.Name
		return tool.Hosted != "" || choosesAnother
	})
}

// offered holds the callable tools by name.
type offered map[string]*tool

func offeredBy(req *providers.Request) offered {
	tools := offered{}
	for _, declared := range Callable(req) {
		tools[declared.Name] = &tool{name: declared.Name, rawSchema: declared.Schema}
	}
	return tools
}

// find returns a tool with its schema decoded.
func (o offered) find(name string) (*tool, error) {
	found := o[name]
	if found == nil {
		return nil, errNotOffered
	}
	if found.rawSchema != nil {
		_ = jsonx.Unmarshal(found.rawSchema, &found.schema) // what is not a schema demands nothing
		found.rawSchema = nil
	}
	return found, nil
}

type tool struct {
	name      string
	rawSchema []byte
	schema    struct {
		Properties map[string]jsonx.Value `json:"properties"`
		Required   jsonx.Value            `json:"required"`
	}
}

// check reports why these arguments cannot be passed on.
func (t *tool) check(arguments jsonx.Value) error {
	if arguments.Kind() != '{' {
		return errNotAnObject
	}
	if !isStrictJSON(arguments) {
		return errBadJSON
	}
	given := map[string]bool{}
	for _, member := range jsonx.Members(arguments) {
		given[member.Name] = true
	}
	for _, name := range stringsOf(t.schema.Required) {
		if !given[name] {
			return errMissing
		}
	}
	return nil
}

// value turns the raw text of an argument into JSON. kind is the type that the markup
// gives it, if any. Without one, the schema decides.
func (t *tool) value(name, kind, text string) (jsonx.Value, error) {
	asString := jsonx.AppendString(nil, text)
	asJSON := jsonx.Value(strings.Trim(text, whiteSpace))
	if kind == "true" || kind == "string" { // string="true", or type="string"
		return asString, nil
	}
	if kind != "" {
		if !isStrictJSON(asJSON) {
			return nil, errWrongType
		}
		return asJSON, nil
	}

	allowed := typesOf(t.schema.Properties[name], maxSchemaDepth)
	if strings.EqualFold(string(asJSON), "true") || strings.EqualFold(string(asJSON), "false") {
		asJSON = jsonx.Value(strings.ToLower(string(asJSON)))
	}
	for _, candidate := range typesParsing(asJSON) {
		if slices.Contains(allowed, candidate) {
			return asJSON, nil
		}
	}
	if len(allowed) == 0 || slices.Contains(allowed, "string") {
		return asString, nil
	}
	return nil, errWrongType
}

// typesParsing lists the JSON Schema types, other than string, that this text is a value of.
func typesParsing(text jsonx.Value) []string {
	if !isStrictJSON(text) {
		return nil
	}
	switch text.Kind() {
	case 'n':
		return []string{"null"}
	case 't', 'f':
		return []string{"boolean"}
	case '[':
		return []string{"array"}
	case '{':
		return []string{"object"}
	case '0':
		if strings.ContainsAny(string(text), ".eE") {
			return []string{"number"}
		}
		return []string{"integer", "number"}
	default:
		return nil
	}
}

// maxSchemaDepth bounds how far alternatives within alternatives are followed.
const maxSchemaDepth = 4

// typesOf lists the types that a property's schema allows.
func typesOf(schema jsonx.Value, depth int) []string {
	var property struct {
		Type  jsonx.Value   `json:"type"`
		AnyOf []jsonx.Value `json:"anyOf"`
		OneOf []jsonx.Value `json:"oneOf"`
	}
	if depth == 0 || jsonx.Unmarshal(schema, &property) != nil {
		return nil
	}
	types := stringsOf(property.Type)
	for _, alternative := range slices.Concat(property.AnyOf, property.OneOf) {
		types = append(types, typesOf(alternative, depth-1)...)
	}
	return types
}

// stringsOf reads one string, or a list of them.
func stringsOf(value jsonx.Value) []string {
	if value.Kind() == '"' {
		return []string{jsonx.Text(value)}
	}
	var list []string
	_ = jsonx.Unmarshal(value, &list) // anything else lists nothing
	return list
}
