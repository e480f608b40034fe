package conformance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/providers"
)

// eachSeed runs a property. A failure names its seed, which -run repeats.
func eachSeed(t *testing.T, seeds uint64, property func(*testing.T, *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func coin(r *rand.Rand) bool { return r.IntN(2) == 0 }

// randomText favours what JSON, SSE and the tracking of brackets give a meaning to.
func randomText(r *rand.Rand) string {
	var text strings.Builder
	for range 1 + r.IntN(4) {
		text.WriteString(pick(r, "tide", " ", "\n\n", "\r", `"`, `\`, `\ud83d`, "{}", "}", "[", "null", "data: [DONE]", "\x00", "\u2028", "\uFEFF", "潮", "🌊",
			string(rune(r.IntN(0x110000)))))
	}
	return text.String()
}

func randomArguments(r *rand.Rand) string {
	return pick(r, "", "{}", `{ "a" : {}, "b" : [ null ] }`, `{"a":{"a":9007199254740993}}`,
		sim.JSON(map[string]any{randomText(r): randomText(r), "list": []string{randomText(r)}}))
}

// randomReply returns events in which text, reasoning and the pieces of calls alternate, and what they amount to.
func randomReply(r *rand.Rand) (events []providers.Event, want expectation) {
	var text, reasoning string
	unsent := map[int][]rune{}
	sendPiece := func() {
		index := pick(r, slices.Sorted(maps.Keys(unsent))...)
		n := 1 + r.IntN(len(unsent[index]))
		events = append(events, providers.Event{Kind: providers.Arguments, Index: index, Text: string(unsent[index][:n])})
		if unsent[index] = unsent[index][n:]; len(unsent[index]) == 0 {
			delete(unsent, index)
		}
	}
	for range r.IntN(12) {
		switch piece, kind := randomText(r), r.IntN(5); {
		case kind == 0:
			text, events = text+piece, append(events, providers.Event{Kind: providers.Text, Text: piece})
		case kind == 1:
			reasoning, events = reasoning+piece, append(events, providers.Event{Kind: providers.Reasoning, Text: piece})
		case kind == 2 || len(unsent) == 0:
			made, index := call{Name: pick(r, "read", "edit"), Arguments: []byte("{}")}, len(want.Calls)
			if arguments := randomArguments(r); arguments != "" {
				made.Arguments, unsent[index] = []byte(arguments), []rune(arguments)
			}
			want.Calls = append(want.Calls, made)
			events = append(events, providers.Event{Kind: providers.Call, Index: index, Name: made.Name, CallID: pick(r, "", "call_same", "call_"+strconv.Itoa(index))})
		default:
			sendPiece()
		}
	}
	for len(unsent) > 0 {
		sendPiece()
	}
	for i := range events {
		events[i].More = coin(r)
	}

	end := providers.Event{
		Kind: providers.Finish, Reason: pick(r, providers.Stop, providers.ToolCalls, providers.Length, providers.ContentFilter),
		Usage: &providers.Usage{Input: 100 + r.IntN(100), Output: r.IntN(100), CacheRead: new(r.IntN(100))},
	}
	switch want.Finish = string(end.Reason); {
	case end.Reason == providers.Length, end.Reason == providers.ContentFilter:
	case len(want.Calls) > 0:
		want.Finish = "tool_calls"
	default:
		want.Finish = "stop"
	}
	want.Text, want.Reasoning = &text, &reasoning
	want.Usage = map[string]int64{"input": int64(end.Usage.Input), "output": int64(end.Usage.Output), "cached": int64(*end.Usage.CacheRead)}
	return append(events, end), want
}

func TestEventsSurviveEveryProtocol(t *testing.T) {
	t.Parallel()
	provider := &scripted{}
	g := new(rig).start(t, "", provider.factory("scripted"))
	eachSeed(t, 60, func(t *testing.T, r *rand.Rand) {
		events, want := randomReply(r)
		provider.events.Store(&events)
		for _, p := range protocols {
			for _, stream := range []string{`{"stream":false}`, `{"stream":true}`} {
				t.Log(p.name, stream)
				want.check(t, g.post(t, p, p.request(stream, `{"model":"scripted-model"}`)))
			}
		}
	})
}

func TestEventsSurviveAnySplitOfTheUpstreamsBytes(t *testing.T) {
	t.Parallel()
	upstream := openaisim.New(sim.Say("unscripted"), upstreamKey)
	g := before(t, upstream, "")
	eachSeed(t, 60, func(t *testing.T, r *rand.Rand) {
		events, want := randomReply(r)
		for _, p := range protocols {
			stream := chatStream(r, events)
			t.Logf("%s from %q", p.name, stream)
			upstream.Inject(openaisim.ChatPath, sim.Stream(stream))
			g.readSize.Store(pick(r, 0, 1, 2, 3, 1+r.Int64N(300)))
			want.check(t, g.post(t, p, p.request(pick(r, `{"stream":false}`, `{"stream":true}`))))
		}
	})
}

// chatStream frames the events in any legal way.
func chatStream(r *rand.Rand, events []providers.Event) string {
	style := framing{EOL: pick(r, "\n", "\r\n", "\r"), NoSpace: coin(r), Comments: coin(r), Multiline: coin(r)}
	var stream strings.Builder
	for _, next := range chatChunks(r, events) {
		stream.WriteString(style.frame(next.event()))
	}
	return pick(r, "", "\uFEFF") + stream.String() + pick(r, "", style.frame("[DONE]"))
}

// chatChunks writes events as a Chat Completions server would.
func chatChunks(r *rand.Rand, events []providers.Event) (chunks []chunk) {
	addText := func(field, text string) {
		// A server that counts in UTF-16 may cut a character in two.
		units := utf16.Encode([]rune(text))
		cut := r.IntN(len(units))
		for _, half := range [][]uint16{units[:cut], units[cut:]} {
			var escaped strings.Builder
			for _, unit := range half {
				fmt.Fprintf(&escaped, `\u%04x`, unit)
			}
			chunks = append(chunks, chunk{Delta: []byte(`{"` + field + `":"` + escaped.String() + `"}`)})
		}
	}
	for _, event := range events {
		switch field := map[providers.EventKind]string{providers.Text: "content", providers.Reasoning: "reasoning_content"}[event.Kind]; {
		case field != "" && coin(r):
			addText(field, event.Text)
		case field != "":
			chunks = append(chunks, chunk{Delta: []byte(sim.JSON(map[string]string{field: event.Text}))})
		case event.Kind == providers.Call:
			chunks = append(chunks, callHead(event.Index, event.CallID, event.Name))
		case event.Kind == providers.Arguments:
			chunks = append(chunks, callPiece(event.Index, event.Text))
		default:
			const usage = `{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`
			chunks = append(chunks, chunk{Finish: string(event.Reason)},
				chunk{Usage: fmt.Appendf(nil, usage, event.Usage.Input, event.Usage.Output, *event.Usage.CacheRead)})
		}
	}
	return chunks
}
