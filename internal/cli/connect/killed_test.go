package connect

import (
	"fmt"
	"strings"
	"testing"
)

// connectAndDie does what Connect does until it has written so many of the client's files.
func (u *user) connectAndDie(target Target, written int) {
	u.t.Helper()
	entries, docs, err := u.prepare(u.Client.paths(u.Getenv), u.undoFile().Load(), target, &Report{})
	u.check(err)
	u.check(u.save(entries))
	u.check(writeAll(docs[:min(written, len(docs))]))
}

func TestUndoAfterAKilledSecondConnect(t *testing.T) {
	own := map[string]string{
		claudeFile:   `{"theme": "dark", "env": {"ANTHROPIC_BASE_URL": "https://own.example", "ANTHROPIC_MODEL": "own"}}`,
		codexFile:    "theme = \"dark\"\nmodel = \"own\"\n",
		piFile:       `{"theme": "dark"}`,
		piSettings:   `{"theme": "dark", "defaultProvider": "own", "defaultModel": "own"}`,
		openCodeJSON: `{"theme": "dark", "model": "own/own"}`,
	}
	for name, then := range map[string]func(u *user) (theme string){
		"nothing":        func(*user) string { return "dark" },
		"connects again": func(u *user) string { u.connect(modelB()); return "dark" },
		"connects back":  func(u *user) string { u.connect(modelA()); return "dark" },
		"killed again": func(u *user) string {
			u.connectAndDie(Target{URL: "http://127.0.0.1:1", Model: "p-c"}, 0)
			return "dark"
		},
		"edits the files": func(u *user) string {
			for file := range own {
				u.edit(file, "dark", "light")
			}
			return "light"
		},
	} {
		for _, client := range Clients() {
			for written := range 3 {
				t.Run(fmt.Sprintf("%s/%s/%d written", name, client.Name, written), func(t *testing.T) {
					u := newUser(t, client)
					for file, content := range own {
						u.write(file, content)
					}
					u.connect(modelA())
					u.connectAndDie(modelB(), written)
					theme := then(u)
					u.undo()
					for file, content := range own {
						u.wantFile(file, strings.Replace(content, "dark", theme, 1))
						u.wantMode(u.path(file), 0o644)
					}
				})
			}
		}
	}
}

func TestAFinishedConnectKeepsNoPreviousEntry(t *testing.T) {
	for _, client := range Clients() {
		u := newUser(t, client)
		u.connect(modelA())
		u.connect(modelB())
		for _, entry := range u.undoFile().Load() {
			if entry.Previous != nil {
				t.Errorf("the entry of %s still holds the old token", entry.Path)
			}
		}
	}
}
