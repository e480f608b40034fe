//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

// The keys of a terminal.
const (
	keyDown  = "\x1b[B"
	keyEnter = "\r"
	keyCtrlC = "\x03"
)

// typed is what a user types once prompt shows. check, if it is set, runs first.
type typed struct {
	prompt, keys string
	check        func()
}

// typeAt runs a command on a terminal, types keys once prompt shows, and returns all that was shown.
func (h *home) typeAt(t *testing.T, command, prompt, keys string) string {
	t.Helper()
	if keys == "" {
		return h.converse(t, `exec "$GATEWAY" `+command)
	}
	return h.converse(t, `exec "$GATEWAY" `+command, typed{prompt: prompt, keys: keys})
}

// converse runs a shell line on a terminal, and answers each of its prompts in turn. It returns all that was shown.
func (h *home) converse(t *testing.T, line string, answers ...typed) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	defer cancel()
	cmd := h.Command(ctx, need(t, "script", "install the package bsdutils"), "-qc", `stty rows 24 cols 80; `+line, "/dev/null")
	cmd.Env = append(cmd.Env, "TERM=xterm", "GATEWAY="+h.Binary)
	keyboard, err := cmd.StdinPipe()
	check(t, err)
	screen, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	var shown strings.Builder
	for reader := bufio.NewReader(screen); ; {
		next, err := reader.ReadByte()
		if err != nil {
			break
		}
		shown.WriteByte(next)
		if len(answers) == 0 || !strings.HasSuffix(shown.String(), answers[0].prompt) {
			continue
		}
		if answers[0].check != nil {
			answers[0].check()
		}
		_, err = io.WriteString(keyboard, answers[0].keys)
		check(t, err)
		answers = answers[1:]
	}
	err = cmd.Wait()
	if len(answers) > 0 {
		t.Fatalf("%s never showed %q (%v):\n%q", line, answers[0].prompt, err, shown.String())
	}
	if err != nil {
		t.Fatalf("%s: %v\n%q", line, err, shown.String())
	}
	return shown.String()
}

func TestPickersOnATerminal(t *testing.T) {
	h := newHome(t)
	wantAll(t, "an empty list", h.typeAt(t, "models hide", "", ""), "Cancelled.")
	check(t, h.Write(".x-adapter/config.toml", "[providers.a]\ntype = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\nmodels = ['one', 'two']\n"))
	check(t, h.Write(".x-adapter/config.json", `{"model_visibility":{"hidden":["a-one","gone"]}}`))
	for _, step := range []struct{ command, prompt, keys, shown, saved string }{
		{"models hide", "a-two", " " + keyCtrlC, "Cancelled.", `["a-one","gone"]`},
		{"models hide", "a-two", " " + keyDown + " \r", "Hidden models saved: 2", `["a-two","gone"]`},
		{"provider hide", "doubao", keyDown + " \r", "Hidden providers saved: 1", `["doubao"]`},
		{"trae refresh", "trae.cn", keyDown + "\r", "Trae CN is not signed in", `["doubao"]`},
	} {
		wantAll(t, step.command, h.typeAt(t, step.command, step.prompt, step.keys), step.shown)
		wantAll(t, "config.json after "+step.command, strings.Join(strings.Fields(h.read(t, ".x-adapter/config.json")), ""), step.saved)
	}
}
