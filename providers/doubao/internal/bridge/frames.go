package bridge

import (
	"fmt"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

type frameKind int

const (
	heartbeatFrame frameKind = iota
	callFrame
	commandFrame
	otherFrame
)

var frameKinds = [...]string{heartbeatFrame: "heartbeat", callFrame: "call", commandFrame: "command", otherFrame: "other"}

func (f *frame) kind() frameKind {
	switch {
	case jsonx.Text(f.Type) == "3" || jsonx.Present(f.Heartbeat) != nil:
		return heartbeatFrame
	case f.Call != nil:
		return callFrame
	case f.Command != nil:
		return commandFrame
	default:
		return otherFrame
	}
}

func (l *Link) count(kind frameKind) {
	l.Shape.Add("channel_"+frameKinds[kind], 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.frames[kind]++
}

// Frames counts what the channel has sent, as in "3 heartbeat, 0 call, 1 command, 0 other frames".
// It tells a channel that never opened from one that is given no calls.
func (l *Link) Frames() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var counts []string
	for kind, count := range l.frames {
		counts = append(counts, fmt.Sprintf("%d %s", count, frameKinds[kind]))
	}
	return strings.Join(counts, ", ") + " frames"
}
