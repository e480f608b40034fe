package wire

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Content is a field that is a string or an array of T, decoded in one pass.
type Content[T any] struct {
	IsText bool
	Text   string
	Items  []T
	// Other is a value of any other type. Whether that is an error depends on fields that may come later.
	Other jsonx.Value
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (c *Content[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*c = Content[T]{}
	switch dec.PeekKind() {
	case 'n':
		return dec.SkipValue()
	case '"':
		text, err := jsonx.ReadText(dec)
		*c = Content[T]{IsText: true, Text: text}
		return err
	case '[':
		return json.UnmarshalDecode(dec, &c.Items)
	default:
		return json.UnmarshalDecode(dec, &c.Other)
	}
}

// MarshalJSONTo implements json.MarshalerTo.
func (c Content[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	switch {
	case c.IsText:
		return json.MarshalEncode(enc, c.Text)
	case c.Other != nil:
		return enc.WriteValue(c.Other)
	default:
		return json.MarshalEncode(enc, c.Items)
	}
}

// Absent reports whether the field was left out or null.
func (c *Content[T]) Absent() bool { return !c.IsText && c.Items == nil && c.Other == nil }

// Parts converts the content of a message. convert may return a part without a Kind, to leave it out.
func (c *Content[T]) Parts(field string, convert func(index int, item *T) (providers.Part, error)) ([]providers.Part, error) {
	if c.Other != nil {
		return nil, Invalid(field, "must be a string or an array")
	}
	if c.IsText {
		return []providers.Part{Text(c.Text)}, nil
	}
	parts := make([]providers.Part, 0, len(c.Items))
	for i := range c.Items {
		part, err := convert(i, &c.Items[i])
		if err != nil {
			return nil, Within(err, field, i)
		}
		if part.Kind != 0 {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// Text returns a text part.
func Text(text string) providers.Part { return providers.Part{Kind: providers.TextPart, Text: text} }

// ToolFound tells the model of a tool that the client's search has found.
func ToolFound(name string) string { return "The tool " + name + " is now available." }

// Call returns a call part. Blank arguments are an empty object.
func Call(id, name, arguments string) providers.Part {
	if strings.TrimSpace(arguments) == "" {
		arguments = "{}"
	}
	return providers.Part{Kind: providers.CallPart, CallID: id, Name: name, Text: arguments}
}

// Role reads the author of a message, other than a tool.
func Role(role string) (providers.Role, error) {
	switch role {
	case "system", "developer":
		return providers.System, nil
	case "user", "assistant":
		return providers.Role(role), nil
	default:
		return "", Invalid("role", "must be user, assistant, system or developer")
	}
}

// Media reads a data URL or a web address. Other schemes are refused, since a
// local upstream might open them.
func Media(field, location string) (*providers.Media, error) {
	scheme, rest, _ := strings.Cut(location, ":")
	switch strings.ToLower(scheme) {
	case "http", "https":
		return &providers.Media{URL: location}, nil
	case "data":
		head, data, _ := strings.Cut(rest, ",")
		if mediaType, ok := strings.CutSuffix(head, ";base64"); ok && data != "" {
			return &providers.Media{Type: mediaType, Base64: data}, nil
		}
	}
	return nil, Invalid(field, "must be an http(s) URL or a base64 data URL")
}

// Image returns the part for an image in OpenAI's protocols.
func Image(field, location, detail string) (providers.Part, error) {
	media, err := Media(field, location)
	if err != nil {
		return providers.Part{}, err
	}
	media.Detail = detail
	return providers.Part{Kind: providers.ImagePart, Media: media}, nil
}

// File is a document in OpenAI's protocols.
type File struct {
	Name string `json:"filename"`
	Data string `json:"file_data"`
	URL  string `json:"file_url"`
}

// Part returns the document part. prefix leads to the file's fields.
func (f File) Part(prefix string) (providers.Part, error) {
	location := cmp.Or(f.Data, f.URL)
	if location == "" {
		return providers.Part{}, Invalid(prefix+"file_data", "is required, since the gateway stores no files")
	}
	if !strings.Contains(location[:min(len(location), len("https:"))], ":") {
		location = "data:application/pdf;base64," + location
	}
	media, err := Media(prefix+"file_data", location)
	if err != nil {
		return providers.Part{}, err
	}
	media.Filename = f.Name
	return providers.Part{Kind: providers.DocumentPart, Media: media}, nil
}

// Schema returns a JSON Schema, or nil for none.
func Schema(field string, schema jsonx.Value) ([]byte, error) {
	if jsonx.Present(schema) != nil && schema.Kind() != '{' {
		return nil, Invalid(field, "must be an object")
	}
	return jsonx.Present(schema), nil
}

// Function is a tool's declaration in OpenAI's protocols.
type Function struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Parameters  jsonx.Value `json:"parameters"`
	Strict      *bool       `json:"strict"`
}

// Tool returns the tool. prefix leads to the function's fields.
func (f *Function) Tool(prefix string) (providers.Tool, error) {
	if f.Name == "" {
		return providers.Tool{}, Invalid(prefix+"name", "is required")
	}
	schema, err := Schema(prefix+"parameters", f.Parameters)
	return providers.Tool{Name: f.Name, Description: f.Description, Schema: schema, Strict: f.Strict}, err
}

// OutputSchema is the description of structured output that all three protocols share.
type OutputSchema struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Schema      jsonx.Value `json:"schema"`
	Strict      *bool       `json:"strict"`
}

// Format returns the output format of the given type. The fields name the type and the schema.
func (o OutputSchema) Format(typ, typeField, schemaField string) (providers.Format, error) {
	switch typ {
	case "", "text":
		return providers.Format{}, nil
	case "json_object":
		return providers.Format{JSON: true}, nil
	case "json_schema":
		if o.Schema.Kind() != '{' {
			return providers.Format{}, Invalid(schemaField, "must be an object")
		}
		return providers.Format{JSON: true, Schema: []byte(o.Schema), Name: o.Name, Description: o.Description, Strict: o.Strict}, nil
	default:
		return providers.Format{}, Invalid(typeField, "must be text, json_object or json_schema")
	}
}

// ToolMode reads tool_choice as a word, in OpenAI's protocols.
func ToolMode(word string) (providers.ToolMode, error) {
	switch mode := providers.ToolMode(word); mode {
	case providers.ToolAuto, providers.ToolNone, providers.ToolRequired:
		return mode, nil
	default:
		return "", Invalid("tool_choice", "must be auto, none, required, or an object that names a tool")
	}
}
