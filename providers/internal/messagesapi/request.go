package messagesapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
)

type request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	Stream    bool      `json:"stream"`
	System    []*block  `json:"system,omitempty"`
	Messages  []message `json:"messages"`

	Tools      []tool     `json:"tools,omitempty"`
	ToolChoice toolChoice `json:"tool_choice,omitzero"`

	Temperature *float64    `json:"temperature,omitzero"`
	TopP        *float64    `json:"top_p,omitzero"`
	TopK        *int        `json:"top_k,omitzero"`
	Stop        []string    `json:"stop_sequences,omitempty"`
	Thinking    jsonx.Value `json:"thinking,omitzero"`
	Output      struct {
		Effort string `json:"effort,omitzero"`
		Format format `json:"format,omitzero"`
	} `json:"output_config,omitzero"`

	Extra jsonx.Value `json:",embed"`
}

type tool struct {
	Type        string      `json:"type,omitzero"`
	Name        string      `json:"name,omitzero"`
	Description string      `json:"description,omitzero"`
	Schema      jsonx.Value `json:"input_schema,omitzero"`
	Strict      *bool       `json:"strict,omitzero"`
	Cache       jsonx.Value `json:"cache_control,omitzero"`
	Extra       jsonx.Value `json:",embed"`
}

type toolChoice struct {
	Type   string `json:"type"`
	Name   string `json:"name,omitzero"`
	Serial bool   `json:"disable_parallel_tool_use,omitzero"`
}

type format struct {
	Type   string      `json:"type"`
	Schema jsonx.Value `json:"schema"`
}

// translation builds one request, and notes what it leaves out.
type translation struct {
	*adjust.Draft
	traits Traits
}

func (t *translation) drop(name string) { t.Drop(name) }

// native reports whether the client speaks this endpoint's protocol, and so means every field for it.
func (t *translation) native() bool { return t.Protocol == providers.AnthropicMessages }

func (t *translation) request() *request {
	out := &request{Model: t.Model.ID, MaxTokens: cmp.Or(t.MaxOutputTokens, adjust.DefaultLimit), Stream: true, Extra: jsonx.Value(t.Extra)}
	if most := t.Model.MaxOutputTokens; most > 0 && out.MaxTokens > most {
		out.MaxTokens = most
		if t.MaxOutputTokens > 0 {
			t.DropOutputLimit()
		}
	}
	out.System, out.Messages = t.conversation()
	t.addTools(out)
	t.addSampling(out)
	t.addFormat(out)
	t.addThinking(out)
	t.removeThinkingEdit(out)
	t.placeMarkers(out)
	if t.CacheKey != "" {
		t.drop("field:prompt_cache_key")
	}
	return out
}

func (t *translation) addTools(out *request) {
	for _, offered := range t.Tools {
		declared := tool{
			Type: offered.Hosted, Name: offered.Name, Description: offered.Description,
			Cache: jsonx.Value(offered.Cache), Extra: jsonx.Value(offered.Extra),
		}
		switch offered.Hosted {
		case "":
			declared.Schema = objectSchema(offered.Schema)
		case offered.Name:
			declared.Name = "" // a toolset has none, and the gateway named it after its type
		}
		if t.native() {
			declared.Strict = offered.Strict
		} else if offered.Strict != nil && *offered.Strict {
			t.drop("strict") // Anthropic's strict mode takes fewer schemas, and fewer tools, than OpenAI's
		}
		out.Tools = append(out.Tools, declared)
	}

	serial := t.ParallelCalls != nil && !*t.ParallelCalls
	switch choice := t.ToolChoice; {
	case choice.Name != "":
		out.ToolChoice = toolChoice{Type: "tool", Name: choice.Name, Serial: serial}
	case choice.Mode == providers.ToolRequired:
		out.ToolChoice = toolChoice{Type: "any", Serial: serial}
	case choice.Mode == providers.ToolNone:
		out.ToolChoice = toolChoice{Type: "none"}
	case choice.Mode == providers.ToolAuto, serial:
		out.ToolChoice = toolChoice{Type: "auto", Serial: serial}
	}
}

// objectSchema supplies the schema that OpenAI's protocols take for granted.
func objectSchema(schema []byte) jsonx.Value {
	if schema == nil {
		return jsonx.Value(`{"type":"object"}`)
	}
	return schema
}

// addSampling narrows what OpenAI's protocols allow to what Messages does.
func (t *translation) addSampling(out *request) {
	out.Temperature, out.TopP, out.TopK, out.Stop = t.Temperature, t.TopP, t.TopK, t.Stop
	if t.native() {
		return
	}
	if t.Temperature != nil && *t.Temperature > 1 {
		out.Temperature = new(1.0)
		t.drop("temperature_above_1")
	}
	if t.Temperature != nil && t.TopP != nil { // Claude takes one or the other
		out.TopP = nil
		t.drop("top_p")
	}
	out.Stop = slices.DeleteFunc(slices.Clone(t.Stop), isBlank)
	if len(out.Stop) < len(t.Stop) {
		t.drop("blank_stop_sequence")
	}
}

// addFormat falls back on an instruction where the API cannot enforce the format.
func (t *translation) addFormat(out *request) {
	switch schema := t.Format.Schema; {
	case schema != nil && !t.traits.NoSchemas:
		out.Output.Format = format{Type: "json_schema", Schema: jsonx.Value(schema)}
	case t.Format.JSON:
		out.System = append(out.System, textBlock(adjust.FormatInstruction(t.Format)))
		t.drop("response_format")
	}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
