package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// An answer is a reply in no particular protocol.
type answer struct {
	id    string // Responses only
	text  string
	calls []call
	stop  stop

	deltas    []delta // of a stream's text
	fragments int     // events that carried a stream's arguments
}

type delta struct {
	text string
	at   time.Time
}

// says checks that the answer is exactly this text, with a normal end.
func (a answer) says(text string) error {
	switch {
	case a.text != text:
		return fmt.Errorf("got the text %.80q (%d bytes), want %.80q (%d bytes)", a.text, len(a.text), text, len(text))
	case a.stop != stopEnd || len(a.calls) > 0:
		return fmt.Errorf("bad ending: stop reason %q, %d calls", a.stop, len(a.calls))
	}
	return nil
}

// callsWith checks that the answer is one call of calledTool, however its JSON is spelled.
func (a answer) callsWith(arguments string) error {
	if len(a.calls) != 1 || a.text != "" || a.stop != stopCall {
		return fmt.Errorf("bad ending: want one call, got %d, the text %.80q and the stop reason %q", len(a.calls), a.text, a.stop)
	}
	switch k := a.calls[0]; {
	case k.id == "" || k.name != calledTool:
		return fmt.Errorf("the call has the id %q and the name %q", k.id, k.name)
	case k.args != arguments && canonical([]byte(k.args)) != canonical([]byte(arguments)):
		return fmt.Errorf("got the arguments %.80q (%d bytes), want %d bytes", k.args, len(k.args), len(arguments))
	}
	return nil
}

// follows checks a stream from the mock: each text delta is an event of its own.
func (a answer) follows(s script) error {
	if s.mode == modeCall {
		return a.callsWith(s.arguments())
	}
	for i, d := range a.deltas {
		_, stamped := d.delay(i)
		if s.mode == modeStamp && !stamped || s.mode != modeStamp && d.text != deltaText(i) {
			return fmt.Errorf("delta %d is %.60q, want %q", i, d.text, deltaText(i))
		}
	}
	if len(a.deltas) != s.deltas {
		return fmt.Errorf("got %d deltas, want %d", len(a.deltas), s.deltas)
	}
	return a.says(a.text)
}

// delay is how long the delta, which is number i, travelled, if it is stamped.
func (d delta) delay(i int) (time.Duration, bool) {
	stamp, ok := strings.CutPrefix(d.text, deltaText(i))
	if !ok || stamp == "" {
		return 0, false
	}
	sent, err := strconv.ParseInt(stamp, 10, 64)
	return d.at.Sub(time.Unix(0, sent)), err == nil
}
