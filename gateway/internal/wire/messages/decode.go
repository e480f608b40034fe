// Package messages is the client side of Anthropic's Messages.
package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

type request struct {
	Model    string              `json:"model"`
	System   wire.Content[block] `json:"system"`
	Messages []message           `json:"messages"`
	Stream   bool                `json:"stream"`

	Tools      []tool `json:"tools"`
	ToolChoice *struct {
		Type   string `json:"type"`
		Name   string `json:"name"`
		Serial bool   `json:"disable_parallel_tool_use"`
	} `json:"tool_choice"`

	MaxTokens    *float64    `json:"max_tokens"`
	Temperature  *float64    `json:"temperature"`
	TopP         *float64    `json:"top_p"`
	TopK         *int        `json:"top_k"`
	Stop         []string    `json:"stop_sequences"`
	Thinking     jsonx.Value `json:"thinking"`
	Effort       string      `json:"reasoning_effort"`
	OutputFormat *format     `json:"output_format"` // the earlier place of output_config.format
	OutputConfig struct {
		Effort string  `json:"effort"`
		Format *format `json:"format"`
	} `json:"output_config"`

	Metadata jsonx.Value `json:"metadata"`
	Unknown  jsonx.Value `json:",embed"`
}

type format struct {
	Type              string `json:"type"`
	wire.OutputSchema `json:",embed"`
}

type message struct {
	Role    string              `json:"role"`
	Content wire.Content[block] `json:"content"`
}

type tool struct {
	Type        string      `json:"type"`
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Schema      jsonx.Value `json:"input_schema"`
	Strict      *bool       `json:"strict"`
	Cache       jsonx.Value `json:"cache_control"`
	Unknown     jsonx.Value `json:",embed"`
}

// Codec describes the protocol to the pipeline.
func Codec() *wire.Codec {
	return &wire.Codec{
		Protocol:          providers.AnthropicMessages,
		LogName:           "messages",
		Decode:            func(body []byte, _ wire.Items) (*wire.Request, error) { return Decode(body) },
		ErrorBody:         func(failure *providers.Error) []byte { return jsonx.Marshal(NewEnvelope(failure)) },
		ErrorStatus:       errorStatus,
		ConversationField: "messages",
		SeparateSystem:    true,
		Reasoning:         wire.SummaryReasoning,
		OpensWithUsage:    true,
		NamesModelOnce:    true,
		OpaqueBlocks:      true,
	}
}

// Decode reads the body of POST /v1/messages, or of its count_tokens.
func Decode(body []byte) (*wire.Request, error) {
	var in request
	if err := wire.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	out := &wire.Request{ModelName: in.Model, Stream: in.Stream, NewEncoder: newEncoder}
	out.Protocol = providers.AnthropicMessages
	if err := in.readSystem(out); err != nil {
		return nil, err
	}
	if err := in.readMessages(out); err != nil {
		return nil, err
	}
	if err := in.readTools(out); err != nil {
		return nil, err
	}
	if err := in.readOptions(out); err != nil {
		return nil, err
	}
	return out, nil
}

func (in *request) readSystem(out *wire.Request) error {
	parts, err := in.System.Parts("system", func(_ int, b *block) (providers.Part, error) {
		if b.Type != "text" {
			return providers.Part{}, wire.Invalid("type", "must be text")
		}
		return b.content()
	})
	for i := range parts {
		// Claude Code's line names the client, and changes with each request, which defeats prompt caches.
		if strings.HasPrefix(parts[i].Text, "x-anthropic-billing-header:") {
			_, rest, _ := strings.Cut(parts[i].Text, "\n")
			parts[i].Text = strings.TrimLeft(rest, "\r\n")
			out.Dropped.Add("billing_block", "")
		}
	}
	parts = slices.DeleteFunc(parts, func(part providers.Part) bool { return part.Text == "" })
	out.Messages = make([]providers.Message, 0, len(in.Messages)+1)
	if len(parts) > 0 {
		out.Messages = append(out.Messages, providers.Message{Role: providers.System, Parts: parts})
	}
	return err
}

func (in *request) readMessages(out *wire.Request) error {
	if len(in.Messages) == 0 {
		return wire.Invalid("messages", "must hold at least one message")
	}
	for i := range in.Messages {
		if err := in.Messages[i].read(out, i); err != nil {
			return wire.Within(err, "messages", i)
		}
	}
	return nil
}

func (m *message) read(out *wire.Request, index int) error {
	role, err := wire.Role(m.Role)
	if err != nil {
		return err
	}
	if m.Content.Absent() {
		return wire.Invalid("content", "is required")
	}
	// To Anthropic, consecutive assistant messages are one turn, and some clients send a block in each.
	last := len(out.Messages) - 1
	if role != providers.Assistant || last < 0 || out.Messages[last].Role != role {
		out.Messages = append(out.Messages, providers.Message{Role: role})
		last++
	}
	parts, err := m.Content.Parts("content", func(i int, b *block) (providers.Part, error) {
		switch {
		case b.Type == "tool_use" && role == providers.Assistant:
			return b.call(out, last)
		case b.Type == "tool_result" && role == providers.User:
			out.NoteResult(b.CallID, "messages[%d].content[%d].tool_use_id", index, i)
			return b.result()
		default:
			return b.content()
		}
	})
	if earlier := out.Messages[last].Parts; earlier != nil {
		parts = append(earlier, parts...)
	}
	out.Messages[last].Parts = parts
	return err
}

func (in *request) readTools(out *wire.Request) error {
	for i := range in.Tools {
		t := &in.Tools[i]
		schema, err := wire.Schema("input_schema", t.Schema)
		declared := providers.Tool{
			Name: t.Name, Description: t.Description, Schema: schema, Strict: t.Strict,
			Cache: jsonx.Present(t.Cache), Extra: wire.Extra(t.Unknown),
		}
		if t.Type != "" && t.Type != "custom" && schema == nil {
			declared.Hosted = t.Type
			declared.Name = cmp.Or(t.Name, t.Type)
		}
		if declared.Name == "" {
			err = wire.Invalid("name", "is required")
		}
		if err != nil {
			return wire.Within(err, "tools", i)
		}
		out.Tools = append(out.Tools, declared)
	}

	choice := in.ToolChoice
	if choice == nil {
		return nil
	}
	if choice.Serial {
		out.ParallelCalls = new(false)
	}
	switch choice.Type {
	case "auto", "none":
		out.ToolChoice.Mode = providers.ToolMode(choice.Type)
	case "any":
		out.ToolChoice.Mode = providers.ToolRequired
	case "tool":
		return out.Force(choice.Name)
	default:
		return wire.Invalid("tool_choice.type", "must be auto, any, tool or none")
	}
	return nil
}

func (in *request) readOptions(out *wire.Request) error {
	out.Temperature, out.TopP, out.TopK = in.Temperature, in.TopP, in.TopK
	out.Stop = in.Stop
	out.SetExtra(in.Unknown)

	out.Thinking = jsonx.Present(in.Thinking)
	implied, err := impliedEffort(out.Thinking)
	if err != nil {
		return err
	}
	out.ThinkingOff = implied == "none"
	out.SetEffort(in.OutputConfig.Effort, in.Effort, implied)
	out.EffortImplied = implied != "" && cmp.Or(in.OutputConfig.Effort, in.Effort) == ""
	if f := cmp.Or(in.OutputConfig.Format, in.OutputFormat); f != nil {
		out.Format, err = f.Format(f.Type, "output_config.format.type", "output_config.format.schema")
	}
	return cmp.Or(err, out.SetOutputLimit("max_tokens", in.MaxTokens), out.SetMetadata(in.Metadata))
}

// impliedEffort turns a thinking budget into the level that other upstreams take.
func impliedEffort(raw []byte) (string, error) {
	var thinking struct {
		Type   string  `json:"type"`
		Budget float64 `json:"budget_tokens"`
	}
	if raw == nil {
		return "", nil
	}
	if err := jsonx.Unmarshal(raw, &thinking); err != nil {
		return "", wire.Invalid("thinking", "must be an object with a type, and a number as budget_tokens")
	}
	switch {
	case thinking.Type == "adaptive":
		return "xhigh", nil
	case thinking.Type == "disabled":
		return "none", nil
	case thinking.Type != "enabled":
		return "", nil
	case thinking.Budget == 0 || thinking.Budget >= 16_000:
		return "high", nil
	case thinking.Budget >= 4_000:
		return "medium", nil
	default:
		return "low", nil
	}
}
