package connect

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	claudeFile   = ".claude/settings.json"
	codexFile    = ".codex/config.toml"
	piFile       = ".pi/agent/models.json"
	piSettings   = ".pi/agent/settings.json"
	openCodeJSON = ".config/opencode/opencode.json"
)

func modelA() Target {
	return Target{URL: "http://127.0.0.1:10100", Token: "FAKE-token", Model: "p-a", searches: true, models: []providers.Model{
		{ID: "p-a", ContextWindow: 200_000, MaxOutputTokens: 8000, Reasoning: true},
		{ID: "p-second", ContextWindow: 120_000},
	}}
}

func modelB() Target {
	return Target{URL: "http://127.0.0.1:10101", Token: "FAKE-other", Model: "p-b", models: []providers.Model{{ID: "p-b", Images: true}}}
}

// user is a throwaway home with one client.
type user struct {
	Editor
	t    *testing.T
	home string
	env  map[string]string
}

func newUser(t *testing.T, client Client) *user {
	u := &user{t: t, home: t.TempDir()}
	u.env = map[string]string{"HOME": u.home}
	u.Editor = Editor{Client: client, Getenv: func(name string) string { return u.env[name] }, StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	return u
}

func (u *user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) write(name, content string) {
	u.t.Helper()
	u.check(os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	u.check(os.WriteFile(u.path(name), []byte(content), 0o644))
}

func (u *user) read(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(u.path(name))
	u.check(err)
	return string(data)
}

func (u *user) edit(name, from, to string) {
	u.t.Helper()
	wantIn(u.t, u.read(name), from)
	u.write(name, strings.Replace(u.read(name), from, to, 1))
}

func (u *user) connect(target Target) Report {
	u.t.Helper()
	report, err := u.Connect(u.t.Context(), target)
	u.check(err)
	return report
}

func (u *user) undo() Report {
	u.t.Helper()
	report, err := u.Undo(u.t.Context())
	u.check(err)
	return report
}

// disk describes everything under the home: modes, contents and links.
func (u *user) disk() map[string]string {
	all := map[string]string{}
	u.check(filepath.Walk(u.home, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path)
		content, _ := os.ReadFile(path)
		all[path[len(u.home):]] = fmt.Sprintf("%v %s %s", info.Mode(), link, content)
		return nil
	}))
	return all
}

func (u *user) wantDisk(want map[string]string) {
	u.t.Helper()
	if got := u.disk(); !maps.Equal(got, want) {
		u.t.Fatalf("the home holds\n%q, want\n%q", got, want)
	}
}

func (u *user) wantFile(name, want string) {
	u.t.Helper()
	if got := u.read(name); got != want {
		u.t.Errorf("%s holds\n%s\nwant\n%s", name, got, want)
	}
}

func (u *user) wantMode(path string, want fs.FileMode) {
	u.t.Helper()
	info, err := os.Stat(path)
	u.check(err)
	if info.Mode().Perm() != want {
		u.t.Errorf("%s has the mode %o, want %o", path, info.Mode().Perm(), want)
	}
}

func (u *user) wantConnected(target Target) {
	u.t.Helper()
	found := Connections(u.Getenv)
	if len(found) != 1 || found[0].URL != target.URL || found[0].Model != target.Model || found[0].Token != target.Token {
		u.t.Fatalf("the connections are %+v, want one to %+v in\n%q", found, target, u.disk())
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// notesBesideAutoMode leaves out the note that Claude Code gets in every new home.
func notesBesideAutoMode(report Report) []string {
	return slices.DeleteFunc(slices.Clone(report.Notes), func(note string) bool { return strings.HasPrefix(note, "In auto mode") })
}

func TestAnEmptyHomeIsEmptyAgain(t *testing.T) {
	limits := map[string][]string{
		"claude":   {`"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "200000"`, `"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"`, `"ANTHROPIC_DEFAULT_HAIKU_MODEL": "p-a"`},
		"codex":    {`model_catalog_url = "http://127.0.0.1:10100/v1/models?catalog=codex"`},
		"pi":       {`"contextWindow":200000,"maxTokens":8000`, `"sendSessionAffinityHeaders": true`},
		"opencode": {`"context":200000`, `"output":8000`},
	}
	for _, client := range Clients() {
		t.Run(client.Name, func(t *testing.T) {
			u := newUser(t, client)
			empty := u.disk()
			u.DryRun = true
			planned := u.connect(modelA())
			u.wantDisk(empty)
			u.DryRun = false
			if made := u.connect(modelA()); !same(made, planned) || len(notesBesideAutoMode(made)) > 0 {
				t.Errorf("it made %+v, want %+v and no notes", made, planned)
			}
			file := planned.Files[0].Path[len(u.home):]
			wantIn(t, u.read(file), limits[client.Name]...)
			u.wantMode(u.path(file), 0o600)
			u.wantMode(u.undoFile().Path, 0o600)

			wantIn(t, strings.Join(u.connect(modelB()).Notes, " "), "128,000", "output limit")
			u.wantConnected(modelB())
			fresh := newUser(t, client)
			fresh.connect(modelB())
			u.wantDisk(fresh.disk()) // nothing of the first model is left

			u.DryRun = true
			u.undo()
			u.wantConnected(modelB())
			u.DryRun = false
			u.undo()
			u.wantDisk(empty)
			if _, err := os.Stat(u.undoFile().Path); err == nil || len(u.undo().Files) > 0 {
				t.Error("the undo file outlived the undo")
			}
		})
	}
}

func TestEditsFollowTheFilesStyle(t *testing.T) {
	u := newUser(t, codex())
	u.write(codexFile, "model = 'mine' # why\n\n# Tools\n[tools]\n  view = true\n[model_providers.x-adapter]\n  env_key = 'KEY'\n  wire_api = 'chat'\n  stream_max_retries = 1")
	u.connect(modelA())
	u.wantFile(codexFile, `model = "p-a" # why
model_provider = "x-adapter"

# Tools
[tools]
  view = true
[model_providers.x-adapter]
  stream_max_retries = 1
  name = "x-adapter"
  base_url = "http://127.0.0.1:10100/v1"
  model_catalog_url = "http://127.0.0.1:10100/v1/models?catalog=codex"
  experimental_bearer_token = "FAKE-token"`)

	u = newUser(t, pi())
	u.write(piSettings, "\uFEFF{\r\n\t\"z\": 1, // last\r\n}")
	wantIn(t, strings.Join(u.connect(modelA()).Notes, " "), "comment or a trailing comma")
	u.wantFile(piSettings, "\uFEFF{\r\n\t\"z\": 1, // last\r\n\t\"defaultProvider\": \"x-adapter\",\r\n\t\"defaultModel\": \"p-a\",\r\n}")
	u.wantMode(u.path(piSettings), 0o644) // it holds no token
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	for _, c := range []struct {
		name                           string
		client                         Client
		file, own, from, to, want, say string
	}{
		{"a new key", claude(), claudeFile, "{\n  \"a\": 1\n}\n", `"a": 1`, `"a": 2, "b": 3`, "{\n  \"a\": 2, \"b\": 3\n}\n", ""},
		{"a key among ours", claude(), claudeFile, "{}", `"env": {`, "\"env\": {\n    \"MINE\": \"1\",", "{\n  \"env\": {\n    \"MINE\": \"1\"\n  }\n}", ""},
		{"a table", codex(), codexFile, "model = 'mine'\n", "\n[model_p", "\n[tui]\nx = 1\n\n[model_p", "model = 'mine'\n\n[tui]\nx = 1\n", ""},
		{"our value", claude(), claudeFile, `{"model": "mine"}`, `"model": "p-a"`, `"model": "chosen"`, `{"model": "chosen"}`, "model has been changed"},
		{"a model that the gateway got later", codex(), codexFile, "model = 'mine'\n", `"p-a"`, `"q-new"`, "model = 'mine'\n", ""},
		{
			"a model of another provider", codex(), codexFile, "model = 'mine'\n", "\"p-a\"\nmodel_provider = \"x-adapter\"", "'chosen'\nmodel_provider = 'other'",
			"model = 'chosen'\nmodel_provider = 'other'\n", "model has been changed",
		},
		{
			"a key in our provider", codex(), codexFile, "model = 'mine'\n", "name =", "retries = 1\nname =",
			"model = 'mine'\n\n[model_providers.x-adapter]\nretries = 1\nname = \"x-adapter\"\nbase_url = \"http://127.0.0.1:10100/v1\"\n", "settings of yours",
		},
	} {
		for _, again := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, "/connected again: ", again), func(t *testing.T) {
				u := newUser(t, c.client)
				u.write(c.file, c.own)
				u.connect(modelA())
				u.edit(c.file, c.from, c.to)
				if again {
					u.connect(modelB())
					u.undo()
				} else {
					wantIn(t, strings.Join(u.undo().Notes, " "), c.say)
				}
				u.wantFile(c.file, c.want)
				u.wantMode(u.path(c.file), 0o644)
			})
		}
	}
}

func TestUndoAfterTheClientHasRun(t *testing.T) {
	u := newUser(t, pi())
	u.connect(modelA())
	u.write(piSettings, `{"defaultModel":"p-a","theme":"dark","defaultProvider":"x-adapter"}`)
	u.undo()
	u.wantFile(piSettings, `{"theme":"dark"}`)
	if _, err := os.Stat(u.path(piFile)); err == nil {
		t.Error("the file that we created is still there")
	}
}

func TestModeIsPrivateOnlyForAToken(t *testing.T) {
	u := newUser(t, claude())
	u.write(claudeFile, "{}")
	open := modelA()
	open.Token = ""
	u.connect(open)
	u.wantConnected(open)
	u.wantMode(u.path(claudeFile), 0o644)
	u.connect(modelA())
	u.wantMode(u.path(claudeFile), 0o600)
	u.edit(claudeFile, "FAKE-token", "FAKE-mine")
	u.undo()
	u.wantMode(u.path(claudeFile), 0o600)
}

func TestLinksStay(t *testing.T) {
	for _, target := range []string{"dotfiles/codex.toml", "dotfiles/missing.toml", "not/yet/codex.toml"} {
		u := newUser(t, codex())
		u.write("dotfiles/codex.toml", "# mine\n")
		u.check(os.Mkdir(u.path(".codex"), 0o755))
		u.check(os.Symlink("../"+target, u.path(codexFile)))
		before := u.disk()
		u.connect(modelA())
		wantIn(t, u.read(target), "p-a")
		u.undo()
		u.wantDisk(before)
	}
}

func TestAFaultyFileIsLeftAlone(t *testing.T) {
	for _, c := range []struct {
		client                   Client
		file, content, code, say string
	}{
		{claude(), claudeFile, "{\n\"a\": 1\n\"b\": \"FAKE\"}", "client_config_invalid", "line 3"},
		{claude(), claudeFile, "\n[]", "client_config_invalid", "line 2"},
		{claude(), claudeFile, "\xff\xfe{\x00}\x00", "client_config_invalid", "UTF-8"},
		{claude(), claudeFile, `{"env": "FAKE"}`, "client_config_unsupported", "env is not an object"},
		{codex(), codexFile, "a = 1\nb = FAKE\n", "client_config_invalid", "line 2"},
		{codex(), codexFile, "a = 1\n\na = 2\n", "client_config_invalid", "line 3"},
		{codex(), codexFile, "[[model_providers]]\n", "client_config_unsupported", "model_providers"},
		{pi(), piSettings, "{", "client_config_invalid", "settings.json"},
		{pi(), piSettings, "{}", "client_config_read_only", "chmod"}, // after models.json was written
		{pi(), piSettings + "/inside", "", "client_config_unreadable", "not a regular file"},
	} {
		u := newUser(t, c.client)
		u.write(c.file, c.content)
		if c.code == "client_config_read_only" {
			u.check(os.Chmod(u.path(c.file), 0o444))
		}
		before := u.disk()
		_, err := u.Connect(t.Context(), modelA())
		if err == nil {
			t.Fatalf("%q was accepted", c.content)
		}
		fault := providers.AsError(err)
		if said := fault.Explain(); fault.Code != c.code || !strings.Contains(said, c.say) || strings.Contains(said, "FAKE") {
			t.Errorf("%q gave %s: %s, want %s with %q", c.content, fault.Code, said, c.code, c.say)
		}
		u.wantDisk(before)
		if len(u.undoFile().Load()) > 0 {
			t.Errorf("%q left an undo file", c.content)
		}
	}
}

func TestReportsHoldNoCredential(t *testing.T) {
	for _, client := range Clients() {
		u := newUser(t, client)
		u.write(claudeFile, `{"env": {"ANTHROPIC_AUTH_TOKEN": "FAKE-own", "ANTHROPIC_BASE_URL": "https://me:FAKE@example.test"}}`)
		u.write(piFile, `{"providers": {"x-adapter": {"models": [{"id": "mine", "headers": {"key": "FAKE-own"}}]}}}`)
		u.write(openCodeJSON, `{"provider": {"x-adapter": {"models": {"p-a": {"headers": {"key": "FAKE-own"}}}}}}`)
		shown := string(jsonx.Marshal([]Report{u.connect(modelA()), u.connect(modelB()), u.undo()}))
		if strings.Contains(shown, "FAKE") || !strings.Contains(shown, redacted) {
			t.Errorf("%s showed %s", client.Name, shown)
		}
	}
}

func TestHostileNamesStayText(t *testing.T) {
	for _, client := range Clients() {
		u, target := newUser(t, client), modelA()
		target.Model = "p-\"\n[evil]\\ '#\x1b[2J\x7f{file:x} //\u2028"
		target.models[0].ID = target.Model
		target.Token = "!$HOME$!{env:HOME}"
		u.connect(target)
		u.wantConnected(target)
		target.Model = "p-\xff"
		target.models[0].ID = target.Model
		u.connect(target)
	}
}

func TestEachDirectoryIsUndoneByItself(t *testing.T) {
	u := newUser(t, codex())
	u.connect(modelA())
	first := u.disk()
	u.env["CODEX_HOME"] = u.path("work")
	u.connect(modelB())
	wantIn(t, u.read("work/config.toml"), "p-b")
	wantIn(t, strings.Join(u.undo().Notes, " "), codexFile+" stays connected")
	u.wantDisk(first)
}

func TestOpenCodeIsUndoneInBothItsFiles(t *testing.T) {
	u := newUser(t, openCode())
	u.write(openCodeJSON, "{}")
	u.connect(modelA())
	u.write(openCodeJSON+"c", "// mine\n")
	u.connect(modelB())
	wantIn(t, u.read(openCodeJSON+"c"), "p-b")
	u.undo()
	u.wantFile(openCodeJSON, "{}")
	u.wantFile(openCodeJSON+"c", "// mine\n")
}

func TestRivalSettingsAreNamed(t *testing.T) {
	u := newUser(t, claude())
	u.write(claudeFile, `{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_USE_FOUNDRY": "0"}}`)
	u.env["CLAUDE_CODE_USE_VERTEX"] = "1"
	notes := notesBesideAutoMode(u.connect(modelA()))
	if len(notes) != 2 || !strings.Contains(notes[0], "BEDROCK") || !slices.ContainsFunc(notes, func(n string) bool { return strings.Contains(n, "variable CLAUDE_CODE_USE_VERTEX") }) {
		t.Errorf("the notes are %q, want one for Bedrock and one for Vertex", notes)
	}
}
