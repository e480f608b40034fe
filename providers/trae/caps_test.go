package trae

import (
	"strings"
	"testing"
)

func TestCapsEndAReplyWithLength(t *testing.T) {
	const (
		ab   = `{"response":"ab"}`
		both = `{"reasoning_content":"想","response":"你好"}`
		call = `{"response":"x","tool_calls":[{"id":"c","function_call":{"name":"f","arguments":"{}"}}]}`
	)
	for _, c := range []struct {
		name                     string
		maxTokens, events, bytes int
		outputs                  []string
		want                     string
	}{
		{"as many events as allowed", 2, 0, 0, []string{ab, `{"response":""}`, ab}, "|abab|0|stop"},
		{"one event more", 2, 0, 0, []string{ab, ab, ab}, "|abab|0|length"},
		{"the smaller cap holds", 9, 1, 0, []string{both, ab}, "想|你好|0|length"},
		{"as many bytes as allowed", 0, 0, 4, []string{ab, ab}, "|abab|0|stop"},
		{"whole characters only", 0, 0, 8, []string{both}, "想|你|0|length"},
		{"no room for a character", 0, 0, 2, []string{both}, "||0|length"},
		{"a call passes whole or not at all", 0, 0, 30, []string{call}, "|x|0|length"},
		{"a call that fits", 0, 0, 100, []string{call}, "|x|1|tool_calls"},
	} {
		var stream strings.Builder
		for _, output := range c.outputs {
			stream.WriteString("event:output\ndata:" + output + "\n\n")
		}
		p := signedIn(t, always(200, stream.String()+"event:done\ndata:{}\n\n"), func(s *settings) { s.MaxOutputEvents, s.MaxOutputBytes = c.events, c.bytes })
		model, _ := sampleModels(t)
		req := hello(model)
		req.MaxOutputTokens = c.maxTokens
		got := collect(t, p.Stream(t.Context(), req))
		if summary := strings.Join([]string{got.reasoning, got.text, string(rune('0' + len(got.calls))), got.ending()}, "|"); summary != c.want {
			t.Errorf("%s: got %s, want %s", c.name, summary, c.want)
		}
	}
}
