package textcalls_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
)

func TestEveryFormBecomesACall(t *testing.T) {
	for _, markup := range readA {
		want := outcome{Text: "Reading `a.go`.\r\n", Calls: calledReadA + "\n" + calledReadA, Reason: providers.ToolCalls}
		if got := leaked(request(), text(cut(want.Text+markup+"\n"+markup+"\n", 0)...)); got != want {
			t.Errorf("%s\n got %+v\nwant %+v", markup, got, want)
		}
	}
}

func TestRawValuesGetTheirTypeFromTheSchema(t *testing.T) {
	for _, c := range []struct{ key, raw, want string }{
		{"text", " 007 &amp; ", `" 007 &amp; "`}, {"text", "null", `"null"`}, {"text", "\n\nline\n\n", `"\nline\n"`},
		{"any", "12", `"12"`}, {"undeclared", "true", `"true"`},
		{"count", " 20 ", `20`}, {"count", "9007199254740993", `9007199254740993`}, {"ratio", "1.5e3", `1.5e3`}, {"ratio", "2", `2`},
		{"on", "True", `true`}, {"items", `[1, "a"]`, `[1, "a"]`}, {"env", `{"A":"b"}`, `{"A":"b"}`},
		{"maybe", "null", `null`}, {"maybe", "7", `"7"`}, {"either", "7", `7`}, {"either", "7.5", `"7.5"`}, {"either", "TRUE", `"TRUE"`},
		{"text", "a </function> b <tool_call> c", `"a </function> b <tool_call> c"`},
		{"count", "1.5", ""}, {"count", "007", ""}, {"on", "yes", ""}, {"items", "{}", ""}, {"env", `{"A":1,"A":2}`, ""},
	} {
		markup := "<function=set><parameter=" + c.key + ">" + c.raw + "</parameter></function>"
		want := outcome{Calls: `set {"` + c.key + `":` + c.want + `}`, Reason: providers.ToolCalls}
		if c.want == "" {
			want = outcome{Text: markup, Reason: providers.Stop}
		}
		if got := leaked(request(), text(markup)); got != want {
			t.Errorf("%s = %q\n got %+v\nwant %+v", c.key, c.raw, got, want)
		}
	}
}

func TestAttributesOverruleTheSchema(t *testing.T) {
	markup := `<seed:tool_call><function name="set"><parameter name="count" string="true">5</parameter>` +
		`<parameter name="any" string="false">[5]</parameter></function><function name="list"></function></seed:tool_call>`
	if got, want := leaked(request(), text(markup)).Calls, `set {"count":"5","any":[5]}`+"\nlist {}"; got != want {
		t.Errorf("calls = %q, want %q", got, want)
	}
}

const glm = "<tool_call>read<arg_key>path</arg_key><arg_value>a.go</arg_value></tool_call>"

func TestMarkupThatBreaksARuleStaysText(t *testing.T) {
	for name, answer := range map[string]string{
		"in a fence":                      "```\n" + glm + "\n```",
		"in an unclosed fence":            "~~~xml\n" + glm,
		"after a shorter fence":           "````\n```\n" + glm,
		"in an indented fence":            "1. Like this:\n    ```\n" + glm,
		"in a list item's fence":          "1. - ```xml\n\n" + glm,
		"after an indented fence in code": "```md\n    ```\n" + glm,
		"after a tab and a fence in code": "```md\n\t```\n" + glm,
		"in a code span":                  "`" + glm + "`",
		"in an unclosed code span":        "Write ``a ` b\n" + glm,
		"in a quotation":                  "> " + glm,
		"indented":                        " " + glm,
		"in the middle of a line":         "Sure. " + glm,
		"after a misplaced call":          "Sure. " + glm + "\n" + glm,
		"followed by text":                glm + "\nThat is how.",
		"followed by a cut call":          glm + "\n<tool_call>read<arg_key>pa",
		"cut":                             strings.TrimSuffix(glm, ">"),
		"only the start of a tag":         "See:\n<tool_c",
		"inside an unfinished argument":   "<tool_call>set<arg_key>text</arg_key><arg_value>\n" + glm,
		"inside another form's argument":  "<function=set><parameter=text>\n" + glm,
		"a tool that was not offered":     glm + "<tool_call>erase</tool_call>",
		"a missing argument":              "<tool_call>read</tool_call>",
		"a repeated argument":             "<function=read><parameter=path>a</parameter><parameter=path>b</parameter></function>",
		"a lost closer":                   "<function=set><parameter=text>a<parameter=any>b</parameter></function>",
		"a repeated key":                  `<tool_call>{"name":"read","arguments":{"path":"a","path":"b"}}</tool_call>`,
		"a repeated name":                 `<tool_call>{"name":"list","name":"set"}</tool_call>`,
		"arguments under another name":    `<tool_call>{"name":"list","input":{"a":1}}</tool_call>`,
		"arguments that are no object":    `<tool_call>{"name":"list","arguments":"{}"}</tool_call>`,
		"an empty list":                   `<|FunctionCallBegin|>[]<|FunctionCallEnd|>`,
		"nested elements":                 `]<]minimax[>[<tool_call>]<]minimax[>[<invoke name="set">]<]minimax[>[<any>]<]minimax[>[<item>1]<]minimax[>[</item>]<]minimax[>[</any>]<]minimax[>[</invoke>]<]minimax[>[</tool_call>`,
		"too long":                        "<function=read><parameter=path>" + strings.Repeat("a", 4<<20) + "</parameter></function>",
	} {
		if got := leaked(request(), text(cut(answer, 6, 200)...)); got != (outcome{Text: answer, Reason: providers.Stop}) {
			t.Errorf("%s: got %.300v", name, got)
		}
	}
}

func TestAQuotedExampleDoesNotVoidTheCallAfterIt(t *testing.T) {
	before := "Not `<tool_call>`, and not\n```\n" + glm + "\n```\nA lone ` ends with its paragraph.\n\n"
	want := outcome{Text: before, Calls: calledReadA, Reason: providers.ToolCalls}
	if got := leaked(request(), text(before+glm)); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestACallMayFollowAFenceInAList(t *testing.T) {
	for _, before := range []string{"10. ```go\n\n    x\n    ```\n", "- Like this:\n    ```\n    x\n    ```\n", "```\nx\n   ```\n"} {
		want := outcome{Text: before, Calls: calledReadA, Reason: providers.ToolCalls}
		if got := leaked(request(), text(before+glm)); got != want {
			t.Errorf("%q: got %+v", before, got)
		}
	}
}

func TestVariantsOfTheForms(t *testing.T) {
	const typed = `set {"text":"5","count":5}`
	for _, c := range []struct{ markup, want string }{
		{`<seed:tool_call><function name="set"><parameter name="text">5</parameter><parameter name="count" string="false">5</parameter></function></seed:tool_call>`, typed},
		{`<｜DSML｜ calls><｜DSML｜ invoke name="set"><｜DSML｜ parameter name="text" string="true">5</｜DSML｜ parameter>` +
			`<｜DSML｜ parameter name="count">5</｜DSML｜ parameter></｜DSML｜ invoke></｜DSML｜ calls>`, typed},
		{"<tool_call>{\"name\":\"list\"}\n{\"name\":\"set\",\"arguments\":{\"count\":5}}</tool_call>", "list {}\n" + `set {"count":5}`},
	} {
		if got := leaked(request(), text(cut(c.markup, 0)...)); got != (outcome{Calls: c.want, Reason: providers.ToolCalls}) {
			t.Errorf("%s: got %+v", c.markup, got)
		}
	}
}

func TestTheRequestCanRuleOutACall(t *testing.T) {
	says := func(role providers.Role, part providers.Part) func(*providers.Request) {
		return func(req *providers.Request) {
			req.Messages = []providers.Message{{Role: role, Parts: []providers.Part{part}}}
		}
	}
	opener := providers.Part{Kind: providers.TextPart, Text: "what is <tool_call>?"}
	for name, change := range map[string]func(*providers.Request){
		"no tools":              func(req *providers.Request) { req.Tools = nil },
		"tool_choice none":      func(req *providers.Request) { req.ToolChoice.Mode = providers.ToolNone },
		"another tool chosen":   func(req *providers.Request) { req.ToolChoice.Name = "list" },
		"a hosted tool":         func(req *providers.Request) { req.Tools[0].Hosted = "web_search" },
		"opener in description": func(req *providers.Request) { req.Tools[1].Description = opener.Text },
		"opener in system":      says(providers.System, opener),
		"opener in user text":   says(providers.User, opener),
		"opener in a result":    says(providers.User, providers.Part{Kind: providers.ResultPart, Content: []providers.Part{opener}}),
	} {
		req := request()
		change(req)
		if got := leaked(req, text(glm)); got != (outcome{Text: glm, Reason: providers.Stop}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}

	req := request()
	says(providers.Assistant, opener)(req)
	if got := leaked(req, text(glm)); got.Calls != calledReadA {
		t.Errorf("the model's own earlier markup ruled out a call: %+v", got)
	}
}

func TestOnlyTheAnswerOfAWholeReplyWithoutCallsIsRead(t *testing.T) {
	structured := providers.Event{Kind: providers.Call, Name: "list"}
	for name, c := range map[string]struct {
		events []providers.Event
		want   outcome
	}{
		"reasoning":     {[]providers.Event{{Kind: providers.Reasoning, Text: glm}}, outcome{Reasoning: glm, Reason: providers.Stop}},
		"think tag":     {text("<think>\n" + glm), outcome{Reasoning: "\n" + glm, Reason: providers.Stop}},
		"a call after":  {append(text(glm), structured), outcome{Text: glm, Calls: "list ", Reason: providers.Stop}},
		"a call before": {append([]providers.Event{structured}, text(glm)...), outcome{Text: glm, Calls: "list ", Reason: providers.Stop}},
		"cut by length": {append(text(glm), providers.Event{Kind: providers.Finish, Reason: providers.Length}), outcome{Text: glm, Reason: providers.Length}},
	} {
		if got := leaked(request(), c.events); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}

	broken := func(yield func(providers.Event, error) bool) {
		_ = yield(text(glm)[0], nil) && yield(providers.Event{}, errors.New("cut"))
	}
	if got := collect(textcalls.Leaked(broken, request(), true, slog.Default())); got != (outcome{Text: glm, Failure: "cut"}) {
		t.Errorf("a failed reply: got %+v", got)
	}
}

func TestTextStreamsAndHeldMarkupIsProgress(t *testing.T) {
	var got []string
	for event := range textcalls.Leaked(play(text("Hi", " there\n<", "b>\n<tool_call>li", "st", "</tool_call>")), request(), true, slog.Default()) {
		got = append(got, map[providers.EventKind]string{providers.Progress: "…", providers.Call: "call", providers.Finish: "end"}[event.Kind]+event.Text)
	}
	if got, want := strings.Join(got, "|"), "Hi| there\n|<b>\n|…|…|call|{}|end"; got != want {
		t.Errorf("events = %q, want %q", got, want)
	}
}

func TestWithTheSettingOffTheLogNamesTheForm(t *testing.T) {
	var log bytes.Buffer
	answer := "Reading.\n" + readA[5]
	got := collect(textcalls.Leaked(play(text(cut(answer, 2)...)), request(), false, slog.New(slog.NewTextHandler(&log, nil))))
	if got != (outcome{Text: answer, Reason: providers.Stop}) {
		t.Errorf("got %+v", got)
	}
	if line := log.String(); !strings.Contains(line, "Kimi K2") || !strings.Contains(line, "text_calls") || strings.Contains(line, "a.go") {
		t.Errorf("log = %s", line)
	}
}

func TestAThinkTagCountsOnlyAtTheStart(t *testing.T) {
	const doubao = "think_never_used_51bce0c785ca2f68081bfa7d91973934>"
	for answer, want := range map[string]outcome{
		"<think>Hmm.</think>\n\nYes":                         {Reasoning: "Hmm.", Text: "Yes"},
		"\n<seed:think>a </think> b</seed:think>  code":      {Reasoning: "a </think> b", Text: "  code"},
		"<mm:think>Hmm.</mm:think><think>x</think>":          {Reasoning: "Hmm.", Text: "<think>x</think>"},
		"<" + doubao + "Hmm.</" + doubao + "Yes":             {Reasoning: "Hmm.", Text: "Yes"},
		"<|open|>think<|sep|>Hmm.<|close|>think<|sep|>Yes":   {Reasoning: "Hmm.", Text: "Yes"},
		"<think>Hmm.</think>" + glm:                          {Reasoning: "Hmm.", Calls: calledReadA},
		"<think>Hmm.</thi":                                   {Reasoning: "Hmm.</thi"},
		"Use <think>x</think>":                               {Text: "Use <think>x</think>"},
		"Hmm.</think>Yes":                                    {Text: "Hmm.</think>Yes"},
		" <thin":                                             {Text: " <thin"},
		strings.Repeat(" ", 300) + "<think>too late</think>": {Text: strings.Repeat(" ", 300) + "<think>too late</think>"},
	} {
		got := leaked(request(), text(cut(answer, 0)...))
		got.Reason = ""
		if got != want {
			t.Errorf("%q\n got %+v\nwant %+v", answer, got, want)
		}
	}
}
