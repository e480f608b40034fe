package responses

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

// echo is what a response repeats of its request. The schema requires every field,
// so one that the request left out has OpenAI's default.
type echo struct {
	Echoed echoed `json:",embed"`

	Text struct {
		Format    echoedFormat `json:"format"`
		Verbosity string       `json:"verbosity,omitzero"`
	} `json:"text"`
	Reasoning struct {
		Effort  wire.Nullable `json:"effort"`
		Summary wire.Nullable `json:"summary"`
	} `json:"reasoning"`
	CacheKey    wire.Nullable `json:"prompt_cache_key"`
	Background  bool          `json:"background"`
	ServiceTier string        `json:"service_tier"`

	Truncation       string        `json:"truncation"`
	PresencePenalty  float64       `json:"presence_penalty"`
	FrequencyPenalty float64       `json:"frequency_penalty"`
	TopLogprobs      int           `json:"top_logprobs"`
	MaxToolCalls     *int          `json:"max_tool_calls"`
	SafetyIdentifier wire.Nullable `json:"safety_identifier"`
}

type echoedFormat struct {
	Type       string        `json:"type"`
	JSONSchema *echoedSchema `json:",embed"`
}

type echoedSchema struct {
	Name        string        `json:"name"`
	Description wire.Nullable `json:"description"`
	// Schema is always null, the only value that Open Responses allows.
	Schema *struct{} `json:"schema"`
	Strict bool      `json:"strict"`
}

func (in *request) echo(out *wire.Request) echo {
	e := echo{Echoed: in.Echoed, CacheKey: wire.Nullable(in.CacheKey), ServiceTier: "default"}
	e.Echoed.Store = new(out.Store)
	e.Echoed.Temperature = cmp.Or(in.Echoed.Temperature, new(1.0))
	e.Echoed.TopP = cmp.Or(in.Echoed.TopP, new(1.0))
	e.Echoed.ToolChoice = completeChoice(in.Echoed.ToolChoice)

	e.Reasoning.Effort = wire.Nullable(listed(out.Effort, "none", "low", "medium", "high", "xhigh"))
	e.Reasoning.Summary = wire.Nullable(listed(jsonx.Text(in.Reasoning.Summary), "auto", "concise", "detailed"))
	e.Text.Verbosity = listed(in.Text.Verbosity, "low", "medium", "high")
	format := &in.Text.Format
	e.Text.Format.Type = cmp.Or(format.Type, "text")
	if format.Type == "json_schema" {
		strict := format.Strict != nil && *format.Strict
		e.Text.Format.JSONSchema = &echoedSchema{Name: format.Name, Description: wire.Nullable(format.Description), Strict: strict}
	}
	e.copyUnknown(in.Unknown)
	return e
}

// copyUnknown repeats the fields that the gateway does not act on. It refuses none of them:
// a value of the wrong type is echoed as the default.
func (e *echo) copyUnknown(fields jsonx.Value) {
	e.Truncation = "disabled"
	for _, field := range jsonx.Members(fields) {
		switch field.Name {
		case "truncation":
			e.Truncation = cmp.Or(listed(jsonx.Text(field.Value), "auto"), "disabled")
		case "presence_penalty":
			e.PresencePenalty = valueOrZero[float64](field.Value)
		case "frequency_penalty":
			e.FrequencyPenalty = valueOrZero[float64](field.Value)
		case "top_logprobs":
			e.TopLogprobs = valueOrZero[int](field.Value)
		case "max_tool_calls":
			e.MaxToolCalls = valueOrZero[*int](field.Value)
		case "safety_identifier":
			e.SafetyIdentifier = wire.Nullable(jsonx.Text(field.Value))
		}
	}
}

func valueOrZero[T any](encoded jsonx.Value) T {
	var value, zero T
	if err := jsonx.Unmarshal(encoded, &value); err != nil {
		return zero
	}
	return value
}

// listed returns word if it is one of those that the schema lists, and otherwise "".
func listed(word string, words ...string) string {
	if slices.Contains(words, word) {
		return word
	}
	return ""
}

func completeChoice(choice jsonx.Value) jsonx.Value {
	if jsonx.Present(choice) == nil {
		return jsonx.Value(`"auto"`)
	}
	var object struct {
		Type   string      `json:"type"`
		Mode   string      `json:"mode"`
		Others jsonx.Value `json:",embed"`
	}
	if err := jsonx.Unmarshal(choice, &object); err != nil || object.Type != "allowed_tools" {
		return choice
	}
	object.Mode = cmp.Or(object.Mode, "auto")
	return jsonx.Marshal(object)
}

// completeTool gives a function the fields that it must have in a response, even if they are null.
func completeTool(t tool) tool {
	if t.Type != "function" {
		return t
	}
	if f := t.Nested; f != nil {
		t.Name = f.Name
		t.Description = f.Description
		t.Parameters = f.Parameters
		t.Strict = f.Strict
	}
	null := jsonx.Value("null")
	if t.Parameters == nil {
		t.Parameters = null
	}
	others := jsonx.Members(t.Unknown)
	if t.Description == "" {
		others = append(others, jsonx.Member{Name: "description", Value: null})
	}
	if t.Strict == nil {
		others = append(others, jsonx.Member{Name: "strict", Value: null})
	}
	if len(others) > 0 {
		t.Unknown = jsonx.Object(others)
	}
	return t
}

// members encodes the echo to follow the other members of a response.
func (e echo) members(reply *wire.Reply) []byte {
	allowed := e.Echoed.ParallelCalls == nil || *e.Echoed.ParallelCalls
	e.Echoed.ParallelCalls = new(allowed && !reply.SerialCalls)
	e.Echoed.Tools = slices.Clone(e.Echoed.Tools)
	for i, t := range e.Echoed.Tools {
		e.Echoed.Tools[i] = completeTool(t)
	}
	members := unclosed(&e)
	members[0] = ','
	return members
}
