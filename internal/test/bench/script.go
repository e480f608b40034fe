package main

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A script tells the upstream how to answer. It travels as a marker at the end of
// the last user message, so it crosses any gateway in any protocol.
type script struct {
	mode   string
	deltas int
	gap    time.Duration
	run    int64  // groups the streams of one trial in the mock's counters
	seq    int64  // makes every request body different
	sum    string // digest of the conversation and tools the client sent
}

const (
	modePlain   = "plain"   // numbered deltas, then a normal end
	modeStamp   = "stamp"   // the same, each delta carrying its send time
	modeCall    = "call"    // a call of calledTool, the deltas being fragments of its arguments
	modeMute    = "mute"    // the deltas, then silence
	modeStall   = "stall"   // no response headers
	modeEndless = "endless" // the deltas, then a line with no end
)

const (
	markerOpen   = "[[bench "
	markerClose  = " ]]"
	markerFormat = markerOpen + "%s n=%d gap_us=%d run=%d seq=%d sum=%s" + markerClose
)

func (s script) marker() string {
	return fmt.Sprintf(markerFormat, s.mode, s.deltas, s.gap.Microseconds(), s.run, s.seq, s.sum)
}

// cutMarker parses the last marker in body and returns the bytes around it.
func cutMarker(body []byte) (s script, before, after []byte, err error) {
	start := 0
	for from := 0; ; from = start + 1 { // bytes.Index is far quicker than bytes.LastIndex
		i := bytes.Index(body[from:], []byte(markerOpen))
		if i < 0 {
			break
		}
		start = from + i
	}
	inner, after, ok := bytes.Cut(body[start:], []byte(markerClose))
	if !ok || !bytes.HasPrefix(inner, []byte(markerOpen)) {
		return s, nil, nil, errors.New("no marker; `bench request` prints a valid body")
	}
	var gap int64
	_, err = fmt.Sscanf(string(inner)+markerClose, markerFormat, &s.mode, &s.deltas, &gap, &s.run, &s.seq, &s.sum)
	s.gap = time.Duration(gap) * time.Microsecond
	return s, body[:start], after, err
}

// deltaTail follows the number of delta i: as text, and as it stands in JSON.
func deltaTail(i int) (text, spelled string) {
	tails := [...][2]string{
		{" ", " "}, {" the ", " the "}, {"数据", "数据"}, {", ", ", "},
		{"\n\t", `\n\t`}, {" if ", " if "}, {` "a\b"`, ` \"a\\b\"`}, {" <é>", ` <\u00e9>`},
	}
	return tails[i%len(tails)][0], tails[i%len(tails)][1]
}

// firstDelta starts the text of delta 0 and survives any JSON encoder unchanged.
const firstDelta = "tok0_"

func appendDeltaNumber(b []byte, i int) []byte {
	return append(strconv.AppendInt(append(b, "tok"...), int64(i), 10), '_')
}

func deltaText(i int) string {
	text, _ := deltaTail(i)
	return string(appendDeltaNumber(nil, i)) + text
}

// text is all the deltas, joined.
func (s script) text() string {
	var b strings.Builder
	for i := range s.deltas {
		b.WriteString(deltaText(i))
	}
	return b.String()
}

const calledTool = "tool_00"

// fragment is piece i of the arguments, which hold the text as a JSON string.
func (s script) fragment(i int) string {
	_, spelled := deltaTail(i)
	piece := string(appendDeltaNumber(nil, i)) + spelled
	if i == 0 {
		piece = `{"path":"a.go","content":"` + piece
	}
	if i == s.deltas-1 {
		piece += `"}`
	}
	return piece
}

// arguments is all the fragments, joined.
func (s script) arguments() string {
	var b strings.Builder
	for i := range s.deltas {
		b.WriteString(s.fragment(i))
	}
	return b.String()
}
