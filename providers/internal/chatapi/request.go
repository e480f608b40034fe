package chatapi

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

type request struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`

	Tools         []tool      `json:"tools,omitzero"`
	ToolChoice    jsonx.Value `json:"tool_choice,omitzero"`
	ParallelCalls *bool       `json:"parallel_tool_calls,omitzero"`

	MaxTokens           int            `json:"max_tokens,omitzero"`
	MaxCompletionTokens int            `json:"max_completion_tokens,omitzero"`
	Temperature         *float64       `json:"temperature,omitzero"`
	TopP                *float64       `json:"top_p,omitzero"`
	TopK                *int           `json:"top_k,omitzero"`
	Stop                []string       `json:"stop,omitempty"`
	Effort              string         `json:"reasoning_effort,omitzero"`
	Format              responseFormat `json:"response_format,omitzero"`
	CacheKey            string         `json:"prompt_cache_key,omitzero"`

	Extra jsonx.Value `json:",embed"`
}

type message struct {
	Role providers.Role `json:"role"`
	// Content is a string or a []part, and nil beside calls without text.
	Content   any    `json:"content"`
	Reasoning string `json:"reasoning_content,omitzero"`
	// Thought is the same, under the name that Ollama reads.
	Thought string      `json:"reasoning,omitzero"`
	Calls   []tool      `json:"tool_calls,omitzero"`
	CallID  string      `json:"tool_call_id,omitzero"`
	Extra   jsonx.Value `json:",embed"`
}

type part struct {
	Type  string      `json:"type"`
	Text  *string     `json:"text,omitzero"`
	Image imageURL    `json:"image_url,omitzero"`
	File  file        `json:"file,omitzero"`
	Cache jsonx.Value `json:"cache_control,omitzero"`
	Extra jsonx.Value `json:",embed"`
}

type imageURL struct {
	URL    string `json:"url"`
	Detail string `json:"detail,omitzero"`
}

type file struct {
	Name string `json:"filename"`
	Data string `json:"file_data"`
}

// tool is the shape of a declaration, of a choice and of a call.
type tool struct {
	ID       string `json:"id,omitzero"`
	Type     string `json:"type"`
	Function struct {
		Name        string      `json:"name"`
		Description string      `json:"description,omitzero"`
		Parameters  jsonx.Value `json:"parameters,omitzero"`
		Strict      *bool       `json:"strict,omitzero"`
		Arguments   string      `json:"arguments,omitzero"`
	} `json:"function"`
	Signature jsonx.Value `json:"extra_content,omitzero"`
	Cache     jsonx.Value `json:"cache_control,omitzero"`
	Extra     jsonx.Value `json:",embed"`
}

type responseFormat struct {
	Type   string `json:"type"`
	Schema struct {
		Name        string      `json:"name"`
		Description string      `json:"description,omitzero"`
		Schema      jsonx.Value `json:"schema"`
		Strict      *bool       `json:"strict,omitzero"`
	} `json:"json_schema,omitzero"`
}

// translation builds one request, and notes what it leaves out.
type translation struct {
	*adjust.Draft
	// conversation is Messages, with the reasoning details that the client could not keep.
	conversation []providers.Message
	remote       *endpoint.Endpoint
}

func (t *translation) drop(name string) { t.Drop(name) }

// native reports whether the client speaks this endpoint's protocol, and so means every field for it.
func (t *translation) native() bool { return t.Protocol == providers.ChatCompletions }

func (t *translation) request() *request {
	out := &request{
		Model: t.Model.ID, Messages: t.messages(), Stream: true,
		Temperature: t.Temperature, TopP: t.TopP, Stop: t.Stop,
		Effort: t.effort(), Extra: jsonx.Value(t.Extra),
	}
	out.StreamOptions.IncludeUsage = t.Allow("stream_options")
	if t.native() {
		out.TopK = t.TopK
	} else if t.TopK != nil {
		t.drop("top_k") // an extension, which strict servers refuse
	}

	// Coding clients ask for a fixed 32,000, which a smaller model's server refuses.
	limit := t.MaxOutputTokens
	if most := t.Model.MaxOutputTokens; most > 0 && limit > most {
		limit = most
		t.DropOutputLimit()
	}
	if limit > 0 && t.limitField() == "max_tokens" {
		out.MaxTokens = limit
	} else {
		out.MaxCompletionTokens = limit
	}

	t.turnThinkingOff(out)
	t.addTools(out)
	t.addCacheKey(out)
	if t.PlacesMarkers() {
		t.placeMarkers(out)
	}
	if format := t.Format; format.Schema != nil {
		out.Format.Type = "json_schema"
		schema := &out.Format.Schema
		schema.Name, schema.Description = cmp.Or(format.Name, "response"), format.Description
		schema.Schema, schema.Strict = jsonx.Value(format.Schema), format.Strict
	} else if format.JSON {
		out.Format.Type = "json_object"
	}
	return out
}

// limitField is the name for the output limit: the one that the model demands, or else a Chat client's own.
func (t *translation) limitField() string {
	usual := "max_tokens"
	if t.OutputLimitField == "max_completion_tokens" || t.remote.Host() == "api.openai.com" {
		usual = "max_completion_tokens"
	}
	if t.LimitField == "" || t.LimitField == usual {
		return usual
	}
	t.drop("max_tokens_field")
	return t.LimitField
}

func (t *translation) effort() string {
	aboveHigh := t.Effort == "xhigh" || t.Effort == "max"
	levels := t.Model.ReasoningLevels
	if t.Protocol == providers.AnthropicMessages && aboveHigh && (len(levels) == 0 || slices.Contains(levels, "high")) {
		return "high" // the most that every server knows
	}
	return t.Effort
}

func (t *translation) addTools(out *request) {
	if len(t.Tools) == 0 {
		return
	}
	out.Tools = make([]tool, len(t.Tools))
	for i, offered := range t.Tools {
		out.Tools[i] = tool{Type: "function", Cache: t.markerOf(offered.Cache), Extra: jsonx.Value(offered.Extra)}
		function := &out.Tools[i].Function
		function.Name, function.Description, function.Strict = offered.Name, offered.Description, offered.Strict
		function.Parameters = jsonx.Value(offered.Schema)
		if offered.Schema == nil {
			function.Parameters = jsonx.Value(`{"type":"object","properties":{}}`)
		}
	}
	out.ParallelCalls = t.ParallelCalls
	if name := t.ToolChoice.Name; name != "" {
		choice := tool{Type: "function"}
		choice.Function.Name = name
		out.ToolChoice = jsonx.Marshal(choice)
	} else if t.ToolChoice.Mode != "" {
		out.ToolChoice = jsonx.Marshal(t.ToolChoice.Mode)
	}
}

func (t *translation) messages() []message {
	chat, invented := upstream.ChatMessages(t.conversation)
	if invented {
		t.drop("missing_tool_result")
	}
	chat = t.arrange(chat)
	messages := make([]message, len(chat))
	for i := range chat {
		in := &chat[i]
		out := &messages[i]
		*out = message{Role: in.Role, CallID: in.CallID, Extra: jsonx.Value(in.Extra)}
		if len(in.Parts) > 0 || len(in.Calls) == 0 {
			out.Content = t.content(in)
		}
		t.addReasoning(out, in.Reasoning)
		for _, call := range in.Calls {
			made := tool{ID: call.CallID, Type: "function", Extra: jsonx.Value(call.Extra)}
			made.Function.Name, made.Function.Arguments = call.Name, t.arguments(call.Text)
			if !bytes.Contains(call.Extra, []byte(`"extra_content":`)) { // the client may have it from elsewhere
				made.Signature = t.remote.Signature(call.CallID)
			}
			if call.Cache != nil {
				t.drop("cache_control")
			}
			out.Calls = append(out.Calls, made)
		}
		t.addStandIns(out)
	}
	return messages
}

// arguments wraps what a model once wrote that is no JSON object. Servers parse the
// history's arguments, so one cut call would otherwise fail every later turn.
func (t *translation) arguments(text string) string {
	if t.Protocol == providers.AnthropicMessages || jsonx.IsObject([]byte(text)) { // Messages holds only objects
		return text
	}
	t.drop("malformed_arguments")
	return string(jsonx.Marshal(map[string]string{"malformed_arguments": text}))
}

// content prefers a string, which every server takes. Where a cache marker may come or go
// from turn to turn, it is always a list, so that nothing else in the message changes.
func (t *translation) content(in *upstream.ChatMessage) any {
	mayBeMarked := t.PlacesMarkers() && in.Role != providers.Assistant
	plain := !mayBeMarked
	for i := range in.Parts {
		p := &in.Parts[i]
		marker := t.markerOf(p.Cache)
		if p.Kind != providers.TextPart || p.Extra != nil || marker != nil {
			plain = false
		}
	}
	if plain {
		return in.Text()
	}
	parts := make([]part, 0, len(in.Parts))
	for i := range in.Parts {
		p := &in.Parts[i]
		isBlank := p.Kind == providers.TextPart && strings.TrimSpace(p.Text) == ""
		if !isBlank || !t.PlacesMarkers() { // Claude refuses a blank block
			parts = append(parts, t.part(p))
		}
	}
	if len(parts) == 0 {
		return in.Text()
	}
	return parts
}

func (t *translation) part(in *providers.Part) (out part) {
	switch in.Kind {
	case providers.ImagePart:
		out = part{Type: "image_url", Image: imageURL{URL: in.Media.Location(), Detail: in.Media.Detail}}
	case providers.DocumentPart:
		out = part{Type: "file", File: file{Name: cmp.Or(in.Media.Filename, "document.pdf"), Data: in.Media.Location()}}
	case providers.OpaquePart:
		out = part{Type: in.Name}
	default:
		out = part{Type: "text", Text: &in.Text}
	}
	out.Cache = t.markerOf(in.Cache)
	if t.native() {
		out.Extra = jsonx.Value(in.Extra)
	}
	return out
}
