package fuzztest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/providers"
)

// Upstream is the reader of one protocol's replies.
type Upstream struct {
	// Read runs one turn, which is answered with reply.
	Read func(t *testing.T, reply io.Reader) iter.Seq2[providers.Event, error]
	// Delta is the event that carries a piece of text, with %s for its JSON string.
	// Start and End make a whole reply of any number of them.
	Start, Delta, End string
}

// Fuzz checks that any reply keeps the contract of a stream, and gives the same result
// however its bytes are split; and that any text arrives intact, however it is cut into deltas.
func (u Upstream) Fuzz(f *testing.F, seeds ...string) {
	const sample = "a \"长\" \\ud83d 😀\n"
	for _, seed := range append(seeds, u.carrying(sample, []byte{6})) {
		f.Add(seed, sample, []byte{0}, false)
		f.Add(strings.ReplaceAll(seed, "\n", "\r\n"), sample, []byte{40, 2, 255}, true)
	}
	madeUpID := regexp.MustCompile(`^call_[0-9a-f]{24}$`)
	f.Fuzz(func(t *testing.T, reply, text string, sizes []byte, broken bool) {
		end := io.EOF
		if broken {
			end = io.ErrUnexpectedEOF
		}
		play := func(sizes []byte) Transcript {
			got := Record(t, u.Read(t, Pieces(reply, sizes, end)))
			for i, event := range got.Events {
				got.Events[i].CallID = madeUpID.ReplaceAllString(event.CallID, "")
			}
			return got
		}
		if whole, split := play(nil), play(sizes); !reflect.DeepEqual(whole, split) {
			t.Fatalf("whole:     %+v\nin pieces: %+v", whole, split)
		}

		text = strings.ToValidUTF8(text[:min(len(text), 100)], "") + "."
		got, arrived := Record(t, u.Read(t, strings.NewReader(u.carrying(text, sizes)))), ""
		for _, event := range got.Events {
			if event.Kind == providers.Text {
				arrived += event.Text
			}
		}
		if arrived != text || got.Failure != "" {
			t.Fatalf("the text %q arrived as %+v", text, got)
		}
	})
}

// carrying cuts text by UTF-16 units, as some servers do, so a delta can end in half a character.
func (u Upstream) carrying(text string, sizes []byte) string {
	reply, units := []byte(u.Start), utf16.Encode([]rune(text))
	for i := 0; len(units) > 0; i++ {
		n := len(units)
		if len(sizes) > 0 {
			n = min(n, 1+int(sizes[i%len(sizes)]))
		}
		var escaped []byte
		for _, unit := range units[:n] {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		reply, units = fmt.Appendf(reply, u.Delta, `"`+string(escaped)+`"`), units[n:]
	}
	return string(reply) + u.End
}

// Samples returns the content of the files that match pattern.
func Samples(f *testing.F, pattern string) (samples []string) {
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		f.Fatalf("no file matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		samples = append(samples, string(data))
	}
	return samples
}

// Transcript is a stream without what depends on timing: Progress and More.
type Transcript struct {
	Events []providers.Event
	// Failure is empty for a stream that finished.
	Failure string
}

// Record reads a stream to its end, and holds it to the contract of providers.Provider.
func Record(t testing.TB, stream iter.Seq2[providers.Event, error]) (got Transcript) {
	var arguments []string
	ended := false
	for event, err := range stream {
		if ended {
			t.Fatalf("%+v, %v came after the end of %+v", event, err, got)
		}
		if ended = err != nil || event.Kind == providers.Finish; err != nil {
			failure := Failure(t, err)
			got.Failure = failure.Code + ": " + failure.Explain()
			continue
		}
		var valid bool
		switch event.Kind {
		case providers.Progress, providers.Dropped:
			continue
		case providers.Text, providers.Reasoning, providers.Signature:
			valid = event.Text != "" && utf8.ValidString(event.Text)
		case providers.Opaque:
			valid = event.Name != "" && json.Valid([]byte(event.Extra))
		case providers.Annotation:
			valid = event.Extra == "" || json.Valid([]byte(event.Extra))
		case providers.Call:
			valid, arguments = event.Index == len(arguments) && event.Name != "", append(arguments, "")
		case providers.Arguments:
			if valid = event.Index >= 0 && event.Index < len(arguments); valid {
				arguments[event.Index] += event.Text
			}
		case providers.Finish:
			checkFinish(t, event, arguments)
			valid = !event.More
		default:
			valid = false
		}
		if !valid {
			t.Fatalf("%+v cannot follow %+v", event, got.Events)
		}
		event.More = false
		got.Events = append(got.Events, event)
	}
	if !ended {
		t.Fatalf("the stream ended in silence after %+v", got.Events)
	}
	return got
}

func checkFinish(t testing.TB, end providers.Event, arguments []string) {
	switch end.Reason {
	case providers.Length, providers.ContentFilter:
	case providers.Stop, providers.StopSequence, providers.ToolCalls, providers.Paused:
		for _, text := range arguments {
			err := json.NewDecoder(strings.NewReader(text)).Decode(new(json.RawMessage))
			if strings.HasPrefix(text, "{") && errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("with the reason %q, a client would run half a call: %s", end.Reason, text)
			}
		}
	default:
		t.Fatalf("the reason is %q", end.Reason)
	}

	if u := end.Usage; u != nil {
		count := func(n *int) int { return *cmp.Or(n, new(0)) }
		read, written, reasoning := count(u.CacheRead), count(u.CacheWrite), count(u.Reasoning)
		if min(u.Input, u.Output, read, written, reasoning, u.Input+u.Output, read+written) < 0 || u.Input < read+written || u.Output < reasoning {
			t.Fatalf("input %d must include %d and %d cached, output %d must include %d of reasoning, and no sum may overflow", u.Input, read, written, u.Output, reasoning)
		}
	}
}
