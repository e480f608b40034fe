package responses

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// response is what a response holds besides the echo of its request.
type response struct {
	ID         string       `json:"id"`
	Object     string       `json:"object"`
	CreatedAt  int64        `json:"created_at"`
	Model      string       `json:"model"`
	Status     string       `json:"status"`
	Output     []outputItem `json:"output"`
	OutputText string       `json:"output_text"`
	Usage      *usage       `json:"usage"`

	CompletedAt *int64            `json:"completed_at"`
	Error       *wire.OpenAIError `json:"error"`
	Incomplete  *incomplete       `json:"incomplete_details"`
}

type incomplete struct {
	Reason string `json:"reason"`
}

type usage struct {
	Input         int                `json:"input_tokens"`
	Output        int                `json:"output_tokens"`
	Total         int                `json:"total_tokens"`
	InputDetails  wire.InputDetails  `json:"input_tokens_details"`
	OutputDetails wire.OutputDetails `json:"output_tokens_details"`
}

type outputItem struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Status string `json:"status,omitzero"`

	Role      string       `json:"role,omitzero"`
	Phase     string       `json:"phase,omitzero"`
	Content   []outputPart `json:"content,omitzero"`
	Summary   []outputPart `json:"summary,omitzero"`
	Encrypted string       `json:"encrypted_content,omitzero"`

	CallID    string `json:"call_id,omitzero"`
	Name      string `json:"name,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	Execution string `json:"execution,omitzero"`
	// Arguments is a string, but an object in a tool search.
	Arguments jsonx.Value `json:"arguments,omitzero"`
	Input     *string     `json:"input,omitzero"`

	// Others are the fields of an item of an unknown type.
	Others jsonx.Value `json:",embed"`
}

type outputPart struct {
	Type        string        `json:"type"`
	Text        string        `json:"text"`
	Annotations []jsonx.Value `json:"annotations,omitzero"`
	Logprobs    []struct{}    `json:"logprobs,omitzero"`
}

// ID returns the ID of a reply, which a later request may give as previous_response_id.
func ID(reply *wire.Reply) string { return "resp_" + reply.ID }

// itemID returns the ID by which a later request may refer to a block.
func (t *toolbox) itemID(block *wire.Block) string {
	switch block.Kind {
	case providers.ReasoningPart:
		return "rs_" + block.ID
	case providers.CallPart:
		return t.lookUp(block.Name).itemPrefix() + block.CallID
	case providers.OpaquePart:
		return opaqueID(block)
	default:
		return "msg_" + block.ID
	}
}

// item returns a block as it stands.
func (e *encoder) item(block *wire.Block) outputItem {
	it := outputItem{ID: e.tools.itemID(block), Status: "in_progress"}
	text := block.Text.String()
	if block.Cut {
		it.Status = "incomplete"
	} else if block.Closed {
		it.Status = "completed"
	}
	switch block.Kind {
	case providers.ReasoningPart:
		it.Type = "reasoning"
		it.Status = ""
		it.Summary = []outputPart{{Type: "summary_text", Text: text}}
		if e.sealed {
			it.Encrypted = block.Signature
		}
	case providers.CallPart:
		called := e.tools.lookUp(block.Name)
		it.CallID = block.CallID
		if called.search {
			it.Type = "tool_search_call"
			it.Execution = "client"
			it.Arguments = searchArguments(block)
			break
		}
		it.Type = "function_call"
		it.Name = called.name
		it.Namespace = called.namespace
		it.Arguments = jsonx.AppendString(nil, text)
		if called.custom {
			it.Type = "custom_tool_call"
			it.Arguments = nil
			it.Input = new("")
			if block.Closed && !block.Cut { // half an input is unsafe to run, and is still in its wrapper
				*it.Input = unwrap(text)
			}
		}
	case providers.OpaquePart:
		return opaqueItem(block)
	default:
		it.Type = "message"
		it.Role = "assistant"
		it.Content = []outputPart{{Type: "output_text", Text: text, Annotations: []jsonx.Value{}, Logprobs: []struct{}{}}}
		it.addNotes(block)
	}
	return it
}

// response returns the reply as it stands. An SDK replaces its own snapshot with
// it, so it holds the open item too.
func (e *encoder) response() *response {
	out := &response{
		ID: ID(e.reply), Object: "response", CreatedAt: e.reply.Created.Unix(), Model: e.reply.Model,
		Status: "in_progress",
	}
	if e.compacting {
		return out
	}
	var texts []string
	for _, block := range e.reply.Blocks {
		if block == e.search {
			continue // the client has not been told of it yet
		}
		out.Output = append(out.Output, e.item(block))
		if block.Kind == providers.TextPart {
			texts = append(texts, block.Text.String())
		}
	}
	out.OutputText = strings.Join(texts, "")
	return out
}

// finished makes the response once, so that the stored one is the one that was sent.
func (e *encoder) finished() *response {
	if e.final != nil {
		return e.final
	}
	out := e.response()
	if e.compacting {
		out.Output = []outputItem{compactionItem(e.reply)}
	}
	switch e.reply.Reason {
	case providers.Length:
		out.Status = "incomplete"
		out.Incomplete = &incomplete{"max_output_tokens"}
	case providers.ContentFilter:
		out.Status = "incomplete"
		out.Incomplete = &incomplete{"content_filter"}
	default:
		out.Status = "completed"
		out.CompletedAt = new(time.Now().Unix())
	}
	out.Usage = usageOf(e.reply.Usage)
	e.final = out
	return out
}

// usageOf gives 0 for a detail that the upstream did not report, since the schema requires each.
func usageOf(counted providers.Usage) *usage {
	zero := new(0)
	return &usage{
		Input: counted.Input, Output: counted.Output, Total: counted.Input + counted.Output,
		InputDetails:  wire.InputDetails{Cached: cmp.Or(counted.CacheRead, zero), Written: cmp.Or(counted.CacheWrite, zero)},
		OutputDetails: wire.OutputDetails{Reasoning: cmp.Or(counted.Reasoning, zero)},
	}
}

func (e *encoder) Whole() ([]byte, error) {
	return e.Keep().Body(), nil
}

// unclosed encodes an object without its last brace, so that members can follow.
func unclosed(object any) []byte { return bytes.TrimSuffix(jsonx.Body(object), []byte("}")) }
