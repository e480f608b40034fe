package messagesapi

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// The ways in which a model thinks, for Traits.Thinking.
const (
	Adaptive   = "adaptive" // by an effort level
	Budgeted   = "enabled"  // by a number of tokens
	NoThinking = "none"
)

const minBudget = 1024

// Traits are what a catalog knows of a model's dialect. They travel in Model.Metadata.
type Traits struct {
	// Thinking is guessed from the model's name if it is empty.
	Thinking string `json:"thinking_type,omitzero"`
	// NoSchemas says that the model cannot be held to an output schema.
	NoSchemas bool `json:"no_output_schemas,omitzero"`

	// assumed says that neither the catalog nor the name tells how the model thinks.
	assumed bool
}

// beforeAdaptive matches Claude up to 4.5. Later models refuse or deprecate a budget.
var beforeAdaptive = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`claude-(3|[a-z]+-(3|4([.-][0-5])?($|[^-.\d]|-\D|-\d{8})))`)
})

func traitsOf(model *providers.Model) (traits Traits) {
	_ = jsonx.Unmarshal(model.Metadata, &traits) // no metadata, no traits
	if traits.Thinking != "" {
		return traits
	}
	switch {
	case !strings.Contains(model.ID, "claude-"):
		traits.Thinking = Budgeted // the form that other vendors' servers know
		traits.assumed = true
	case beforeAdaptive().MatchString(model.ID):
		traits.Thinking = Budgeted
	default:
		traits.Thinking = Adaptive
	}
	return traits
}

type thinking struct {
	Type    string      `json:"type"`
	Budget  int         `json:"budget_tokens,omitzero"`
	Display string      `json:"display,omitzero"`
	Extra   jsonx.Value `json:",embed"`
}

// addThinking comes last, since the rest of the request decides whether the API allows it.
func (t *translation) addThinking(out *request) {
	var own thinking
	_ = jsonx.Unmarshal(t.Thinking, &own) // the upstream judges an odd one
	switch {
	case own.Type == Adaptive && t.traits.Thinking != Adaptive && !t.traits.assumed:
		// Claude Code asks this of any model whose name it does not know, and ours have a prefix.
		t.drop("adaptive_thinking")
		t.thinkByEffort(out)
	case own.Type == Budgeted && t.ThinkingType == Adaptive:
		t.thinkByEffort(out)
	case t.native():
		t.keepThinking(out, own)
	default:
		t.thinkByEffort(out)
	}
	if t.ThinkingType != "" && t.Effort != "" && t.Effort != "none" && own.Type != t.ThinkingType {
		t.drop("thinking_type")
	}
	if out.Thinking != nil && !t.Allow("thinking") {
		out.Thinking = nil
	}
	if out.Output.Effort != "" && !t.Allow("effort") {
		out.Output.Effort = ""
	}
}

func (t *translation) thinkByEffort(out *request) {
	if t.Effort == "none" && t.traits.Thinking != NoThinking {
		out.Thinking = jsonx.Marshal(thinking{Type: "disabled"}) // some models think unless they are told not to
	}
	if t.Effort == "" || t.Effort == "none" {
		return
	}
	budget := min(budgetFor(t.Effort), out.MaxTokens*3/4) // the answer needs room too
	switch {
	case t.traits.Thinking == NoThinking, out.forbidsThinking():
		t.drop("reasoning_effort")
	case t.traits.Thinking == Adaptive:
		out.Thinking = jsonx.Marshal(thinking{Type: Adaptive, Display: "summarized"})
		out.Output.Effort = t.adaptEffort()
	case budget < minBudget, out.continuesUnsignedCalls():
		t.drop("reasoning_effort")
	default:
		out.Thinking = jsonx.Marshal(thinking{Type: Budgeted, Budget: budget})
	}
}

// keepThinking changes a client's own object only where the gateway has made it
// invalid, by lowering max_tokens or by leaving out another provider's reasoning.
func (t *translation) keepThinking(out *request, own thinking) {
	out.Thinking = jsonx.Value(t.Thinking)

	if !t.EffortImplied && t.Effort != "" && t.Effort != "none" {
		out.Output.Effort = t.adaptEffort()
	}
	if own.Type != Budgeted {
		return
	}
	if out.MaxTokens < t.MaxOutputTokens && own.Budget >= out.MaxTokens {
		own.Budget = max(out.MaxTokens*3/4, minBudget)
		out.Thinking = jsonx.Marshal(own)
		t.drop("thinking_budget")
	}
	if out.continuesUnsignedCalls() || out.MaxTokens <= minBudget && out.MaxTokens < t.MaxOutputTokens {
		out.Thinking = nil
		t.drop("thinking")
	}
}

func budgetFor(effort string) int {
	switch effort {
	case "minimal":
		return minBudget
	case "low":
		return 2048
	case "medium":
		return 8192
	case "high":
		return 16_384
	default:
		return 32_768
	}
}

// adaptEffort returns the client's effort, or the nearest that the model is known to take. It notes a lowered one as dropped.
func (t *translation) adaptEffort() string {
	levels := t.Model.ReasoningLevels
	switch {
	case t.Effort == "minimal" && !slices.Contains(levels, t.Effort):
		return "low"
	case slices.Contains(levels, t.Effort), len(levels) == 0 && t.native():
		return t.Effort
	case t.Effort == "xhigh", t.Effort == "max":
		t.drop("effort_above_model_limit")
		return "high"
	default:
		return t.Effort
	}
}

// forbidsThinking is true of a forced tool, of sampling, and of an answer that the client has begun.
func (r *request) forbidsThinking() bool {
	return r.ToolChoice.Type == "any" || r.ToolChoice.Type == "tool" ||
		r.Temperature != nil && *r.Temperature != 1 || r.TopP != nil && *r.TopP < 0.95 || r.TopK != nil ||
		r.Messages[len(r.Messages)-1].Role == providers.Assistant
}

// continuesUnsignedCalls reports whether the model is in a series of tool calls that began
// without thinking. A budget is refused then, until the user speaks again.
func (r *request) continuesUnsignedCalls() bool {
	opening := ""
	for i := len(r.Messages) - 1; i > 0 && r.Messages[i].Content[0].Type == "tool_result"; i -= 2 {
		content := r.Messages[i-1].Content
		if len(content) > 1 && content[0].Type == "compaction" {
			content = content[1:]
		}
		opening = content[0].Type
	}
	return opening != "" && opening != "thinking" && opening != "redacted_thinking"
}
