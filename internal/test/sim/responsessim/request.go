package responsessim

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

type request struct {
	Model        string          `json:"model"`
	Instructions string          `json:"instructions"`
	Input        []inputItem     `json:"input"`
	Stream       bool            `json:"stream"`
	Store        *bool           `json:"store"`
	Include      []string        `json:"include"`
	Tools        []tool          `json:"tools"`
	ToolChoice   json.RawMessage `json:"tool_choice"`
	Parallel     *bool           `json:"parallel_tool_calls"`
	OutputLimit  *int            `json:"max_output_tokens"`
	Temperature  *float64        `json:"temperature"`
	TopP         *float64        `json:"top_p"`
	CacheKey     string          `json:"prompt_cache_key"`
	ServiceTier  string          `json:"service_tier"`
	Truncation   string          `json:"truncation"`
	Reasoning    struct {
		Effort  string `json:"effort"`
		Summary string `json:"summary"`
	} `json:"reasoning"`
	Text struct {
		Verbosity string `json:"verbosity"`
		Format    *struct {
			Type        string          `json:"type"`
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Schema      json.RawMessage `json:"schema"`
			Strict      *bool           `json:"strict"`
		} `json:"format"`
	} `json:"text"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      *bool           `json:"strict"`
	Format      json.RawMessage `json:"format"`
	WebAccess   *bool           `json:"external_web_access"`
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (t tool) check() error {
	switch t.Type {
	case "web_search":
		if t.Name != "" || t.Parameters != nil {
			return errors.New("web_search has no name or parameters")
		}
		return nil
	case "custom":
		if t.Parameters != nil || t.Strict != nil {
			return errors.New("a custom tool has no parameters or strict")
		}
	case "function":
		var schema struct{ Type string }
		if json.Unmarshal(t.Parameters, &schema) != nil || schema.Type != "object" || t.Format != nil {
			return errors.New("a function needs a schema of type object, and has no format")
		}
	default:
		return fmt.Errorf("unsupported tool type: %s", t.Type)
	}
	if !toolName.MatchString(t.Name) {
		return fmt.Errorf("the name %q is not valid", t.Name)
	}
	return nil
}

func (r *request) checkOptions() error {
	format := r.Text.Format
	switch {
	case r.Store == nil || *r.Store:
		return errors.New("store must be false")
	case r.OutputLimit != nil && *r.OutputLimit < 16:
		return errors.New("max_output_tokens is below the minimum of 16")
	case len(r.CacheKey) > 64:
		return errors.New("prompt_cache_key is too long")
	case !slices.Contains([]string{"", "none", "minimal", "low", "medium", "high", "xhigh"}, r.Reasoning.Effort):
		return errors.New("reasoning.effort must be one of none, minimal, low, medium, high, xhigh")
	case !slices.Contains([]string{"", "auto", "concise", "detailed"}, r.Reasoning.Summary):
		return errors.New("reasoning.summary is not valid")
	case format != nil && format.Type == "json_schema" && (format.Name == "" || format.Schema == nil):
		return errors.New("text.format needs a name and a schema")
	default:
		return nil
	}
}

// choice returns tool_choice as a sim.Conversation has it.
func (r *request) choice() (string, error) {
	if r.ToolChoice == nil {
		return "", nil
	}
	var word string
	if json.Unmarshal(r.ToolChoice, &word) == nil && slices.Contains([]string{"auto", "none", "required"}, word) {
		return word, nil
	}
	var named struct{ Type, Name string }
	if sim.DecodeStrictly(r.ToolChoice, &named) != nil || !r.declares(named.Type, named.Name) {
		return "", errors.New("tool_choice names none of the tools")
	}
	return named.Name, nil
}

func (r *request) declares(typ, name string) bool {
	return slices.ContainsFunc(r.Tools, func(t tool) bool { return t.Type == typ && t.Name == name })
}

func (s *Server) read(r *request) (sim.Conversation, error) {
	c := sim.Conversation{Model: r.Model, Effort: r.Reasoning.Effort}
	err := r.checkOptions()
	if err != nil {
		return c, err
	}
	for i, t := range r.Tools {
		if err := t.check(); err != nil {
			return c, fmt.Errorf("tools[%d]: %w", i, err)
		}
		if t.Name != "" {
			c.Tools = append(c.Tools, sim.Function{Name: t.Name, Description: t.Description, Schema: t.Parameters})
		}
	}
	if c.ToolChoice, err = r.choice(); err != nil {
		return c, err
	}
	if c.Turns, err = s.turns(r); err != nil {
		return c, err
	}
	return c, c.CheckOrder()
}
