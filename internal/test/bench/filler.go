package main

import (
	"fmt"
	"math/rand"
	"strings"
)

// A writer makes filler text. Its seed is fixed, so every run sends the same bytes.
type writer struct {
	*rand.Rand
	words []string
}

func newWriter() writer {
	return writer{rand.New(rand.NewSource(1)), strings.Fields(`the file test build error value stream request handler
		config returns before after should when with from each path module change check buffer 配置 文件 测试 请求 错误处理`)}
}

func (w writer) oneOf(choices ...string) string { return choices[w.Intn(len(choices))] }

func (w writer) word() string { return w.oneOf(w.words...) }

func (w writer) prose(size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(w.word())
		b.WriteString(w.oneOf(" ", " ", " ", " ", " ", " ", ", ", ". ", " ", ".\n"))
	}
	return b.String() + "end."
}

func (w writer) code(size int) string {
	var b strings.Builder
	for line := 1; b.Len() < size; line++ {
		format := w.oneOf(
			"\tif err := load(ctx, \"%s\"); err != nil && n < %d {",
			"\t\treturn fmt.Errorf(\"cannot read %s: line %d\\n\")",
			"\t// 读取%s并检查返回值，最多重试 %d 次",
			"func (s *Server) handle_%s(w http.ResponseWriter, limit int) { // %d",
			"\tresult.%s = append(result.items, entries[%d:]...)",
			"\tpattern := regexp.MustCompile(`^C:\\\\%s\\d{%d}$`)",
			"\tfor index, item := range table.%s[:%d] {",
			"--- PASS: Test_%s (0.%02ds) \x1b[32m✓\x1b[0m 🚀",
		)
		fmt.Fprintf(&b, "%d\t"+format+"\n", line, w.word(), w.Intn(100))
	}
	return b.String() + "}"
}

func (w writer) tool(i int) tool {
	text := func() string { return fmt.Sprintf(`{"type":"string","description":%s}`, marshal(w.prose(60))) }
	return tool{fmt.Sprintf("tool_%02d", i), w.prose(500), fmt.Appendf(nil,
		`{"type":"object","required":["path"],"additionalProperties":false,"properties":{"path":%s,"content":%s,`+
			`"limit":{"type":"integer","minimum":1,"maximum":2000,"description":%s},`+
			`"mode":{"type":"string","enum":["read","write","append"]},`+
			`"edits":{"type":"array","items":{"type":"object","required":["old","new"],"properties":{"old":%s,"new":%s}}}}}`,
		text(), text(), marshal(w.prose(40)), text(), text())}
}

func (w writer) arguments(withContent bool) string {
	args := struct {
		Path    string `json:"path"`
		Limit   int    `json:"limit"`
		Content string `json:"content,omitempty"`
	}{Path: "src/" + w.word() + ".go", Limit: 1 + w.Intn(2000)}
	if withContent {
		args.Content = w.code(1200)
	}
	return string(marshal(args))
}

func smallConversation() conversation {
	w := newWriter()
	return conversation{messages: []message{
		{role: "system", text: w.prose(250)},
		{role: "user", text: w.prose(480) + markerSlot},
	}}
}

// toolConversation is the small one, and offers calledTool.
func toolConversation() conversation {
	c := smallConversation()
	c.tools = []tool{newWriter().tool(0)}
	return c
}

// agentConversation has a system prompt, 40 tools, the given number of
// 18-message tasks (question, 8 calls, 8 results, answer) and a last question.
func agentConversation(tasks int) conversation {
	w := newWriter()
	c := conversation{messages: []message{{role: "system", text: w.prose(12000)}}}
	for i := range 40 {
		c.tools = append(c.tools, w.tool(i))
	}
	for task := range tasks {
		c.messages = append(c.messages, message{role: "user", text: w.prose(300)})
		for step := range 8 {
			args := w.arguments(step%4 == 3)
			k := call{fmt.Sprintf("call_%04d_%d", task, step), c.tools[w.Intn(40)].name, args}
			c.messages = append(c.messages,
				message{role: "assistant", text: w.prose(100), calls: []call{k}},
				message{role: "tool", answers: k.id, text: w.code(200 + w.Intn(4800))})
		}
		c.messages = append(c.messages, message{role: "assistant", text: w.prose(500)})
	}
	c.messages = append(c.messages, message{role: "user", text: w.prose(200) + markerSlot})
	return c
}

func bigConversation(size int) conversation {
	c := smallConversation()
	page := newWriter().prose(1e5)
	c.messages[1].text = strings.Repeat(page, size/len(page)) + markerSlot
	return c
}

// deepSlot is replaced after encoding, since encoding/json refuses such depth.
const deepSlot = `"@@deep@@"`

func deepValue() []byte {
	const levels = 100_000
	return []byte(strings.Repeat("[", levels) + strings.Repeat("]", levels))
}

func deepConversation() conversation {
	c := smallConversation()
	c.tools = []tool{{"deep", "A very deep schema.", []byte(`{"type":"object","properties":{"a":{"default":` + deepSlot + `}}}`)}}
	return c
}
