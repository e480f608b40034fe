package sse_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/xadapter/x-adapter/internal/sse"
)

// pieces gives one string for each read.
type pieces []string

func (p *pieces) Read(into []byte) (int, error) {
	if len(*p) == 0 {
		return 0, io.EOF
	}
	n := copy(into, (*p)[0])
	if (*p)[0] = (*p)[0][n:]; (*p)[0] == "" {
		*p = (*p)[1:]
	}
	return n, nil
}

func collect(r io.Reader, limit int) (events []string, err error) {
	for event, err := range sse.Events(r, limit) {
		if err != nil {
			return events, err
		}
		events = append(events, fmt.Sprintf("%s|%s|%s", event.Name, event.ID, event.Data))
	}
	return events, nil
}

func TestEventsAreTheSameHoweverTheBytesAreSplit(t *testing.T) {
	long := strings.Repeat("长", 30_000)
	stream := "\uFEFFdata: first\n\n: comment\n\n\nevent:a\nid: 7\nretry: 1\ndata:  two\ndata\ndata: lines\n\nevent: bare\n\nerror: oom\n\ndata: " + long + "\n\ndata: last"
	want := []string{"||first", "a|7| two\n\nlines", "bare||", "error||oom", "||" + long, "||last"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		for _, longest := range []int{1, 2, 7, 5000, 1 << 20} {
			var split pieces
			for rest := strings.ReplaceAll(stream, "\n", lineEnd); rest != ""; {
				n := min(1+random.IntN(longest), len(rest))
				split, rest = append(split, rest[:n]), rest[n:]
			}
			if got, err := collect(&split, 1<<20); err != nil || !slices.Equal(got, want) {
				t.Errorf("line end %q, pieces up to %d: %.40q, %v", lineEnd, longest, got, err)
			}
		}
	}
}

func TestMoreMeansThatTheNextEventHasArrived(t *testing.T) {
	var got []bool
	for event := range sse.Events(&pieces{"data: 1\n\ndata: 2\n\n: comment\n\ndata: 3", "\n\n"}, 100) {
		got = append(got, event.More)
	}
	if want := []bool{true, false, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheLimitIsOnOneEvent(t *testing.T) {
	fits := "data: " + strings.Repeat("x", 94) + "\n\n"
	if got, err := collect(iotest.OneByteReader(strings.NewReader(fits+fits)), 100); len(got) != 2 || err != nil {
		t.Errorf("two events at the limit: %d, %v", len(got), err)
	}
	for _, stream := range []string{fits + "x" + fits, fits + strings.Repeat("data: x\n", 10_000)} {
		if got, err := collect(strings.NewReader(stream), 100); len(got) != 1 || !errors.Is(err, sse.ErrTooLarge) {
			t.Errorf("got %d events, %v", len(got), err)
		}
	}
}

func TestABrokenConnectionDeliversNoHalfEvent(t *testing.T) {
	got, err := collect(io.MultiReader(strings.NewReader("data: whole\n\ndata: ha"), iotest.ErrReader(io.ErrUnexpectedEOF)), 100)
	if !slices.Equal(got, []string{"||whole"}) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}
