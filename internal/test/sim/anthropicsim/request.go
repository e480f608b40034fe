package anthropicsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// request declares every field that is accepted. metadata is left out on purpose:
// it identifies the user, and must not get here.
type request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	Stream    bool      `json:"stream"`
	System    content   `json:"system"`
	Messages  []message `json:"messages"`

	Tools      []tool `json:"tools"`
	ToolChoice struct {
		Type   string `json:"type"`
		Name   string `json:"name"`
		Serial bool   `json:"disable_parallel_tool_use"`
	} `json:"tool_choice"`

	Temperature *float64 `json:"temperature"`
	TopP        *float64 `json:"top_p"`
	TopK        *int     `json:"top_k"`
	Stop        []string `json:"stop_sequences"`
	Thinking    struct {
		Type    string `json:"type"`
		Budget  int    `json:"budget_tokens"`
		Display string `json:"display"`
	} `json:"thinking"`
	Output struct {
		Effort string `json:"effort"`
		Format *struct {
			Type   string          `json:"type"`
			Schema json.RawMessage `json:"schema"`
		} `json:"format"`
	} `json:"output_config"`

	ServiceTier       string          `json:"service_tier"`
	ContextManagement json.RawMessage `json:"context_management"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
	Strict      bool            `json:"strict"`
	Eager       bool            `json:"eager_input_streaming"`
	MaxUses     int             `json:"max_uses"`
	Cache       json.RawMessage `json:"cache_control"`
}

func (r *request) functions() (functions []sim.Function, err error) {
	named := map[string]bool{}
	for i, t := range r.Tools {
		var root struct {
			Type string `json:"type"`
		}
		switch hosted := strings.HasPrefix(t.Type, "web_search_"); {
		case !identifier.MatchString(t.Name) || named[t.Name]:
			return nil, fmt.Errorf("tools.%d.name: %q is invalid, or used twice", i, t.Name)
		case hosted && t.Schema == nil:
		case t.Type != "" && t.Type != "custom", json.Unmarshal(t.Schema, &root) != nil, root.Type != "object":
			return nil, fmt.Errorf("tools.%d: must be a known tool, or have an input_schema of type object", i)
		default:
			functions = append(functions, sim.Function{Name: t.Name, Description: t.Description, Schema: t.Schema})
		}
		named[t.Name] = true
	}
	if choice := r.ToolChoice; choice.Type != "" && (len(named) == 0 || choice.Type == "tool" && !named[choice.Name] ||
		choice.Type == "none" && choice.Serial || !slices.Contains([]string{"auto", "any", "tool", "none"}, choice.Type)) {
		return nil, fmt.Errorf("tool_choice: %+v does not fit the tools", choice)
	}
	return functions, nil
}

func (r *request) checkOptions(beta string) error {
	switch {
	case r.MaxTokens < 1 || r.MaxTokens > MaxOutputTokens:
		return fmt.Errorf("max_tokens: %d is not between 1 and %d", r.MaxTokens, MaxOutputTokens)
	case r.Temperature != nil && (*r.Temperature < 0 || *r.Temperature > 1):
		return errors.New("temperature: range: 0..1")
	case r.Temperature != nil && r.TopP != nil:
		return errors.New("temperature and top_p cannot both be specified")
	case slices.ContainsFunc(r.Stop, isBlank):
		return errors.New("stop_sequences: each stop sequence must contain non-whitespace")
	case r.Model == OlderModel && (r.Output.Effort != "" || r.Output.Format != nil):
		return errors.New("this model does not support output_config")
	case !slices.Contains([]string{"", "low", "medium", "high", "max"}, r.Output.Effort):
		return fmt.Errorf("this model does not support the effort level %q", r.Output.Effort)
	case r.Output.Format != nil && (r.Output.Format.Type != "json_schema" || r.Output.Format.Schema == nil):
		return errors.New("output_config.format: must be a json_schema")
	case r.ContextManagement != nil && !strings.Contains(beta, "context-management-"):
		return errors.New("context_management: extra inputs are not permitted")
	}
	return nil
}

func (r *request) thinks() bool { return r.Thinking.Type == "enabled" || r.Thinking.Type == "adaptive" }

func (r *request) checkThinking() error {
	switch t := r.Thinking; {
	case t.Type == "" || t.Type == "disabled":
		return nil
	case !r.thinks(), t.Type == "adaptive" && (r.Model == OlderModel || t.Budget != 0):
		return fmt.Errorf("thinking: %+v is not supported on this model", t)
	case r.ToolChoice.Type == "any" || r.ToolChoice.Type == "tool":
		return errors.New("thinking may not be enabled when tool_choice forces tool use")
	case r.Temperature != nil && *r.Temperature != 1, r.TopP != nil && *r.TopP < 0.95, r.TopK != nil:
		return errors.New("sampling may not be changed when thinking is enabled")
	case t.Type == "adaptive":
		return nil
	case t.Budget < 1024 || t.Budget >= r.MaxTokens:
		return errors.New("thinking.budget_tokens must be at least 1024, and less than max_tokens")
	}

	// The assistant's turn runs from the last user message that is not a result.
	opening := ""
	for _, m := range r.Messages {
		if m.Role == sim.User && m.Content[0].Type != "tool_result" {
			opening = ""
		} else if m.Role == sim.Assistant && opening == "" {
			opening = m.Content[0].Type
		}
	}
	if opening == "text" || opening == "tool_use" {
		return fmt.Errorf("expected thinking or redacted_thinking, but found %s: a final assistant turn must start with a thinking block", opening)
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
