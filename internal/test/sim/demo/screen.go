package main

import (
	"fmt"
	"os"
	"time"
)

// screen prints labelled lines. On a terminal it adds emphasis, and slows the
// streams down to a speed that the eye can follow.
type screen struct {
	bold, dim, plain string
	pause            time.Duration
	streaming        string // the label of the line that is still open
}

func newScreen() *screen {
	s := &screen{}
	if info, err := os.Stdout.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return s
	}
	s.pause = 40 * time.Millisecond
	if os.Getenv("NO_COLOR") == "" {
		s.bold, s.dim, s.plain = "\x1b[1m", "\x1b[2m", "\x1b[0m"
	}
	return s
}

func (s *screen) heading(title, note string) {
	fmt.Printf("\n%s%s%s  %s%s%s\n", s.bold, title, s.plain, s.dim, note, s.plain)
}

func (s *screen) line(label, text string) {
	s.stream(label, text)
	s.endStream()
}

// stream continues the open line if it has this label, or else opens one.
func (s *screen) stream(label, delta string) {
	if delta == "" {
		return
	}
	if label != s.streaming {
		s.endStream()
		s.streaming = label
		fmt.Printf("  %s%-9s%s ", s.dim, label, s.plain)
	}
	fmt.Print(delta)
	time.Sleep(s.pause)
}

func (s *screen) endStream() {
	if s.streaming != "" {
		s.streaming = ""
		fmt.Println()
	}
}
