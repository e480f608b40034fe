package textcalls_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

var fragments = []string{
	"\n", "\n", "\n", "\n\n", "\r\n", " ", "Some prose.", "长", "`", "``", "```", "```json", "~~~", "> ", "{", "}", "<", "</think>", "<think>",
	"<tool_call>", "</tool_call>", "<arg_value>", "<function=set><parameter=text>", "</parameter></function>", "5f0c", string(marker), markedReadA, markedReadA,
}

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

func randomAnswer(random *rand.Rand) string {
	var answer strings.Builder
	for range random.IntN(5) {
		answer.WriteString(pick(random, fragments))
	}
	last := pick(random, []string{markedReadA, pick(random, readA)})
	if random.IntN(5) == 0 {
		last = last[:random.IntN(len(last))]
	}
	return answer.String() + pick(random, []string{"", "\n"}) + last + pick(random, []string{"", "", "\n", pick(random, fragments)})
}

// checkAnswer holds for any answer and any cut. It reports whether either reader found a call.
func checkAnswer(t *testing.T, answer string, sizes []byte) bool {
	t.Helper()
	whole, pieces := leaked(request(), text(answer)), leaked(request(), text(cut(answer, sizes...)...))
	if whole != pieces {
		t.Fatalf("%q\n    whole: %+v\nin pieces: %+v", answer, whole, pieces)
	}
	if whole.Calls == "" && !strings.Contains(answer, "think") && whole.Text != answer {
		t.Fatalf("%q arrived as %q", answer, whole.Text)
	}

	wholeMarked, piecesMarked := marked(request(), text(answer)), marked(request(), text(cut(answer, sizes...)...))
	if strings.Contains(wholeMarked.Text+" "+piecesMarked.Text, string(marker)) {
		t.Fatalf("%q shows the marker", answer)
	}
	if wholeMarked.Failure != "" { // how much text comes before a failure does depend on the cut
		wholeMarked.Text, piecesMarked.Text = "", ""
	}
	if wholeMarked != piecesMarked {
		t.Fatalf("%q\n    whole: %+v\nin pieces: %+v", answer, wholeMarked, piecesMarked)
	}
	if !strings.Contains(answer, string(marker)) && wholeMarked != (outcome{Text: answer, Reason: providers.Stop}) {
		t.Fatalf("%q has no marker, and gave %+v", answer, wholeMarked)
	}

	for _, calls := range []string{whole.Calls, wholeMarked.Calls} {
		name, arguments, _ := strings.Cut(calls, " ")
		if calls != "" && (!slices.Contains([]string{"read", "list", "set"}, name) || json.NewDecoder(strings.NewReader(arguments)).Decode(&struct{}{}) != nil) {
			t.Fatalf("%q gave the call %q", answer, calls)
		}
	}
	return whole.Calls != "" || wholeMarked.Calls != ""
}

func TestTheVerdictDoesNotDependOnHowTheAnswerIsCut(t *testing.T) {
	const runs = 5000
	random := rand.New(rand.NewPCG(1, 2))
	var withCalls int
	for range runs {
		sizes := []byte{byte(random.IntN(3)), byte(random.IntN(10)), byte(random.IntN(40))}
		if checkAnswer(t, randomAnswer(random), sizes) {
			withCalls++
		}
	}
	if withCalls < runs/10 || withCalls > runs*9/10 {
		t.Errorf("%d of %d answers had a call, so one verdict was hardly tried", withCalls, runs)
	}
}

func TestQuotedMarkupNeverBecomesACall(t *testing.T) {
	// Each has a place for the markup. A model may stop anywhere after it.
	quotes := []string{
		"Like this:\n````\n%\n````\nSee?", "Like this:\n~~~ xml\n%\n~~~", "- Item\n\n  ````\n%\n  ````", "Write `%`.", "Write ``\n%\n``.",
		"> %\n", "    %\n", "The file has % in it.",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		before, after, _ := strings.Cut(pick(random, quotes), "%")
		markup := pick(random, []string{markedReadA, pick(random, readA)})
		prose := pick(random, []string{"", "Hello.\n", "```\ncode\n```\n", "A `span`.\n\n"})
		answer := prose + before + markup + after[:random.IntN(len(after)+1)]
		events := text(cut(answer, byte(random.IntN(30)))...)
		if got := leaked(request(), events); got != (outcome{Text: answer, Reason: providers.Stop}) {
			t.Fatalf("%q gave %+v", answer, got)
		}
		if got := marked(request(), events); got.Calls != "" {
			t.Fatalf("%q gave %+v", answer, got)
		}
	}
}

func TestMarkupInsideAnArgumentIsData(t *testing.T) {
	for _, inner := range append(slices.Clone(readA), markedReadA) {
		quoted, _ := json.Marshal("\n" + inner + "\n")
		call := `{"name":"set","arguments":{"text":` + string(quoted) + `}}`
		want := `set {"text":` + string(quoted) + `}`
		if got := leaked(request(), text("<tool_call>"+call+"</tool_call>")); got.Calls != want {
			t.Errorf("%s in JSON gave %+v", inner, got)
		}
		raw := "<function=set><parameter=text>\n" + inner + "\n</parameter></function>"
		if got := leaked(request(), text(raw)); strings.HasPrefix(got.Calls, "read") || strings.Contains(got.Calls, "\n") {
			t.Errorf("%s in a raw value gave %+v", inner, got)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, markup := range append(slices.Clone(readA), markedReadA, "```json\n"+markedReadA+"\n```") {
		f.Add("<think>Hmm.</think>Text `a`\n"+markup, []byte{0, 7})
		f.Add(markup, []byte{3})
	}
	f.Fuzz(func(t *testing.T, answer string, sizes []byte) { checkAnswer(t, answer, sizes) })
}
