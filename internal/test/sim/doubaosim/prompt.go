package doubaosim

import (
	"regexp"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

var (
	roles      = map[string]string{"系统指令": sim.System, "开发者指令": sim.System, "用户消息": sim.User, "助手历史回复": sim.Assistant, "工具结果": sim.Tool}
	labelLine  = regexp.MustCompile(`(?:^|\n\n)(系统指令|开发者指令|用户消息|助手历史回复|工具结果):\n`)
	callLine   = regexp.MustCompile(`(?m)\n?^\[tool_use id="([^"]*)" name="([^"]*)"\] (.*)$`)
	resultLine = regexp.MustCompile(`^\[tool_result id="([^"]*)"[^\n]*\]\n?`)
)

// readPrompt recovers the messages that a prompt spells out. Text without a
// label is the user's. The tool policy has no marker, so it stays at the end of
// the last message.
func readPrompt(prompt string) (turns []sim.Turn) {
	labels := labelLine.FindAllStringSubmatch(prompt, -1)
	for i, text := range labelLine.Split(prompt, -1) {
		turn := sim.Turn{Role: sim.User, Text: text}
		if i > 0 {
			turn.Role = roles[labels[i-1][1]]
		} else if text == "" {
			continue
		}
		if result := resultLine.FindStringSubmatch(text); result != nil && turn.Role == sim.Tool {
			turn.CallID, turn.Text = result[1], strings.TrimPrefix(text, result[0])
		}
		if turn.Role == sim.Assistant {
			for _, call := range callLine.FindAllStringSubmatch(text, -1) {
				turn.Calls = append(turn.Calls, sim.Call{ID: call[1], Name: call[2], Arguments: call[3]})
			}
			turn.Text = callLine.ReplaceAllString(text, "")
		}
		turns = append(turns, turn)
	}
	return turns
}
