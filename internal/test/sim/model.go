// Package sim holds what the simulated upstreams share: a scripted model that
// knows no protocol, a record of what was asked, and replies to inject.
//
// Nothing under sim imports the product. A mistake in the product's wire code
// therefore cannot be mirrored here and cancel out.
package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// The roles of a Turn.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Conversation is all that the model is shown in one request.
type Conversation struct {
	Model      string
	Turns      []Turn
	Tools      []Function
	ToolChoice string // "auto", "none", "required", a tool's name, or empty
	Effort     string
}

// Turn is one message.
type Turn struct {
	Role      string
	Text      string // the text parts, joined by newlines
	Reasoning string
	Images    []string // URLs
	Calls     []Call   // of an Assistant turn
	CallID    string   // the call that a Tool turn answers
}

// Function is a tool on offer.
type Function struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Call is one use of a tool. Arguments is JSON text.
type Call struct {
	ID, Name, Arguments string
}

// Reply is the model's next turn.
type Reply struct {
	Reasoning string
	Text      string
	Calls     []Call
	Usage     Usage
	CutShort  bool // the output limit was reached
}

// Usage counts tokens. Cached is part of Input, and Reasoning part of Output.
type Usage struct {
	Input, Cached, Output, Reasoning int
}

// Offers reports whether the model may call the named tool.
func (c Conversation) Offers(name string) bool {
	return slices.ContainsFunc(c.Tools, func(f Function) bool { return f.Name == name })
}

// Results returns the text of every tool result, oldest first.
func (c Conversation) Results() []string {
	var results []string
	for _, turn := range c.Turns {
		if turn.Role == Tool {
			results = append(results, turn.Text)
		}
	}
	return results
}

// CheckOrder applies the rule that model services have in common: each call is
// answered exactly once, directly after the turn that made it.
func (c Conversation) CheckOrder() error {
	if len(c.Turns) == 0 {
		return errors.New("messages is empty")
	}
	var open []string
	for i, turn := range c.Turns {
		if turn.Role == Tool {
			at := slices.Index(open, turn.CallID)
			if at < 0 {
				return fmt.Errorf("messages[%d] answers %q, which is not an open call", i, turn.CallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			return fmt.Errorf("messages[%d] comes before the result of %q", i, open[0])
		}
		for _, call := range turn.Calls {
			if call.ID == "" || slices.Contains(open, call.ID) {
				return fmt.Errorf("messages[%d] has a call with the empty or repeated id %q", i, call.ID)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("call %q has no result", open[0])
	}
	return nil
}
