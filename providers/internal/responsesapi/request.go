package responsesapi

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const (
	// minOutputLimit is the least max_output_tokens that the protocol allows.
	minOutputLimit     = 16
	encryptedReasoning = "reasoning.encrypted_content"
)

type request struct {
	Model        string `json:"model"`
	Instructions string `json:"instructions,omitzero"`
	Input        []item `json:"input"`
	Stream       bool   `json:"stream"`
	Store        *bool  `json:"store,omitzero"`

	Tools         []tool      `json:"tools,omitzero"`
	ToolChoice    jsonx.Value `json:"tool_choice,omitzero"`
	ParallelCalls *bool       `json:"parallel_tool_calls,omitzero"`

	MaxOutputTokens int      `json:"max_output_tokens,omitzero"`
	Temperature     *float64 `json:"temperature,omitzero"`
	TopP            *float64 `json:"top_p,omitzero"`
	CacheKey        string   `json:"prompt_cache_key,omitzero"`

	Options options `json:",embed"`
}

// options are the fields that start as a Responses client's own, from Request.Extra.
type options struct {
	Include   []string `json:"include,omitempty"`
	Reasoning struct {
		Effort  string      `json:"effort,omitzero"`
		Summary string      `json:"summary,omitzero"`
		Others  jsonx.Value `json:",embed"`
	} `json:"reasoning,omitzero"`
	Text struct {
		Format    format `json:"format,omitzero"`
		Verbosity string `json:"verbosity,omitzero"`
	} `json:"text,omitzero"`
	Others jsonx.Value `json:",embed"`
}

type format struct {
	Type        string      `json:"type"`
	Name        string      `json:"name,omitzero"`
	Description string      `json:"description,omitzero"`
	Schema      jsonx.Value `json:"schema,omitzero"`
	Strict      *bool       `json:"strict,omitzero"`
}

// translation builds one request, and notes what it leaves out.
type translation struct {
	*adjust.Draft
	// custom holds the names of the tools that take plain text.
	custom map[string]bool
}

// isNative reports whether the client speaks this endpoint's protocol, and so means every field for it.
func isNative(req *providers.Request) bool { return req.Protocol == providers.Responses }

func (t *translation) request() *request {
	out := &request{
		Model: t.Model.ID, Stream: true, Temperature: t.Temperature, TopP: t.TopP,
		MaxOutputTokens: outputLimit(&t.Request), Options: t.options(),
	}
	if t.Allow("store") {
		out.Store = new(false)
	}
	if out.MaxOutputTokens < t.MaxOutputTokens {
		t.DropOutputLimit()
	} else if out.MaxOutputTokens > t.MaxOutputTokens {
		t.Drop("max_tokens_below_minimum")
	}
	if t.TopK != nil {
		t.Drop("top_k")
	}
	if len(t.Stop) > 0 {
		t.Drop("stop")
	}
	if key := cmp.Or(t.CacheKey, upstream.SessionDigest(&t.Request)); key != "" && t.Allow("prompt_cache_key") {
		out.CacheKey = key
	}
	t.addTools(out) // first, since a call's form depends on its tool
	t.addConversation(out)
	return out
}

// outputLimit returns the max_output_tokens to send, or zero for none.
func outputLimit(req *providers.Request) int {
	limit := req.MaxOutputTokens
	if limit == 0 {
		return 0
	}
	if most := req.Model.MaxOutputTokens; most > 0 {
		limit = min(limit, most)
	}
	return max(limit, minOutputLimit)
}

func (t *translation) options() options {
	var out options
	if t.Extra != nil && jsonx.Unmarshal(t.Extra, &out) != nil {
		out = options{}
		t.Drop("field")
	}
	if !slices.Contains(out.Include, encryptedReasoning) {
		out.Include = append(out.Include, encryptedReasoning)
	}
	if !t.Allow("include") {
		out.Include = nil
	}

	reasoning := &out.Reasoning
	reasoning.Effort = t.Effort
	if !isNative(&t.Request) && t.Effort != "" && t.Effort != "none" {
		reasoning.Summary = "auto" // without it, OpenAI shows no reasoning
	}
	if reasoning.Summary != "" && !t.Allow("summary") {
		reasoning.Summary = ""
	}
	if (reasoning.Effort != "" || reasoning.Summary != "") && !t.Allow("reasoning") {
		reasoning.Effort = ""
		reasoning.Summary = ""
	}

	if out.Text.Verbosity != "" && !t.Allow("verbosity") {
		out.Text.Verbosity = ""
	}
	if asked := t.Format; asked.Schema != nil {
		out.Text.Format = format{
			Type: "json_schema", Name: cmp.Or(asked.Name, "response"), Description: asked.Description,
			Schema: jsonx.Value(asked.Schema), Strict: asked.Strict,
		}
	} else if asked.JSON {
		out.Text.Format = format{Type: "json_object"}
	}
	return out
}

// dropMarker names a client's cache marker, which the protocol has no place for.
func (t *translation) dropMarker(marker []byte) {
	if marker != nil {
		t.Drop("cache_control")
	}
}
