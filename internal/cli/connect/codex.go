package connect

import (
	"path/filepath"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
)

func codexProvider() key { return key{"model_providers", providerID} }

func codex() Client {
	return Client{
		Name: "codex", Title: "Codex",
		npmPackage: "@openai/codex",
		minWindow:  modellist.CodexMinWindow,
		proxy:      proxyRules{schemes: []string{"http", "all"}, exemptions: []string{"NO_PROXY", "no_proxy"}, readsRanges: true},
		paths: func(getenv func(string) string) []string {
			return []string{filepath.Join(directory(getenv, "CODEX_HOME", ".codex"), "config.toml")}
		},
		settings:    codexSettings,
		read:        readCodex,
		launch:      launchCodex,
		picked:      []key{{"model"}, {"model_reasoning_effort"}},
		overrides:   []key{{"profile"}, {"model_catalog_json"}},
		fetchesList: true,
	}
}

func codexSettings(t Target) [][]setting {
	provider := codexProvider()
	// It would limit every model of the catalog.
	window := setting{Key: key{"model_context_window"}}
	if t.unlisted {
		window = number(window.Key, t.Window())
	}
	return [][]setting{{
		t.choice(key{"model"}, ""),
		text(key{"model_provider"}, providerID),
		window,
		anchor(provider.child("name"), providerID),
		anchor(provider.child("base_url"), t.URL+"/v1"),
		// Without a catalog, the picker offers OpenAI's models.
		{Key: provider.child("model_catalog_url"), Value: quote(t.URL + "/v1/models?catalog=codex"), Role: listed},
		token(provider.child("experimental_bearer_token"), t.Token),
		{Key: provider.child("env_key")},  // with it, Codex requires the variable
		{Key: provider.child("wire_api")}, // with "chat", Codex does not start
	}}
}

func readCodex(docs []*document) Connection {
	if docs[0].stringAt(key{"model_provider"}) != providerID {
		return Connection{}
	}
	return Connection{
		URL:   docs[0].stringAt(codexProvider().child("base_url")),
		Model: docs[0].stringAt(key{"model"}),
		Token: docs[0].stringAt(codexProvider().child("experimental_bearer_token")),
	}
}

// launchCodex passes each key as an argument. An argument cannot remove a key of the user's,
// so those that connect would remove get a harmless value.
func launchCodex(l *Launch, t Target, settings []setting) error {
	catalog, err := l.write("models.json", string(jsonx.Marshal(modellist.CodexCatalog(t.models))))
	if err != nil {
		return err
	}
	l.setenv(tokenVariable, t.Token)
	settings = append(settings,
		text(codexProvider().child("env_key"), tokenVariable),
		text(codexProvider().child("wire_api"), "responses"),
		text(key{"model_catalog_json"}, catalog),
		number(key{"model_context_window"}, t.largestWindow()), // Codex lowers it to each model's own
	)
	for _, s := range settings {
		if s.Value != "" && s.Role != secret {
			l.args = append(l.args, "-c", s.Key.String()+"="+s.Value)
		}
	}
	return nil
}
