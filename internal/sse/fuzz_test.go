package sse_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/xadapter/x-adapter/internal/sse"
)

func FuzzEvents(f *testing.F) {
	for _, stream := range []string{
		"\uFEFFdata: first\n\n: comment\n\n\nevent:a\nid: 7\nretry: 1\ndata:  two\ndata\ndata: lines\n\nevent: bare\n\nerror: oom\n\ndata: last",
		"event: ping\r\ndata: {}\r\n\r\ndata: 长\r\rdata: [DONE]\r\n\n",
		"data: " + strings.Repeat("x", 2040) + "\r\n\r\ndata: past the first buffer\n\n",
	} {
		f.Add(stream, []byte{0}, uint8(20))
		f.Add(stream, []byte{6, 1, 255}, uint8(200))
	}
	f.Fuzz(func(t *testing.T, stream string, sizes []byte, limit uint8) {
		want := readByLine(stream)
		if got, err := collect(split(stream, sizes), len(stream)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}

		atOnce, failure := collect(iotest.DataErrReader(strings.NewReader(stream)), int(limit))
		if got, err := collect(split(stream, sizes), int(limit)); !errors.Is(err, failure) || !slices.Equal(got, atOnce) {
			t.Fatalf("in pieces %q, %v; at once %q, %v", got, err, atOnce, failure)
		}
		if errors.Is(failure, sse.ErrTooLarge) {
			want = want[:min(len(atOnce), len(want))]
		}
		if !slices.Equal(atOnce, want) {
			t.Fatalf("under the limit: got %q, %v; want %q", atOnce, failure, want)
		}
		for _, event := range atOnce {
			if len(event) > int(limit)+len("||") {
				t.Fatalf("%q passed a limit of %d", event, limit)
			}
		}
	})
}

// split cuts stream into pieces, each one byte longer than the next of sizes.
func split(stream string, sizes []byte) *pieces {
	var cut pieces
	for i := 0; stream != ""; i++ {
		n := len(stream)
		if len(sizes) > 0 {
			n = min(n, 1+int(sizes[i%len(sizes)]))
		}
		cut, stream = append(cut, stream[:n]), stream[n:]
	}
	return &cut
}

// readByLine is the plain way to read a stream, and gives what collect gives.
func readByLine(stream string) (events []string) {
	stream = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(stream, "\uFEFF"), "\r\n", "\n"), "\r", "\n")
	var name, id string
	var lines []string
	for line := range strings.SplitSeq(stream+"\n", "\n") {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if data := strings.Join(lines, "\n"); name+data != "" {
				events = append(events, fmt.Sprintf("%s|%s|%s", name, id, data))
			}
			name, id, lines = "", "", nil
		case field == "event":
			name = value
		case field == "id":
			id = value
		case field == "error":
			name, lines = field, []string{value}
		case field == "data":
			lines = append(lines, value)
		}
	}
	return events
}
