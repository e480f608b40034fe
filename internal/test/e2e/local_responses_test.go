//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// declareResponses is declare for the server's Responses route.
func (s localServer) declareResponses(t *testing.T) (h *home, gatewayURL string) {
	t.Helper()
	h = newHome(t)
	check(t, h.Write(".x-adapter/config.toml", fmt.Sprintf("[providers.local]\ntype = \"responses\"\nbase_url = \"%s/v1\"\n", s.url)))
	return h, h.serve(t).URL
}

// shellEdits are each client's call to its shell, since this model makes only one call.
var shellEdits = map[string]string{
	"claude":   `"Bash", "arguments": {"command": "sed -i s/red/blue/ note.txt"}`,
	"codex":    `"exec_command", "arguments": {"cmd": "sed -i s/red/blue/ note.txt"}`,
	"pi":       `"bash", "arguments": {"command": "sed -i s/red/blue/ note.txt"}`,
	"opencode": `"bash", "arguments": {"command": "sed -i s/red/blue/ note.txt"}`,
}

func TestClientsEditAFileOverLlamaServersResponses(t *testing.T) {
	t.Parallel()
	for _, c := range clients {
		t.Run(c.program, func(t *testing.T) {
			t.Parallel()
			program := c.locate(t)
			// The model stops at <|endoftext|>. It says what follows § only if the template ends with that.
			tokens := []string{`<tool_call>\n`, `{"name": `, shellEdits[c.program] + "}", `\n</tool_call>`, "<|endoftext|>", "§"}
			server := startLlamaServer(t, "call-once.jinja", agentWindow, append(tokens, answerTokens...))
			gatewayHome, gateway := server.declareResponses(t)
			user := newHome(t)
			check(t, user.Write(note, noteBefore))

			args := append(c.connect(t, user, gateway, server.model), "Change red to blue in note.txt")
			wantAll(t, "the client's output", user.run(t, filepath.Dir(note), program, args...), strings.Join(answerTokens, ""))
			if got := user.read(t, note); got != noteAfter {
				t.Errorf("the file holds %q, want %q", got, noteAfter)
			}
			for _, line := range gatewayHome.logLines(t) {
				if line.ErrorCode != "" && line.ErrorCode != "client_disconnected" { // a client need not wait for its title
					t.Errorf("the gateway logged a failure: %s", line.Raw)
				}
			}
		})
	}
}

func TestLlamaServersResponsesReportAnOverflow(t *testing.T) {
	t.Parallel()
	server := startLlamaServer(t, "system-first.jinja", 4096, answerTokens)
	_, gateway := server.declareResponses(t)
	status, reply := fetch(t, gateway+"/v1/responses", fmt.Sprintf(`{"model":%q,"input":%q}`, server.model, strings.Repeat("hello there world ", 1000)))
	if status != http.StatusBadRequest {
		t.Errorf("a prompt that is too long got %d", status)
	}
	wantAll(t, "the reply", reply, "context_length_exceeded")
}

// This is why a reply that has used its whole output limit counts as cut.
func TestLlamaServersResponsesCallACutReplyCompleted(t *testing.T) {
	t.Parallel()
	server := startLlamaServer(t, "system-first.jinja", 4096, answerTokens)
	_, reply := fetch(t, server.url+"/v1/responses", `{"model":"tiny","input":"a","max_output_tokens":1}`)
	wantAll(t, "the server's own reply", reply, `"status":"completed"`, `"output_tokens":1,`)
	wantNone(t, "the server's own reply", reply, `"incomplete"`, answerTokens[1])
}
