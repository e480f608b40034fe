package binary

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

// A reader that outlives its list could take the keys for the next question.
// The race detector sees that only now and then, so there are many lists.
func TestAListStopsReadingWhenItEnds(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	h.write(t, tomlFile, listing("a", "one")) // it does not answer, so setup asks again
	h.Env = append(h.Env, "TERM=xterm", "GATEWAY="+h.Binary)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := h.Command(ctx, "script", "-qec", `stty rows 24 cols 80; PATH= exec "$GATEWAY" setup`, "/dev/null")
	keyboard, err := cmd.StdinPipe()
	mustWork(t, err)
	screen := startForLines(t, cmd)
	answer := func(question, end, keys string) {
		t.Helper()
		readUntil(t, screen, keyboard, question)
		readUntil(t, screen, keyboard, end)
		_, err := io.WriteString(keyboard, keys)
		mustWork(t, err)
	}
	answer("Add more models?", "submit", "\r")
	for range 15 {
		answer("Which model", "submit", "\r")
		answer("Choose a model again?", "[y/N]", "y\r")
	}
	answer("Which model", "submit", "\x03")
	readUntil(t, screen, keyboard, "Cancelled.")
	mustWork(t, cmd.Wait())
}

// readUntil answers the request for device attributes as a terminal does. A list waits for that when it ends.
func readUntil(t *testing.T, screen *bufio.Reader, keyboard io.Writer, text string) {
	t.Helper()
	var shown strings.Builder
	for !strings.HasSuffix(shown.String(), text) {
		next, err := screen.ReadByte()
		if err != nil {
			t.Fatalf("%q never showed (%v): %q", text, err, shown.String())
		}
		shown.WriteByte(next)
		if strings.HasSuffix(shown.String(), "\x1b[c") {
			_, err := io.WriteString(keyboard, "\x1b[?62c")
			mustWork(t, err)
		}
	}
}
