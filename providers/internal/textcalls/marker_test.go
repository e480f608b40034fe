package textcalls_test

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/textcalls"
)

func TestMarkedCalls(t *testing.T) {
	two := marker.Write([]textcalls.Call{{Name: "read", Arguments: `{"path":"a.go"}`}, {Name: "list", Arguments: `{}`}, {Name: "read", Arguments: `{ "path": "a.go" }`}})
	for answer, want := range map[string]outcome{
		"Reading it.\n" + markedReadA + "\n":                              {Text: "Reading it.\n", Calls: calledReadA},
		"```json\n" + markedReadA + "\n```\n":                             {Calls: calledReadA},
		"\n```\n" + markedReadA + "\n```":                                 {Calls: calledReadA},
		strings.Replace(markedReadA, `{"calls`, "{\n  \"calls", 1):        {Calls: calledReadA},
		markedReadA + "\n" + strings.Replace(markedReadA, "a.go", "b", 1): {Calls: calledReadA + "\n" + `read {"path":"b"}`},
		two: {Calls: calledReadA + "\nlist {}"},
		strings.Replace(markedReadA, "a.go", "a\n\tb", 1): {Calls: `read {"path":"a\n\tb"}`},
		"I use `calls_5f0c9a7e41d2b863`.\n" + markedReadA: {Text: "I use `calls_****`.\n", Calls: calledReadA},
	} {
		want.Reason = providers.ToolCalls
		if got := marked(request(), text(cut(answer, 0)...)); got != want {
			t.Errorf("%q\n got %+v\nwant %+v", answer, got, want)
		}
	}
}

func TestWithoutTheMarkerAllIsText(t *testing.T) {
	for _, answer := range []string{
		strings.Replace(markedReadA, "b863", "b864", 1), `{"name":"read","arguments":{"path":"a.go"}}`, glm,
		"```json\n{\"a\":1}\n```", "{\n", "it ends in 5f0c", `{"calls_5f0c9a7e41d2b86`,
	} {
		if got := marked(request(), text(cut(answer, 0)...)); got != (outcome{Text: answer, Reason: providers.Stop}) {
			t.Errorf("%q: got %+v", answer, got)
		}
	}
}

func TestAnAnswerWithTheMarkerThatBreaksARuleFails(t *testing.T) {
	for answer, reason := range map[string]string{
		"Sure: " + markedReadA:                                            "does not start a line",
		"Sure: " + markedReadA + "\n" + markedReadA:                       "does not start a line",
		"Like this:\n```\n" + markedReadA + "\n```":                       "inside code",
		"The key is calls_5f0c9a7e41d2b863":                               "does not start a line",
		"```\n" + markedReadA + "\n```\nDone.":                            "text follows",
		markedReadA + "\nThe file says hello.":                            "text follows",
		markedReadA[:len(markedReadA)-6]:                                  "cut short",
		strings.Replace(markedReadA, "a.go", `a\qb`, 1):                   "not valid",
		strings.Replace(markedReadA, "read", "erase", 1):                  "not offered",
		strings.Replace(markedReadA, "path", "file", 1):                   "required",
		strings.Replace(markedReadA, "a.go", strings.Repeat("a", 999), 1): "max_buffered_bytes",
	} {
		got := marked(request(), text(cut(answer, 0)...))
		if got.Calls != "" || got.Reason != "" || !strings.Contains(got.Failure, reason) || strings.Contains(got.Text, string(marker)) {
			t.Errorf("%.200q: got %+v, want a failure with %q", answer, got, reason)
		}
	}
}

func TestTheMarkerIsMaskedInReasoning(t *testing.T) {
	var events []providers.Event
	for _, piece := range cut("I write\n"+markedReadA+" or 5f0c", 2) {
		events = append(events, providers.Event{Kind: providers.Reasoning, Text: piece})
	}
	want := outcome{Reasoning: "I write\n" + strings.Replace(markedReadA, string(marker), "****", 1) + " or 5f0c", Text: "No.", Reason: providers.Stop}
	if got := marked(request(), append(events, text("No.")...)); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestAClientThatTakesOneCallAtATimeGetsTheFirst(t *testing.T) {
	req := request()
	req.ParallelCalls = new(false)
	answer := marker.Write([]textcalls.Call{{Name: "read", Arguments: `{"path":"a.go"}`}, {Name: "list", Arguments: `{}`}})
	if got := marked(req, text(answer)); got.Calls != calledReadA {
		t.Errorf("got %+v", got)
	}
}

func TestMarkersDifferAndAreFoundInClientText(t *testing.T) {
	fresh := textcalls.NewMarker()
	if len(fresh) != 16 || fresh == textcalls.NewMarker() {
		t.Errorf("marker = %q", fresh)
	}
	req := request()
	req.Messages = []providers.Message{{Role: providers.Assistant, Parts: []providers.Part{{Text: "x" + string(marker)}}}}
	if !marker.KnownTo(req) || fresh.KnownTo(req) {
		t.Error("KnownTo is wrong")
	}
}
