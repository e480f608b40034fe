// Package responses is the client side of OpenAI's Responses.
package responses

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

type request struct {
	Model  string             `json:"model"`
	Input  wire.Content[item] `json:"input"`
	Stream bool               `json:"stream"`
	Echoed echoed             `json:",embed"`

	MaxTokens *float64 `json:"max_tokens"`
	Effort    string   `json:"reasoning_effort"`
	Reasoning struct {
		Effort  string      `json:"effort"`
		Summary jsonx.Value `json:"summary"`
		Unknown jsonx.Value `json:",embed"`
	} `json:"reasoning"`
	Text struct {
		Verbosity string `json:"verbosity"`
		Format    struct {
			Type              string `json:"type"`
			wire.OutputSchema `json:",embed"`
		} `json:"format"`
	} `json:"text"`
	Include  []string `json:"include"`
	CacheKey string   `json:"prompt_cache_key"`

	Background   bool        `json:"background"`
	Conversation jsonx.Value `json:"conversation"`
	Prompt       jsonx.Value `json:"prompt"`
	Unknown      jsonx.Value `json:",embed"`

	// body is what the request was decoded from.
	body []byte
	// These are set only on a WebSocket.
	earlier *Conversation
	warmUp  bool
}

// echoed is the fields that a request and its response have in the same form.
type echoed struct {
	Instructions    *string     `json:"instructions"`
	Tools           []tool      `json:"tools"`
	ToolChoice      jsonx.Value `json:"tool_choice"`
	ParallelCalls   *bool       `json:"parallel_tool_calls"`
	MaxOutputTokens *float64    `json:"max_output_tokens"`
	Temperature     *float64    `json:"temperature"`
	TopP            *float64    `json:"top_p"`
	PreviousID      *string     `json:"previous_response_id"`
	Store           *bool       `json:"store"`
	Metadata        jsonx.Value `json:"metadata"`
}

// Codec describes the protocol to the pipeline.
func Codec() *wire.Codec {
	return &wire.Codec{
		Protocol:          providers.Responses,
		LogName:           "responses",
		Decode:            Decode,
		ErrorBody:         wire.OpenAIErrorBody,
		ConversationField: "input",
		Reasoning:         wire.SummaryReasoning,
		OpaqueBlocks:      true,
		ReplyID:           ID,
	}
}

// decoder holds one request while it is read.
type decoder struct {
	out    *wire.Request
	stored wire.Items
	tools  toolbox
	// source holds the items that are being read.
	source source
	// earlier are the items that a socket has kept.
	earlier []item
	// compacting says that the reply is to be a summary of the input.
	compacting bool
}

// Decode reads the body of POST /v1/responses.
func Decode(body []byte, stored wire.Items) (*wire.Request, error) {
	in := request{body: body}
	if err := wire.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	return in.decode(stored)
}

func (in *request) decode(stored wire.Items) (*wire.Request, error) {
	d := &decoder{stored: stored}
	if err := d.read(in); err != nil {
		return nil, err
	}

	out := d.out
	echo := in.echo(out)
	tools := d.tools
	sealed := slices.Contains(in.Include, "reasoning.encrypted_content")
	compacting := d.compacting
	var input []item
	if out.Store {
		input = slices.Concat(d.earlier, in.items())
	}
	out.ItemID = tools.itemID
	out.NewEncoder = func(reply *wire.Reply, events *sse.Buffer) wire.Encoder {
		e := &encoder{reply: reply, out: events, echo: echo.members(reply), tools: tools, sealed: sealed, input: input, compacting: compacting}
		if compacting {
			return triggerEncoder{e}
		}
		return e
	}
	return out, nil
}

// read fills in d.out, except for what encodes the reply.
func (d *decoder) read(in *request) error {
	d.out = &wire.Request{ModelName: in.Model, Stream: in.Stream}
	d.out.Protocol = providers.Responses
	if err := in.readOptions(d.out); err != nil {
		return err
	}
	if err := d.declare("tools", in.Echoed.Tools, false); err != nil {
		return err
	}
	if err := d.readInput(in); err != nil {
		return err
	}
	if err := d.readToolChoice(in.Echoed.ToolChoice); err != nil {
		return err
	}
	if in.warmUp {
		d.compacting = false // no model is asked
	}
	if d.compacting {
		d.askForSummary()
	}
	return nil
}

func (in *request) readOptions(out *wire.Request) error {
	switch {
	case in.Background:
		return wire.Invalid("background", "is not served; stream the response instead")
	case jsonx.Present(in.Conversation) != nil:
		return wire.Invalid("conversation", "is not served; use previous_response_id, or send the whole input")
	case jsonx.Present(in.Prompt) != nil:
		return wire.Invalid("prompt", "names a template that only OpenAI holds; send its text as instructions")
	}
	echo := &in.Echoed
	out.Temperature = echo.Temperature
	out.TopP = echo.TopP
	out.ParallelCalls = echo.ParallelCalls
	out.Store = echo.Store == nil || *echo.Store
	if echo.PreviousID != nil {
		out.PreviousID = *echo.PreviousID
	}
	out.CacheKey = in.CacheKey
	out.SetEffort(in.Reasoning.Effort, in.Effort)
	out.SetExtra(in.Unknown, "context_management") // it makes compaction items that could not come back
	in.keepOptions(out)
	if in.Text.Verbosity != "" {
		out.Dropped.Add("field", "verbosity")
	}

	var err error
	out.Format, err = in.Text.Format.Format(in.Text.Format.Type, "text.format.type", "text.format.schema")
	return cmp.Or(err,
		out.SetOutputLimit("max_tokens", in.MaxTokens),
		out.SetOutputLimit("max_output_tokens", echo.MaxOutputTokens),
		out.SetMetadata(echo.Metadata))
}

func (d *decoder) readInput(in *request) error {
	d.out.Messages = make([]providers.Message, 0, len(in.Input.Items)+2)
	if text := in.Echoed.Instructions; text != nil && *text != "" {
		d.add(providers.System, wire.Text(*text))
		d.out.Preamble = 1
	}
	if err := d.readEarlier(in.earlier); err != nil {
		return err
	}
	if in.Input.Other != nil {
		return wire.Invalid("input", "must be a string or an array")
	}
	if in.Input.IsText {
		d.add(providers.User, wire.Text(in.Input.Text))
	}
	d.source = source{document: in.body}
	for i := range in.Input.Items {
		if err := d.readItem(&in.Input.Items[i], i); err != nil {
			return wire.Within(err, "input", i)
		}
	}
	if len(d.out.Messages) == d.out.Preamble && d.out.PreviousID == "" && !in.warmUp {
		return wire.Invalid("input", "must hold at least one message")
	}
	return nil
}
