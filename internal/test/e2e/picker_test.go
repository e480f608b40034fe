//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

// typeAt runs a command on a terminal, types keys once prompt shows, and returns all that was shown.
func (h *home) typeAt(t *testing.T, command, prompt, keys string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	defer cancel()
	cmd := h.Command(ctx, need(t, "script", "install the package bsdutils"), "-qc", `stty rows 24 cols 80; exec "$GATEWAY" `+command, "/dev/null")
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
		if shown.WriteByte(next); keys != "" && strings.HasSuffix(shown.String(), prompt) {
			_, err = io.WriteString(keyboard, keys)
			check(t, err)
			keys = ""
		}
	}
	check(t, cmd.Wait())
	return shown.String()
}

func TestPickersOnATerminal(t *testing.T) {
	const down, ctrlC = "\x1b[B", "\x03"
	h := newHome(t)
	wantAll(t, "an empty list", h.typeAt(t, "models hide", "", ""), "Cancelled.")
	check(t, h.Write(".x-adapter/config.toml", "[providers.a]\ntype = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\nmodels = ['one', 'two']\n"))
	check(t, h.Write(".x-adapter/config.json", `{"model_visibility":{"hidden":["a-one","gone"]}}`))
	for _, step := range []struct{ command, prompt, keys, shown, saved string }{
		{"models hide", "a-two", " " + ctrlC, "Cancelled.", `["a-one","gone"]`},
		{"models hide", "a-two", " " + down + " \r", "Hidden models saved: 2", `["a-two","gone"]`},
		{"provider hide", "doubao", down + " \r", "Hidden providers saved: 1", `["doubao"]`},
		{"trae refresh", "trae.cn", down + "\r", "Trae CN is not signed in", `["doubao"]`},
	} {
		wantAll(t, step.command, h.typeAt(t, step.command, step.prompt, step.keys), step.shown)
		wantAll(t, "config.json after "+step.command, strings.Join(strings.Fields(h.read(t, ".x-adapter/config.json")), ""), step.saved)
	}
}
