package connect

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

func wantNotIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// compact returns a file without its white space.
func (u *user) compact(name string) string { return strings.Join(strings.Fields(u.read(name)), "") }

func TestEachModelKeepsItsOwnFacts(t *testing.T) {
	target := modelA()
	target.models = append(target.models,
		providers.Model{ID: "p-small", ContextWindow: 32_000},
		providers.Model{
			ID: "p-rich", ContextWindow: 1_000_000, Images: true, Documents: true, ReasoningLevels: []string{"low", "max"},
			Prices: providers.Prices{Input: new(3.0), Output: new(15.0), CacheRead: new(0.3)},
		})
	for _, c := range []struct {
		client Client
		file   string
		want   []string
	}{
		{claude(), claudeFile, []string{
			`{"model":"p-rich","label":"p-rich","description":"1000kcontext,reasoning,images,$3/$15"}`, `"CLAUDE_CODE_MAX_CONTEXT_TOKENS":"1000000"`,
			`"p-second":{"autoCompactWindow":120000}`, `"p-small":{"autoCompactWindow":100000}`, `},"autoCompactWindow":200000`,
		}},
		{pi(), piFile, []string{
			`{"id":"p-second","input":["text"],"contextWindow":120000}`,
			`"reasoning":true,"thinkingLevelMap":{"off":null,"minimal":null,"low":"low","medium":null,"high":null,"xhigh":null,"max":"max"}`,
			`"cost":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3}`,
		}},
		{openCode(), openCodeJSON, []string{
			`"p-second":{"limit":{"context":120000,"output":0},"modalities":{"input":["text"],"output":["text"]}}`,
			`["text","image","pdf"],"output":["text"]},"reasoning":true,"cost":{"input":3,"output":15,"cache_read":0.3,"cache_write":3}`,
		}},
	} {
		u := newUser(t, c.client)
		u.connect(target)
		wantIn(t, u.compact(c.file), c.want...)
	}
}

func TestClaudeCodeCompactsInTime(t *testing.T) {
	u, target := newUser(t, claude()), modelA()
	u.write(claudeFile, `{"modelSettings": {"p-a": {"autoCompactWindow": 150000, "effortLevel": "low"}}}`)
	target.models[1].ContextWindow = 64_000
	target.Model = "p-second"
	u.connect(target)
	wantIn(t, u.compact(claudeFile), `"CLAUDE_CODE_MAX_CONTEXT_TOKENS":"64000"`, `"p-a":{"autoCompactWindow":150000,"effortLevel":"low"}`)
}

func TestUndoTakesBackAChoiceInThePicker(t *testing.T) {
	for _, c := range []struct {
		client            Client
		file, own, choice string
	}{
		{claude(), claudeFile, `{"model": "opus"}`, `"model": "p-a"`},
		{codex(), codexFile, "model = 'gpt-5.5'\n", `model = "p-a"`},
		{pi(), piSettings, `{"defaultModel": "mine"}`, `"defaultModel": "p-a"`},
	} {
		u := newUser(t, c.client)
		u.write(c.file, c.own)
		before := u.disk()
		u.connect(modelA())
		u.edit(c.file, c.choice, strings.Replace(c.choice, "p-a", "p-second", 1))
		if got := c.client.Connection(u.Getenv).Model; got != "p-second" {
			t.Errorf("%s's model is %q, want the one that was picked", c.client.Name, got)
		}
		u.undo()
		u.wantDisk(before)
	}
}

func TestOurModelsLeaveAListThatTheUserHasEdited(t *testing.T) {
	for _, c := range []struct {
		client         Client
		file, from, to string
	}{
		{pi(), piFile, `"models": [`, `"models": [{"id": "mine"}, // why` + "\n"},
		{openCode(), openCodeJSON, `"models": {`, `"models": {"mine": {}, // why` + "\n"},
	} {
		u := newUser(t, c.client)
		u.connect(modelA())
		u.edit(c.file, c.from, c.to)
		u.connect(modelB())
		wantIn(t, u.read(c.file), "mine", "p-b", "// why")
		wantNotIn(t, u.read(c.file), "p-a", "p-second")
		u.undo()
		wantIn(t, u.read(c.file), "mine", "// why")
		wantNotIn(t, u.read(c.file), "p-b", "FAKE")
	}
}

func TestALongListIsSharedAmongProviders(t *testing.T) {
	router, local := &catalog.Entry{ID: "router"}, &catalog.Entry{ID: "local"}
	var routes []catalog.Route
	for i := range 3 * maxModels {
		routes = append(routes, catalog.Route{ID: fmt.Sprint("router-", i), Provider: router, Model: providers.Model{ContextWindow: 1000 + i, Reasoning: i == 1}})
	}
	routes = append(routes, catalog.Route{ID: "local-tiny", Provider: local})
	kept := shortlist(routes, "router-0")
	for id, want := range map[string]bool{"router-0": true, "router-1": true, "router-2": false, "router-299": true, "local-tiny": true} {
		if kept[id] != want {
			t.Errorf("%s is kept: %t, want %t", id, kept[id], want)
		}
	}
	if len(kept) != maxModels {
		t.Errorf("%d models are kept, want %d", len(kept), maxModels)
	}
}

func TestNotesNameWhatWillGoWrong(t *testing.T) {
	target := modelA()
	target.models[0] = providers.Model{ID: "p-a", ContextWindow: 8192}
	target.searches = false
	target.omitted = []string{"p-far"}
	target.silent = []string{"relay"}
	notes := map[string]string{}
	for _, client := range Clients() {
		notes[client.Name] = strings.Join(newUser(t, client).connect(target).Notes, "\n")
	}
	wantIn(t, notes["claude"], "window of 8192", "auto mode", "WebSearch", "2 of the 3 models", "provider relay")
	wantIn(t, notes["codex"], "window of 8192")
	wantNotIn(t, notes["codex"], "of the 3 models", "provider relay") // it asks the gateway
	wantIn(t, notes["pi"], "--thinking")
	wantNotIn(t, notes["pi"], "window of 8192")

	u := newUser(t, claude())
	u.write(claudeFile, `{"permissions": {"defaultMode": "acceptEdits"}}`)
	if notes := u.connect(modelA()).Notes; len(notes) > 0 {
		t.Errorf("the notes are %q, want none", notes)
	}
}

func TestNotesNameWhatKeepsAClientFromAModel(t *testing.T) {
	tagged := modelA()
	tagged.Model = "p-a[1m]"
	for _, c := range []struct {
		client         Client
		file, own, say string
		target         Target
	}{
		{claude(), claudeFile, `{"availableModels": ["opus"]}`, "availableModels", modelA()},
		{claude(), claudeFile, `{}`, `long = ["p-a[1m]"]`, tagged},
		{openCode(), openCodeJSON, `{"disabled_providers": ["x-adapter"]}`, "disabled_providers", modelA()},
	} {
		u := newUser(t, c.client)
		wantNotIn(t, strings.Join(u.connect(modelA()).Notes, " "), c.say)
		u.write(c.file, c.own)
		wantIn(t, strings.Join(u.connect(c.target).Notes, " "), c.say)
	}
}

// The expectations are what the real clients did.
func TestAProxyIsNoticedAsEachClientReadsIt(t *testing.T) {
	for variables, want := range map[string]string{
		"https_proxy=p":                               "claude",
		"HTTP_PROXY=p":                                "claude codex pi opencode",
		"all_proxy=p":                                 "claude codex opencode",
		"http_proxy=p no_proxy=localhost":             "claude codex pi opencode",
		"http_proxy=p NO_PROXY=corp,127.0.0.1":        "",
		"http_proxy=p no_proxy=127.0.0.0/8":           "pi",
		"http_proxy=p no_proxy=127.0.0.1 NO_PROXY=co": "codex",
	} {
		env := map[string]string{}
		for assignment := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(assignment, "=")
			env[name] = value
		}
		var caught []string
		for _, client := range Clients() {
			if client.proxy.catching(modelA().URL, func(name string) string { return env[name] }) != "" {
				caught = append(caught, client.Name)
			}
		}
		if got := strings.Join(caught, " "); got != want {
			t.Errorf("with %s, the proxy catches %q, want %q", variables, got, want)
		}
	}
}

func TestClaudeCodeKeepsTheUsersOwnProxyExemptions(t *testing.T) {
	u := newUser(t, claude())
	u.write(claudeFile, `{"env": {"NO_PROXY": "own.test"}}`)
	u.env["http_proxy"] = "http://proxy.test"
	u.env["no_proxy"] = ".corp.test, localhost"
	wantNotIn(t, strings.Join(u.connect(modelA()).Notes, " "), "proxy")
	wantIn(t, u.compact(claudeFile), `"NO_PROXY":"own.test,.corp.test,localhost,127.0.0.1"`, `"no_proxy":"own.test,.corp.test,localhost,127.0.0.1"`)

	u.env["no_proxy"] = "new.test"
	u.connect(modelA())
	wantIn(t, u.compact(claudeFile), `"NO_PROXY":"own.test,new.test,127.0.0.1"`, `"no_proxy":"own.test,new.test,127.0.0.1"`)
}

func TestARunLeavesNoChoiceBehind(t *testing.T) {
	for name, c := range map[string]struct {
		client                 Client
		file, own, saved, want string
	}{
		"a new layout":      {claude(), claudeFile, `{"model":"opus",  "a":1}`, "{\n  \"a\": 1,\n  \"model\": \"p-second\"\n}", `{"model":"opus",  "a":1}`},
		"the row Default":   {claude(), claudeFile, `{"model":"opus"}`, `{}`, `{"model":"opus"}`},
		"another terminal":  {claude(), claudeFile, `{"model":"opus"}`, `{"model":"sonnet"}`, `{"model":"sonnet"}`},
		"an undo meanwhile": {claude(), claudeFile, `{"model":"p-a"}`, `{}`, `{}`},
		"a model left out":  {claude(), claudeFile, `{"model":"opus"}`, `{"model":"p-omitted"}`, `{"model":"opus"}`},
		"other changes":     {codex(), codexFile, "model = 'gpt'\n", "model = \"p-a\"\nmodel_reasoning_effort = \"low\"\n[tui]\nx = 1\n", "model = 'gpt'\n[tui]\nx = 1\n"},
		"the provider too":  {pi(), piSettings, `{}`, `{"theme":"dark","defaultProvider":"x-adapter","defaultModel":"p-a"}`, `{"theme":"dark"}`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, c.client)
			t.Setenv("HOME", u.home)
			t.Setenv("CLAUDE_CONFIG_DIR", filepath.Dir(u.path(claudeFile)))
			t.Setenv("CODEX_HOME", filepath.Dir(u.path(codexFile)))
			t.Setenv("PI_CODING_AGENT_DIR", filepath.Dir(u.path(piFile)))
			u.write(c.file, c.own)
			target := modelA()
			target.omitted = []string{"p-omitted"}
			launch, err := c.client.Prepare(target)
			u.check(err)
			u.write(c.file, c.saved)
			u.check(launch.Close())
			u.wantFile(c.file, c.want)
		})
	}
}
