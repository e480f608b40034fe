// Package chat is the client side of OpenAI's Chat Completions.
package chat

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

type request struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	Tools         []tool        `json:"tools"`
	ToolChoice    jsonx.Value   `json:"tool_choice"`
	ParallelCalls *bool         `json:"parallel_tool_calls"`
	Functions     []jsonx.Value `json:"functions"`

	MaxTokens           *float64             `json:"max_tokens"`
	MaxCompletionTokens *float64             `json:"max_completion_tokens"`
	Temperature         *float64             `json:"temperature"`
	TopP                *float64             `json:"top_p"`
	TopK                *int                 `json:"top_k"`
	Stop                wire.Content[string] `json:"stop"`
	Choices             *int                 `json:"n"`
	Effort              string               `json:"reasoning_effort"`
	Format              struct {
		Type   string            `json:"type"`
		Schema wire.OutputSchema `json:"json_schema"`
	} `json:"response_format"`

	Metadata       jsonx.Value `json:"metadata"`
	ConversationID jsonx.Value `json:"conversation_id"`
	PreviousID     string      `json:"previous_response_id"`
	Unknown        jsonx.Value `json:",embed"`
}

type message struct {
	Role             string             `json:"role"`
	Content          wire.Content[part] `json:"content"`
	Refusal          string             `json:"refusal"`
	ReasoningContent string             `json:"reasoning_content"`
	Reasoning        string             `json:"reasoning"`
	Calls            []call             `json:"tool_calls"`
	CallID           string             `json:"tool_call_id"`
	Unknown          jsonx.Value        `json:",embed"`
}

type part struct {
	Type    string  `json:"type"`
	Text    *string `json:"text"`
	Refusal string  `json:"refusal"`
	Image   struct {
		URL    string `json:"url"`
		Detail string `json:"detail"`
	} `json:"image_url"`
	File    wire.File   `json:"file"`
	Cache   jsonx.Value `json:"cache_control"`
	Unknown jsonx.Value `json:",embed"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Index    int    `json:"index"` // left over from the stream that made the call
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Unknown jsonx.Value `json:",embed"`
}

type tool struct {
	Type     string         `json:"type"`
	Function *wire.Function `json:"function"`
	Flat     wire.Function  `json:",embed"` // as in Responses
	Unknown  jsonx.Value    `json:",embed"`
}

// Codec describes the protocol to the pipeline.
func Codec() *wire.Codec {
	return &wire.Codec{
		Protocol:          providers.ChatCompletions,
		LogName:           "chat",
		Decode:            func(body []byte, _ wire.Items) (*wire.Request, error) { return Decode(body) },
		ErrorBody:         wire.OpenAIErrorBody,
		ConversationField: "messages",
		Reasoning:         wire.RawReasoning,
	}
}

// Decode reads the body of POST /v1/chat/completions.
func Decode(body []byte) (*wire.Request, error) {
	var in request
	if err := wire.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	out := &wire.Request{ModelName: in.Model, Stream: in.Stream}
	out.Protocol = providers.ChatCompletions
	if err := in.readMessages(out); err != nil {
		return nil, err
	}
	if err := in.readTools(out); err != nil {
		return nil, err
	}
	if err := in.readOptions(out); err != nil {
		return nil, err
	}
	usageChunk := in.StreamOptions.IncludeUsage
	out.NewEncoder = func(reply *wire.Reply, events *sse.Buffer) wire.Encoder { return newEncoder(reply, events, usageChunk) }
	return out, nil
}

func (in *request) readOptions(out *wire.Request) error {
	if in.Choices != nil && *in.Choices != 1 {
		return wire.Invalid("n", "must be 1; send one request for each choice")
	}
	if in.Stop.Other != nil {
		return wire.Invalid("stop", "must be a string or an array")
	}
	out.Stop = in.Stop.Items
	if in.Stop.Text != "" {
		out.Stop = []string{in.Stop.Text}
	}
	out.Temperature, out.TopP, out.TopK = in.Temperature, in.TopP, in.TopK
	out.SetEffort(in.Effort)
	out.SetExtra(in.Unknown, "logprobs", "top_logprobs", "audio", "modalities")

	var err error
	out.Format, err = in.Format.Schema.Format(in.Format.Type, "response_format.type", "response_format.json_schema.schema")
	err = cmp.Or(err,
		out.SetOutputLimit("max_tokens", in.MaxTokens),
		out.SetOutputLimit("max_completion_tokens", in.MaxCompletionTokens),
		out.SetMetadata(in.Metadata))
	out.ConversationID = cmp.Or(out.ConversationID, jsonx.Text(in.ConversationID))
	out.FallbackSession = in.PreviousID
	return err
}

func (in *request) readMessages(out *wire.Request) error {
	if len(in.Messages) == 0 {
		return wire.Invalid("messages", "must hold at least one message")
	}
	out.Messages = make([]providers.Message, len(in.Messages))
	for i := range in.Messages {
		read, err := in.Messages[i].read(out, i)
		if err != nil {
			return wire.Within(err, "messages", i)
		}
		out.Messages[i] = read
	}
	return nil
}

func (m *message) read(out *wire.Request, index int) (providers.Message, error) {
	parts, err := m.Content.Parts("content", readPart)
	if err != nil {
		return providers.Message{}, err
	}
	if m.Role == "tool" {
		out.NoteResult(m.CallID, "messages[%d].tool_call_id", index)
		result := providers.Part{Kind: providers.ResultPart, CallID: m.CallID, Content: parts, Extra: wire.Extra(m.Unknown)}
		return providers.Message{Role: providers.User, Parts: []providers.Part{result}}, nil
	}
	role, err := wire.Role(m.Role)
	switch {
	case err != nil:
		return providers.Message{}, wire.Invalid("role", "must be user, assistant, system, developer or tool")
	case role == providers.Assistant:
		parts, err = m.withAssistantParts(parts, out, index)
	case m.Content.Absent():
		err = wire.Invalid("content", "is required")
	case len(m.Calls) > 0:
		err = wire.Invalid("tool_calls", "belongs in an assistant message")
	}
	return providers.Message{Role: role, Parts: parts, Extra: wire.Extra(m.Unknown)}, err
}

func (m *message) withAssistantParts(parts []providers.Part, out *wire.Request, index int) ([]providers.Part, error) {
	if m.Content.IsText && m.Content.Text == "" && len(m.Calls) > 0 {
		parts = nil
	}
	if reasoning := cmp.Or(m.ReasoningContent, m.Reasoning); reasoning != "" {
		parts = slices.Insert(parts, 0, providers.Part{Kind: providers.ReasoningPart, Text: reasoning})
	}
	if m.Refusal != "" {
		parts = append(parts, wire.Text(m.Refusal))
	}
	for i, c := range m.Calls {
		err := out.NoteCall(index, c.ID, "id")
		if c.Function.Name == "" {
			err = wire.Invalid("function.name", "is required")
		}
		if err != nil {
			return nil, wire.Within(err, "tool_calls", i)
		}
		made := wire.Call(c.ID, c.Function.Name, c.Function.Arguments)
		made.Extra = wire.Extra(c.Unknown)
		parts = append(parts, made)
	}
	return parts, nil
}

func readPart(_ int, p *part) (out providers.Part, err error) {
	switch p.Type {
	case "":
		err = wire.Invalid("type", "is required")
	case "text":
		if p.Text == nil {
			return out, wire.Invalid("text", "is required")
		}
		out = wire.Text(*p.Text)
	case "refusal":
		out = wire.Text(p.Refusal)
	case "image_url":
		out, err = wire.Image("image_url.url", p.Image.URL, p.Image.Detail)
	case "file":
		out, err = p.File.Part("file.")
	default:
		if p.Text != nil {
			return out, wire.Invalid("type", `must be "text" for a part with text`)
		}
		out = providers.Part{Kind: providers.OpaquePart, Name: p.Type}
	}
	out.Cache = jsonx.Present(p.Cache)
	out.Extra = wire.Extra(p.Unknown)
	return out, err
}

func (in *request) readTools(out *wire.Request) error {
	if len(in.Functions) > 0 {
		return wire.Refuse("unsupported_tools", "functions", "is the retired form of tools; declare them in tools")
	}
	out.ParallelCalls = in.ParallelCalls
	for i := range in.Tools {
		declared, err := in.Tools[i].read()
		if err != nil {
			return wire.Within(err, "tools", i)
		}
		out.Tools = append(out.Tools, declared)
	}
	return readToolChoice(in.ToolChoice, out)
}

func (t *tool) read() (out providers.Tool, err error) {
	switch {
	case t.Type == "custom":
		err = wire.Refuse("unsupported_tools", "type", "custom is served on /v1/responses only; declare a function here")
	case t.Type != "function" && t.Type != "":
		out = providers.Tool{Name: t.Type, Hosted: t.Type}
	case t.Function == nil && t.Flat.Name != "":
		out, err = t.Flat.Tool("")
	default:
		out, err = cmp.Or(t.Function, &t.Flat).Tool("function.")
	}
	out.Extra = wire.Extra(t.Unknown)
	return out, err
}

func readToolChoice(choice jsonx.Value, out *wire.Request) (err error) {
	if jsonx.Present(choice) == nil {
		return nil
	}
	var object struct {
		Named   tool `json:",embed"`
		Allowed struct {
			Mode  string `json:"mode"`
			Tools []tool `json:"tools"`
		} `json:"allowed_tools"`
	}
	err = jsonx.Unmarshal(choice, &object)
	switch {
	case err != nil: // a word, such as auto
		out.ToolChoice.Mode, err = wire.ToolMode(jsonx.Text(choice))
	case object.Named.Type == "allowed_tools":
		var names []string
		for _, allowed := range object.Allowed.Tools {
			names = append(names, allowed.name())
		}
		err = out.AllowOnly(object.Allowed.Mode, names)
	default:
		err = out.Force(object.Named.name())
	}
	return err
}

func (t *tool) name() string {
	if t.Type != "function" && t.Type != "" {
		return t.Type
	}
	return cmp.Or(t.Function, &t.Flat).Name
}
