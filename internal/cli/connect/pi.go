package connect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
)

func piProvider() key { return key{"providers", providerID} }

func pi() Client {
	return Client{
		Name: "pi", Title: "Pi",
		npmPackage: "@earendil-works/pi-coding-agent",
		minWindow:  4_000,
		proxy:      proxyRules{schemes: []string{"http"}, exemptions: []string{"no_proxy", "NO_PROXY"}},
		paths: func(getenv func(string) string) []string {
			dir := directory(getenv, "PI_CODING_AGENT_DIR", ".pi/agent")
			return []string{filepath.Join(dir, "models.json"), filepath.Join(dir, "settings.json")}
		},
		settings: piSettingsFor,
		read:     readPi,
		launch:   launchPi,
		commands: []string{"install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"},
		advise: func(report *Report, t Target, _ *document) {
			if !modellist.Reasons(t.chosen()) {
				report.note("The model is not known to reason, so Pi's --thinking has no effect. If it can, set `reasoning = true` for it in config.toml, and connect again.")
			}
		},
		picked:    []key{{"defaultModel"}, {"defaultProvider"}},
		overrides: []key{{"enabledModels"}},
		plainJSON: true,
	}
}

type piModel struct {
	ID            string    `json:"id"`
	Input         []string  `json:"input,omitempty"`
	ContextWindow int       `json:"contextWindow,omitzero"`
	MaxTokens     int       `json:"maxTokens,omitzero"`
	Reasoning     bool      `json:"reasoning,omitzero"`
	Levels        *piLevels `json:"thinkingLevelMap,omitzero"`
	Cost          *piCost   `json:"cost,omitzero"`
}

// piLevels has the effort to send for each of Pi's levels. Nil hides a level.
type piLevels struct {
	Off     *string `json:"off"`
	Minimal *string `json:"minimal"`
	Low     *string `json:"low"`
	Medium  *string `json:"medium"`
	High    *string `json:"high"`
	XHigh   *string `json:"xhigh"`
	Max     *string `json:"max"`
}

type piCost struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

func newPiModel(model providers.Model) piModel {
	entry := piModel{
		ID: model.ID, Input: inputsOf(model), Reasoning: modellist.Reasons(model),
		ContextWindow: modellist.WindowOrAssumed(model), MaxTokens: model.MaxOutputTokens,
	}
	offered := func(effort string) *string {
		if slices.Contains(model.ReasoningLevels, effort) {
			return &effort
		}
		return nil
	}
	if entry.Reasoning && len(model.ReasoningLevels) > 0 {
		entry.Levels = &piLevels{offered("none"), offered("minimal"), offered("low"), offered("medium"), offered("high"), offered("xhigh"), offered("max")}
	}
	if price, known := ratesOf(model.Prices); known {
		entry.Cost = &piCost{price.input, price.output, price.cacheRead, price.cacheWrite}
	}
	return entry
}

func piSettingsFor(t Target) [][]setting {
	provider := piProvider()
	var models []string
	for _, model := range t.models {
		models = append(models, string(jsonx.Marshal(newPiModel(model))))
	}
	return [][]setting{{
		anchor(provider.child("baseUrl"), t.URL+"/v1"),
		anchor(provider.child("api"), "openai-completions"),
		// Pi would expand $NAME in a key, and run one that starts with !.
		token(provider.child("apiKey"), strings.NewReplacer("$", "$$", "!", "$!").Replace(t.Token)),
		// This pair makes it send x-session-id.
		{Key: provider.child("compat", "sendSessionAffinityHeaders"), Value: "true"},
		text(provider.child("compat", "sessionAffinityFormat"), "openrouter"),
		{Key: provider.child("models"), Role: piModels, merge: func(own string) string { return withElements(own, models, 3) }},
	}, {
		text(key{"defaultProvider"}, providerID),
		t.choice(key{"defaultModel"}, ""),
	}}
}

func readPi(docs []*document) Connection {
	found := Connection{
		URL:   docs[0].stringAt(piProvider().child("baseUrl")),
		Token: strings.NewReplacer("$$", "$", "$!", "!").Replace(docs[0].stringAt(piProvider().child("apiKey"))),
	}
	if docs[1].stringAt(key{"defaultProvider"}) == providerID {
		found.Model = docs[1].stringAt(key{"defaultModel"})
	}
	return found
}

// piExtension registers a provider that is written as in models.json. It adds the defaults that only that file has.
const piExtension = `const { compat, models, ...provider } = %s;
const defaults = { compat, reasoning: false, maxTokens: 16384, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } };
export default function (pi) {
  pi.registerProvider(%s, { ...provider, models: models.map((model) => ({ ...defaults, name: model.id, ...model })) });
}
`

// launchPi uses an extension, since Pi reads models.json only from the directory that also holds the user's sessions.
func launchPi(l *Launch, t Target, settings []setting) error {
	// Pi may cache a copy of an extension where all users can read it.
	l.setenv(tokenVariable, t.Token)
	doc, err := render("", append(settings, text(piProvider().child("apiKey"), "$"+tokenVariable)))
	if err != nil {
		return err
	}
	// Of a .js file, it would leave a compiled copy after each run.
	path, err := l.write("x-adapter.mjs", fmt.Sprintf(piExtension, doc.source(piProvider()), quote(providerID)))
	l.args = []string{"--extension", path, "--model", providerID + "/" + t.Model}
	return err
}
