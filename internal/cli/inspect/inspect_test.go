package inspect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/capture"
)

func TestALongExchangeIsShortenedToWhatMatters(t *testing.T) {
	filler := strings.Repeat("词 ", 500)
	var messages []string
	for i := range 200 {
		messages = append(messages, fmt.Sprintf(`{"content":"%s message %d"}`, filler, i))
	}
	request := capture.Request{Body: capture.Body{Text: `{"messages":[` + strings.Join(messages, ",") + `],"temperature":1.5}`}}
	e := &capture.Exchange{
		ID: "xa_1", Outcome: capture.Outcome{Model: "m\n=== Forged", Status: 400}, Request: request,
		Upstream: []capture.Call{{Request: request, Reply: &capture.Reply{Status: 400, Body: capture.Body{Text: filler + "the cause" + filler}}}},
		Reply:    &capture.Reply{Status: 200, Body: capture.Body{Text: strings.Repeat("data: delta\r\n\r\n", 5000) + "=== Forged\ndata: a late error\n\n"}},
	}

	var short, full strings.Builder
	Describe(&short, e, false)
	Describe(&full, e, true)
	for _, want := range []string{"message 0", "message 199", `"temperature": 1.5`, "the cause", "a late error", "inspect xa_1 --full"} {
		if !strings.Contains(short.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &short)
		}
	}
	if lines := strings.Count(short.String(), "\n"); lines > 100 || short.Len() > 40_000 {
		t.Errorf("the short form has %d lines and %d bytes", lines, short.Len())
	}
	if strings.Count(full.String(), filler) != 2*len(messages)+2 || strings.Count(full.String(), "data: delta") != 5000 {
		t.Error("the full form leaves something out")
	}
	if strings.Contains(short.String()+full.String(), "\n=== Forged") {
		t.Error("captured text passes for a heading")
	}
}
