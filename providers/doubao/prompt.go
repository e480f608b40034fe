package doubao

import (
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// notation is how a prompt shows the calls and results of the past.
type notation interface {
	Calls(calls []providers.Part) string
	Result(callID, text string, failed bool) string
}

// text writes what the claimed conversation has not seen.
func (c *claim) text(h *history, tools notation) string {
	if c.isNew {
		return transcript(slices.Concat(h.instructions, h.entries), tools)
	}
	return followUp(c.unseen, tools)
}

var roleLabels = map[providers.Role]string{
	providers.System: "系统指令", providers.User: "用户消息", providers.Assistant: "助手历史回复", upstream.ToolRole: "工具结果",
}

// transcript writes entries as one message, since the service has no way to import a history.
func transcript(entries []entry, tools notation) string {
	var out strings.Builder
	out.Grow(transcriptSize(entries))
	line := func(text string) {
		if text != "" {
			out.WriteString("\n")
			out.WriteString(text)
		}
	}
	for i, e := range entries {
		if i > 0 {
			out.WriteString("\n\n")
		}
		out.WriteString(roleLabels[e.role] + ":")
		if e.role == upstream.ToolRole {
			line(tools.Result(e.resultOf, e.text, e.failed))
			continue
		}
		line(e.text)
		if len(e.calls) > 0 {
			line(tools.Calls(e.calls))
		}
	}
	return out.String()
}

func transcriptSize(entries []entry) (size int) {
	const label = 96 // about the longest
	for _, e := range entries {
		size += label + len(e.text)
		for _, call := range e.calls {
			size += label + len(call.Text)
		}
	}
	return size
}

// followUp writes the entries that a conversation has not seen. The user's own words need no label.
func followUp(unseen []entry, tools notation) string {
	var texts []string
	for _, e := range unseen {
		if e.role != providers.User {
			return transcript(unseen, tools)
		}
		texts = append(texts, e.text)
	}
	return strings.Join(texts, "\n\n")
}

// bracketNotation is for a model that is not asked to write calls itself.
type bracketNotation struct{}

func (bracketNotation) Calls(calls []providers.Part) string {
	lines := make([]string, len(calls))
	for i, call := range calls {
		lines[i] = "[tool_use id=" + strconv.Quote(call.CallID) + " name=" + strconv.Quote(call.Name) + "] " + call.Text
	}
	return strings.Join(lines, "\n")
}

func (bracketNotation) Result(callID, text string, failed bool) string {
	head := "[tool_result id=" + strconv.Quote(callID) + "]"
	if failed {
		head += "\n[the tool failed]"
	}
	return strings.TrimSpace(head + "\n" + strings.TrimSpace(text))
}
