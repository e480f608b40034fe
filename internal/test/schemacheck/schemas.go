package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const documentURL = "file:///openapi.json"

// schemas validates against the components of one OpenAPI file.
type schemas struct {
	compiler *jsonschema.Compiler
	// events maps the type of each streaming event to the name of its schema.
	events    map[string]string
	used      map[string]bool
	validated int
}

func loadSchemas(file string) (*schemas, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	s := &schemas{compiler: jsonschema.NewCompiler(), events: map[string]string{}, used: map[string]bool{}}
	for name, schema := range gjson.GetBytes(data, "components.schemas").Map() {
		if strings.HasSuffix(name, "StreamingEvent") {
			s.events[schema.Get("properties.type.enum.0").Str] = name
		}
	}
	return s, s.compiler.AddResource(documentURL, document)
}

func (s *schemas) validateEvent(event string) error {
	name, known := s.events[gjson.Get(event, "type").Str]
	if !known {
		return fmt.Errorf("the schema has no such event: %s", event)
	}
	return s.validate(name, event)
}

// validate also proves that the schema can fail: it must refuse the object once its type is taken out.
func (s *schemas) validate(name, object string) error {
	schema, err := s.compiler.Compile(documentURL + "#/components/schemas/" + name)
	if err != nil {
		return err
	}
	if err := check(schema, object); err != nil {
		return fmt.Errorf("%w\nin %s", err, object)
	}
	typeField := "type"
	if gjson.Get(object, "object").Exists() {
		typeField = "object"
	}
	broken, err := sjson.Delete(object, typeField)
	if err != nil {
		return err
	}
	if check(schema, broken) == nil {
		return fmt.Errorf("%s accepts an object without %q, so it checks nothing", name, typeField)
	}
	s.used[name] = true
	s.validated++
	return nil
}

func check(schema *jsonschema.Schema, object string) error {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(object))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

func (s *schemas) requireUsed(names []string) error {
	for _, name := range names {
		if !s.used[name] {
			return fmt.Errorf("no valid %s was seen", name)
		}
	}
	return nil
}
