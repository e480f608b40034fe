package traesim

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// schema keeps keywords raw, so that data under const, default and enum is
// never mistaken for a schema.
type schema map[string]json.RawMessage

// checkParameters accepts the part of JSON Schema that Trae is known to take.
func checkParameters(text string) error {
	var root schema
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return fmt.Errorf("parameters does not hold a JSON object: %w", err)
	}
	if string(root["type"]) != `"object"` || root["properties"] == nil {
		return errors.New(`parameters needs "type":"object" and properties`)
	}
	return checkSchema("parameters", json.RawMessage(text))
}

func checkSchema(path string, raw json.RawMessage) error {
	var s schema
	if json.Unmarshal(raw, &s) != nil || s == nil {
		return fmt.Errorf("%s is not an object", path)
	}
	for keyword, value := range s {
		if err := checkKeyword(path+"."+keyword, keyword, value); err != nil {
			return err
		}
	}
	return nil
}

func checkKeyword(path, keyword string, value json.RawMessage) error {
	switch keyword {
	case "definitions":
		return fmt.Errorf("%s must be called $defs", path)
	case "$ref":
		var ref string
		if json.Unmarshal(value, &ref) != nil || strings.HasPrefix(ref, "#/") && !strings.HasPrefix(ref, "#/$defs/") {
			return fmt.Errorf("%s points outside $defs", path)
		}
	case "additionalProperties":
		if string(value) != "false" {
			return checkSchema(path, value)
		}
	case "properties", "patternProperties", "$defs":
		var named schema
		if json.Unmarshal(value, &named) != nil || named == nil {
			return fmt.Errorf("%s is not an object", path)
		}
		for name, sub := range named {
			if err := checkSchema(path+"."+name, sub); err != nil {
				return err
			}
		}
	case "items", "prefixItems", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains", "propertyNames":
		var list []json.RawMessage
		if json.Unmarshal(value, &list) != nil {
			return checkSchema(path, value)
		}
		for i, sub := range list {
			if err := checkSchema(fmt.Sprintf("%s[%d]", path, i), sub); err != nil {
				return err
			}
		}
	}
	return nil
}
