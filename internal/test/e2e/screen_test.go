//go:build e2e

package e2e

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// screen is a terminal that is drawn as a user would see it. A full-screen client
// repaints single cells, so its output alone does not spell out what is shown.
type screen struct {
	t    *testing.T
	home *home
	tmux string
}

// openScreen runs a shell line in dir, a directory under the home. The screen stays after the line has ended.
func (h *home) openScreen(t *testing.T, dir, line string) *screen {
	t.Helper()
	s := &screen{t: t, home: h, tmux: need(t, "tmux", "install the package tmux")}
	h.Env = append(h.Env, "SHELL=/bin/sh")
	s.control("new-session", "-d", "-x", "160", "-y", "50", "-c", filepath.Join(h.Dir, dir), "trap : INT; "+line+`; echo "status=$?."; exec sleep 600`)
	t.Cleanup(func() { s.control("kill-server") })
	return s
}

func (s *screen) control(args ...string) string {
	s.t.Helper()
	// The test's own context has ended by the time of the cleanup.
	ctx, cancel := context.WithTimeout(context.Background(), stuckAfter)
	defer cancel()
	cmd := s.home.Command(ctx, s.tmux, append([]string{"-f", "/dev/null", "-S", filepath.Join(s.home.Dir, "tmux.sock")}, args...)...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// press takes tmux's names of keys, such as Enter and C-c. Any other text is typed.
func (s *screen) press(keys ...string) {
	s.t.Helper()
	s.control(append([]string{"send-keys"}, keys...)...)
}

// await waits until the screen shows a text, and returns all that it shows then.
func (s *screen) await(text string) string {
	s.t.Helper()
	return s.poll(text, true, func() {})
}

func (s *screen) awaitGone(text string) {
	s.t.Helper()
	s.poll(text, false, func() {})
}

// pressUntil repeats a key that the client ignores while it is busy, or wants twice.
func (s *screen) pressUntil(key, text string) string {
	s.t.Helper()
	return s.poll(text, true, func() { s.press(key) })
}

func (s *screen) poll(text string, wantShown bool, act func()) string {
	s.t.Helper()
	deadline := time.Now().Add(stuckAfter)
	for polls := 0; ; polls++ {
		shown := s.control("capture-pane", "-p")
		if strings.Contains(shown, text) == wantShown {
			return shown
		}
		if time.Now().After(deadline) || strings.Contains(shown, "status=") {
			s.t.Fatalf("the screen shows %q: %t, want %t\n%s", text, !wantShown, wantShown, shown)
		}
		if polls%5 == 0 {
			act()
		}
		time.Sleep(100 * time.Millisecond)
	}
}
