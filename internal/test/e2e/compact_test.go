//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	summary = "I have read the note (笔记), and must still edit it."
	// These are the gateway's own words. Codex's local compaction has others.
	summaryRequest = "write a summary of this conversation"
	summaryHeading = "replaced by this summary"
)

// With its built-in provider, Codex leaves compaction to the server.
func TestCodexCompactsThroughTheGateway(t *testing.T) {
	t.Parallel()
	codex := clients[slices.IndexFunc(clients, func(c client) bool { return c.program == "codex" })]
	program := codex.locate(t)
	server, user := newHome(t), newHome(t)
	check(t, user.Write(note, noteBefore+"\n"))
	upstream := declareEndpoint(t, server, forgetfulEditor(codex, filepath.Join(user.Dir, note)))
	user.Env = append(user.Env, "CODEX_API_KEY="+clientKey)
	runCodex := func(args ...string) string {
		gateway := server.serve(t)
		check(t, user.Write(".codex/config.toml", fmt.Sprintf(
			"model = %q\nopenai_base_url = \"%s/v1\"\nmodel_auto_compact_token_limit = 100000\n", upstream.model, gateway.URL)))
		output := user.run(t, filepath.Dir(note), program, append([]string{"exec", "--skip-git-repo-check", "-s", "workspace-write"}, args...)...)
		check(t, gateway.Stop())
		return output
	}

	if output := runCodex("Change red to blue in note.txt"); !strings.Contains(output, lastWords) {
		t.Errorf("Codex printed %q, want %q in it", output, lastWords)
	}
	if got := user.read(t, note); got != noteAfter+"\n" {
		t.Errorf("the file holds %q, want %q", got, noteAfter+"\n")
	}
	// The item comes back from Codex's own files, to a gateway that never saw it.
	runCodex("resume", "--last", "Is it done?")

	var steps []string
	for _, c := range upstream.Conversations() {
		steps = append(steps, describeStep(c))
	}
	if want := []string{"start", "summarize the note", "from the summary", "from the summary", "from the summary"}; !slices.Equal(steps, want) {
		t.Errorf("the model's turns were %q, want %q", steps, want)
	}
}

func mentions(c sim.Conversation, text string) bool {
	return slices.ContainsFunc(c.Turns, func(turn sim.Turn) bool { return strings.Contains(turn.Text, text) })
}

func describeStep(c sim.Conversation) string {
	sawNote := mentions(c, noteBefore)
	switch {
	case mentions(c, summaryRequest) && sawNote && len(c.Tools) == 0:
		return "summarize the note"
	case mentions(c, summaryHeading) && mentions(c, summary) && !sawNote:
		return "from the summary"
	case len(c.Results()) == 0:
		return "start"
	default:
		return "not compacted"
	}
}

// forgetfulEditor reports a full window when it reads the file, and edits it only once it has the summary.
func forgetfulEditor(c client, path string) sim.Script {
	return func(conversation sim.Conversation) sim.Reply {
		switch {
		case mentions(conversation, summaryRequest):
			return sim.Reply{Text: summary}
		case len(conversation.Results()) > 0:
			return sim.Reply{Text: lastWords}
		case mentions(conversation, summary):
			return sim.Reply{Calls: []sim.Call{c.edit(path, "red", "blue")}}
		default:
			return sim.Reply{Calls: []sim.Call{c.read(path)}, Usage: sim.Usage{Input: 150_000, Output: 10}}
		}
	}
}
