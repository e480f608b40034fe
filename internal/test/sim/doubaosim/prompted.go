package doubaosim

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

var (
	// callFormat is the example that shows a model how to write calls.
	callFormat   = regexp.MustCompile(`\{"(calls_[0-9a-f]{16})":\[\{"name":"([^"]*)"`)
	removedTools = regexp.MustCompile(`(?m)^\[Tools\] These can no longer be called: (.*)$`)
)

// promptedTools is what a model has learnt of tools from the prompts of one conversation.
type promptedTools struct {
	// key is empty until a prompt has shown the format.
	key      string
	declared []sim.Function
	// callable is empty when the last message did not end with the format, since the model then drops it.
	callable []sim.Function
}

// read takes one prompt, and returns the messages in it.
func (p *promptedTools) read(prompt string) ([]sim.Turn, error) {
	body, reminder, found := cutLast(prompt, "\n\n[Reminder] ")
	if !found {
		p.callable = nil
		return readPrompt(prompt), nil
	}
	for strings.HasPrefix(body, "[Tool") {
		var section string
		section, body, _ = strings.Cut(body, "\n\n")
		if err := p.learn(section); err != nil {
			return nil, err
		}
	}

	p.callable = nil
	if format := callFormat.FindStringSubmatch(reminder); format != nil {
		if format[1] != p.key {
			return nil, errors.New("the reminder has a key that the rules did not give")
		}
		p.callable = slices.Clone(p.declared)
	}
	turns := readPrompt(body)
	for i := range turns {
		if err := p.readCallsOrResult(&turns[i]); err != nil {
			return nil, err
		}
	}
	return turns, nil
}

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

// learn reads one section that comes before the messages: the rules, or a change of tools.
func (p *promptedTools) learn(section string) error {
	forget := func(name string) {
		p.declared = slices.DeleteFunc(p.declared, func(f sim.Function) bool { return f.Name == name })
	}
	if strings.HasPrefix(section, "[Tool rules]") {
		format := callFormat.FindStringSubmatch(section)
		if format == nil {
			return errors.New("the rules show no format")
		}
		p.key = format[1]
		return nil
	}
	if removed := removedTools.FindStringSubmatch(section); removed != nil {
		for name := range strings.SplitSeq(removed[1], ", ") {
			forget(name)
		}
		return nil
	}
	for _, line := range strings.Split(section, "\n")[1:] {
		var tool struct {
			Name, Description string
			Parameters        json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &tool); err != nil {
			return fmt.Errorf("a tool is not one line of JSON: %w", err)
		}
		forget(tool.Name)
		p.declared = append(p.declared, sim.Function{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	return nil
}

type writtenCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// readCallsOrResult refuses the notation of the other route, which the model would imitate.
func (p *promptedTools) readCallsOrResult(turn *sim.Turn) error {
	if len(turn.Calls) > 0 || turn.CallID != "" {
		return errors.New("a past call or result is not in the form that the model must write")
	}
	if turn.Role == sim.Tool {
		var result struct {
			Tool, Result string
			CallID       string `json:"call_id"`
			IsError      *bool  `json:"is_error"`
		}
		if json.Unmarshal([]byte(turn.Text), &result) != nil || result.Tool == "" || result.CallID == "" || result.IsError == nil {
			return errors.New("a result lacks its tool, call id or error flag")
		}
		turn.CallID, turn.Text = result.CallID, result.Result
		return nil
	}

	text, object, found := cutLast("\n"+turn.Text, "\n{\""+p.key+`":`)
	if turn.Role != sim.Assistant || !found {
		return nil
	}
	var calls []writtenCall
	if err := json.Unmarshal([]byte(strings.TrimSuffix(object, "}")), &calls); err != nil {
		return fmt.Errorf("past calls are not JSON: %w", err)
	}
	turn.Text = strings.TrimPrefix(text, "\n")
	for _, call := range calls {
		turn.Calls = append(turn.Calls, sim.Call{Name: call.Name, Arguments: string(call.Arguments)})
	}
	return nil
}

// WriteCalls returns calls as a model writes them when its tools came in the prompt.
func (t *Turn) WriteCalls(calls ...sim.Call) string {
	written := make([]writtenCall, len(calls))
	for i, call := range calls {
		written[i] = writtenCall{call.Name, json.RawMessage(call.Arguments)}
	}
	return sim.JSON(map[string][]writtenCall{t.CallKey: written})
}

// sayWithCalls ends the turn with the reply's calls, as text.
func (t *Turn) sayWithCalls(reply sim.Reply) {
	text := t.WriteCalls(reply.Calls...)
	if reply.Text != "" {
		text = reply.Text + "\n" + text
	}
	t.Say(text)
	t.tell(sim.Turn{Role: sim.Assistant, Text: reply.Text, Reasoning: reply.Reasoning, Calls: reply.Calls})
}
