//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	note       = "project/note.txt"
	noteBefore = "The door (门) is red."
	noteAfter  = "The door (门) is blue."
	lastWords  = "The note now says blue (蓝)."
)

func TestClientsEditAFile(t *testing.T) {
	t.Parallel()
	for _, provider := range providers {
		for _, c := range clients {
			t.Run(provider.name+"/"+c.program, func(t *testing.T) {
				t.Parallel()
				program := c.locate(t)
				// The client has a home of its own, so it gets none of the gateway's proxy settings.
				server, user := newHome(t), newHome(t)
				check(t, user.Write(note, noteBefore+"\n"))
				upstream := provider.setUp(t, server, editor(c, filepath.Join(user.Dir, note)))
				gateway := server.serve(t)

				args := append(c.connect(t, user, gateway.URL, upstream.model), "Change red to blue in note.txt")
				output := user.run(t, filepath.Dir(note), program, args...)

				if got := user.read(t, note); got != noteAfter+"\n" {
					t.Errorf("the file holds %q, want %q", got, noteAfter+"\n")
				}
				if !strings.Contains(output, lastWords) {
					t.Errorf("the client printed %q, want %q in it", output, lastWords)
				}
				wantReadEditRead(t, upstream.Conversations())
				if upstream.wantOneExchange != nil {
					upstream.wantOneExchange(t)
				}
				check(t, gateway.Stop()) // so that the last request has been logged
				wantCleanLog(t, server, upstream)
			})
		}
	}
}

// editor is a model that reads the file, edits it and reads it back.
func editor(c client, path string) sim.Script {
	steps := []sim.Reply{
		{Reasoning: "I should look at the file first.", Calls: []sim.Call{c.read(path)}},
		{Reasoning: "One word has to change.", Text: "Editing it now.", Calls: []sim.Call{c.edit(path, "red", "blue")}},
		{Calls: []sim.Call{c.read(path)}},
		{Reasoning: "The edit is in place.", Text: lastWords},
	}
	return func(conversation sim.Conversation) sim.Reply {
		if len(conversation.Tools) == 0 {
			return sim.Reply{Text: "A title for the session"}
		}
		step := steps[min(len(conversation.Results()), len(steps)-1)]
		for _, call := range step.Calls {
			if !conversation.Offers(call.Name) {
				return sim.Reply{Text: "I was not offered " + call.Name + "."}
			}
		}
		return step
	}
}

// wantReadEditRead checks the turns that had tools. There are exactly four,
// since a fifth would be a client repeating a reply that it could not read.
func wantReadEditRead(t *testing.T, conversations []sim.Conversation) {
	t.Helper()
	var turns int
	var results []string
	for _, conversation := range conversations {
		if len(conversation.Tools) > 0 {
			turns, results = turns+1, conversation.Results()
		}
	}
	if turns != 4 || len(results) != 3 {
		t.Fatalf("the model had %d turns and saw the results %q, want 4 turns and 3 results", turns, results)
	}
	if !strings.Contains(results[0], noteBefore) {
		t.Errorf("the model read %q, want %q in it", results[0], noteBefore)
	}
	if !strings.Contains(results[2], noteAfter) {
		t.Errorf("the model read back %q, want %q in it", results[2], noteAfter)
	}
}

// wantCleanLog checks that every request was logged, none as a failure, and
// that no line holds content or a credential.
func wantCleanLog(t *testing.T, server *home, u upstream) {
	t.Helper()
	requests := map[string]bool{}
	for _, line := range server.logLines(t) {
		if line.Level != "info" || line.ErrorCode != "" {
			t.Errorf("the gateway logged a failure: %s", line.Raw)
		}
		if line.RequestID != "" {
			requests[line.RequestID] = true
		}
		wantNone(t, "the log", line.Raw, append(u.secrets, clientKey, "note.txt", "The door")...)
	}
	if got, want := len(requests), len(u.Conversations()); got < want {
		t.Errorf("the log has %d requests, but the model answered %d", got, want)
	}
}

func wantNone(t *testing.T, place, text string, private ...string) {
	t.Helper()
	for _, word := range private {
		if strings.Contains(text, word) {
			t.Errorf("%s holds %q", place, word)
		}
	}
}
