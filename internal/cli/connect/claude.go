package connect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
)

// claudeMinCompactWindow is the least that Claude Code takes as autoCompactWindow.
const claudeMinCompactWindow = 100_000

func claude() Client {
	return Client{
		Name: "claude", Title: "Claude Code", HasSmallModel: true,
		npmPackage: "@anthropic-ai/claude-code",
		minWindow:  48_000, // it compacts 33,000 tokens before the end
		proxy:      proxyRules{schemes: []string{"http", "https", "all"}, exemptions: []string{"no_proxy", "NO_PROXY"}, readsRanges: true},
		paths: func(getenv func(string) string) []string {
			return []string{filepath.Join(directory(getenv, "CLAUDE_CONFIG_DIR", ".claude"), "settings.json")}
		},
		settings: func(t Target) [][]setting {
			return [][]setting{slices.Concat(claudeAddress(t), claudeModels(t), claudeLimits(t))}
		},
		read:      readClaude,
		launch:    launchClaude,
		advise:    adviseClaude,
		picked:    []key{{"model"}},
		overrides: append(claudeOverrides(), key{"availableModels"}),
		plainJSON: true,
	}
}

func env(name string) key { return key{"env", name} }

func claudeOverrides() []key {
	return []key{
		env("CLAUDE_CODE_USE_BEDROCK"), env("CLAUDE_CODE_USE_VERTEX"), env("CLAUDE_CODE_USE_FOUNDRY"),
		env("CLAUDE_CODE_SUBAGENT_MODEL"), env("ANTHROPIC_SMALL_FAST_MODEL"), env("CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
	}
}

func claudeAddress(t Target) []setting {
	return []setting{
		text(env("ANTHROPIC_BASE_URL"), t.URL),
		token(env("ANTHROPIC_AUTH_TOKEN"), t.Token),
		// These replace the shell's variables, so they repeat the hosts of those.
		text(env("no_proxy"), t.noProxy),
		text(env("NO_PROXY"), t.noProxy),
	}
}

type claudeRow struct {
	Model string `json:"model"`
	// Label is the ID too. Claude Code would show only the Claude name in an ID, and not the provider.
	Label       string `json:"label"`
	Description string `json:"description"`
}

func claudeModels(t Target) []setting {
	var rows []string
	for _, model := range t.models {
		rows = append(rows, string(jsonx.Marshal(claudeRow{model.ID, model.ID, modellist.Summary(model)})))
	}
	return []setting{
		t.choice(key{"model"}, ""),
		// With a value, it would undo a choice in the picker at the next start.
		text(env("ANTHROPIC_MODEL"), ""),
		// Without it, the row "Default" claims a million tokens.
		text(env("ANTHROPIC_DEFAULT_MODEL"), t.Model),
		// Sub-agents and permission checks ask for a tier, and would get a name that we do not serve.
		text(env("ANTHROPIC_DEFAULT_FABLE_MODEL"), t.Model),
		text(env("ANTHROPIC_DEFAULT_OPUS_MODEL"), t.Model),
		text(env("ANTHROPIC_DEFAULT_SONNET_MODEL"), t.Model),
		text(env("ANTHROPIC_DEFAULT_HAIKU_MODEL"), cmp.Or(t.SmallModel, t.Model)),
		// Discovery fills the picker if modelPicker is taken out. It gives no windows, and leaves a row for each tier.
		text(env("CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY"), "1"),
		{Key: key{"modelPicker", "replaceBuiltInOptions"}, Value: "true"},
		{Key: key{"modelPicker", "options"}, Value: arrayOfLines(rows, 2), Role: listed},
	}
}

// claudeLimits gives each model its window. Claude Code has one size for all the models that it does
// not know, and ignores that for an ID with a Claude name in it. It can compact each model earlier, though.
func claudeLimits(t Target) []setting {
	shared := t.largestWindow()
	if t.Window() < claudeMinCompactWindow {
		shared = t.Window()
	}
	settings := []setting{text(env("CLAUDE_CODE_MAX_CONTEXT_TOKENS"), strconv.Itoa(shared))}
	if limit := t.chosen().MaxOutputTokens; limit > 0 {
		settings = append(settings, text(env("CLAUDE_CODE_MAX_OUTPUT_TOKENS"), strconv.Itoa(limit)))
	}
	// This one is for a model outside the list.
	settings = append(settings, setting{Key: key{"autoCompactWindow"}, merge: compactWindow(t.Window())})
	for _, model := range t.models {
		at := key{"modelSettings", model.ID, "autoCompactWindow"}
		settings = append(settings, setting{Key: at, Role: listed, merge: compactWindow(modellist.WindowOrAssumed(model))})
	}
	return settings
}

// compactWindow keeps a smaller size that the user has set.
func compactWindow(window int) func(own string) string {
	return func(own string) string {
		if size, err := strconv.Atoi(own); err == nil && size < window {
			return own
		}
		return strconv.Itoa(max(window, claudeMinCompactWindow))
	}
}

func readClaude(docs []*document) Connection {
	doc := docs[0]
	variable := func(name string) string { return doc.stringAt(env(name)) }
	found := Connection{variable: variable}
	if !isLoopback(variable("ANTHROPIC_BASE_URL")) { // it has no named providers, so the address is the only sign
		return found
	}
	found.URL = variable("ANTHROPIC_BASE_URL")
	found.Token = cmp.Or(variable("ANTHROPIC_AUTH_TOKEN"), variable("ANTHROPIC_API_KEY"))
	found.Model = variable("ANTHROPIC_DEFAULT_MODEL")
	picked := doc.stringAt(key{"model"})
	isTier := slices.Contains([]string{"", "default", "best", "fable", "opus", "opusplan", "sonnet", "haiku"}, strings.TrimSuffix(picked, "[1m]"))
	if found.Model != "" && !isTier {
		found.Model = picked
	}
	found.Model = cmp.Or(variable("ANTHROPIC_MODEL"), found.Model)
	if small := variable("ANTHROPIC_DEFAULT_HAIKU_MODEL"); small != variable("ANTHROPIC_DEFAULT_OPUS_MODEL") {
		found.SmallModel = small
	}
	return found
}

// launchClaude needs a file, since `env` in the user's settings takes precedence over variables.
func launchClaude(l *Launch, _ Target, settings []setting) error {
	for _, rival := range append(claudeOverrides(), env("ANTHROPIC_API_KEY")) {
		settings = append(settings, text(rival, ""))
	}
	doc, err := render("", settings)
	if err != nil {
		return err
	}
	// The variables still apply if the user's own --settings replaces ours.
	for _, s := range settings {
		if s.Key[0] == "env" {
			l.setenv(s.Key[1], doc.stringAt(s.Key))
		}
	}
	path, err := l.write("settings.json", doc.text)
	l.args = []string{"--settings", path}
	return err
}

func adviseClaude(report *Report, t Target, doc *document) {
	isClaude := strings.Contains(strings.ToLower(t.Model), "claude")
	mode := cmp.Or(doc.stringAt(key{"permissions", "defaultMode"}), "auto")
	if !isClaude && mode == "auto" {
		report.note("In auto mode, its default, Claude Code has the model judge shell commands, and blocks them if it gets no clear verdict. "+
			`To be asked yourself, press shift+tab, or set permissions.defaultMode to "acceptEdits" in %s.`, doc.path)
	}
	if !t.searches {
		report.note(`Claude Code's WebSearch tool fails on a model whose provider cannot search. To remove it, add "WebSearch" to permissions.deny.`)
	}
	if strings.HasSuffix(t.Model, "[1m]") {
		report.note("Claude Code removes [1m] from an ID, and then may not find the model. Add `long = [%s]` under [aliases] in config.toml, and connect with --model long.",
			quote(t.Model))
	}
	if isClaude && t.Window() < claudeMinCompactWindow {
		report.note("Claude Code assumes at least 100,000 tokens for a Claude model, so it will compact only after a request has been too long.")
	}
}
