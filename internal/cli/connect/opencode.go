package connect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
)

// openCodePrefix comes before an ID wherever OpenCode names a model.
const openCodePrefix = providerID + "/"

func openCodeProvider() key { return key{"provider", providerID} }

func openCode() Client {
	return Client{
		Name: "opencode", Title: "OpenCode", HasSmallModel: true,
		npmPackage: "opencode-ai",
		minWindow:  16_000,
		proxy:      proxyRules{schemes: []string{"http", "all"}, exemptions: []string{"no_proxy", "NO_PROXY"}, readsRanges: true},
		paths:      func(getenv func(string) string) []string { return []string{openCodeFile(getenv)} },
		settings:   openCodeSettings,
		read:       readOpenCode,
		launch:     launchOpenCode,
		advise:     adviseOpenCode,
		overrides:  []key{{"enabled_providers"}, {"small_model"}, {"agent", "build", "model"}},
	}
}

// openCodeFile returns the file with the highest precedence. OpenCode merges several.
func openCodeFile(getenv func(string) string) string {
	dir := getenv("OPENCODE_CONFIG_DIR")
	if file := getenv("OPENCODE_CONFIG"); dir == "" && file != "" {
		return file
	}
	path := filepath.Join(cmp.Or(dir, filepath.Join(directory(getenv, "XDG_CONFIG_HOME", ".config"), "opencode")), "opencode.json")
	if _, err := os.Stat(path + "c"); err == nil {
		return path + "c"
	}
	return path
}

type openCodeModel struct {
	Limit struct {
		Context int `json:"context"`
		Output  int `json:"output"` // required; 0 selects its default
	} `json:"limit"`
	Modalities struct {
		Input  []string `json:"input"`
		Output []string `json:"output"`
	} `json:"modalities"`
	Reasoning bool          `json:"reasoning,omitzero"`
	Cost      *openCodeCost `json:"cost,omitzero"`
}

type openCodeCost struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

func newOpenCodeModel(model providers.Model) openCodeModel {
	entry := openCodeModel{Reasoning: modellist.Reasons(model)}
	entry.Limit.Context = modellist.WindowOrAssumed(model)
	entry.Limit.Output = model.MaxOutputTokens
	entry.Modalities.Input = inputsOf(model)
	entry.Modalities.Output = []string{"text"}
	if model.Documents {
		entry.Modalities.Input = append(entry.Modalities.Input, "pdf")
	}
	if price, known := ratesOf(model.Prices); known {
		entry.Cost = &openCodeCost{price.input, price.output, price.cacheRead, price.cacheWrite}
	}
	return entry
}

func openCodeSettings(t Target) [][]setting {
	provider := openCodeProvider()
	unlessOwn := func(value string) func(string) string {
		return func(own string) string { return cmp.Or(own, quote(value)) }
	}
	// Without one, OpenCode would choose a model for titles from the list, by its name.
	small := setting{Key: key{"small_model"}, merge: unlessOwn(openCodePrefix + t.Model)}
	if t.SmallModel != "" {
		small = text(small.Key, openCodePrefix+t.SmallModel)
	}
	settings := []setting{
		// Without one, OpenCode rewrites the file when it starts.
		{Key: key{"$schema"}, merge: unlessOwn("https://opencode.ai/config.json")},
		t.choice(key{"model"}, openCodePrefix),
		small,
		anchor(provider.child("npm"), "@ai-sdk/openai-compatible"),
		text(provider.child("options", "baseURL"), t.URL+"/v1"),
		token(provider.child("options", "apiKey"), t.Token),
	}
	for _, model := range t.models {
		entry := string(jsonx.Marshal(newOpenCodeModel(model)))
		merge := func(own string) string { return withMembers(own, entry) }
		settings = append(settings, setting{Key: provider.child("models", model.ID), Role: openCodeEntry, merge: merge})
	}
	return [][]setting{settings}
}

func readOpenCode(docs []*document) Connection {
	ours := func(name string) string {
		if id, ok := strings.CutPrefix(docs[0].stringAt(key{name}), openCodePrefix); ok {
			return id
		}
		return ""
	}
	found := Connection{
		URL:   docs[0].stringAt(openCodeProvider().child("options", "baseURL")),
		Token: docs[0].stringAt(openCodeProvider().child("options", "apiKey")),
		Model: ours("model"),
	}
	if small := ours("small_model"); small != found.Model {
		found.SmallModel = small
	}
	return found
}

func adviseOpenCode(report *Report, _ Target, doc *document) {
	if strings.Contains(doc.source(key{"disabled_providers"}), quote(providerID)) {
		report.note("disabled_providers in %s turns these settings off. Remove %s from it.", doc.path, providerID)
	}
}

// launchOpenCode uses the variable that takes precedence over all of OpenCode's files.
// The user's own value may hold permissions, so ours are added to it.
func launchOpenCode(l *Launch, t Target, settings []setting) error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	doc, err := render(os.Getenv(variable), append(settings,
		setting{Key: key{"enabled_providers"}, Value: "[" + quote(providerID) + "]"},
		setting{Key: key{"disabled_providers"}, Value: "[]"},
		text(key{"agent", "build", "model"}, openCodePrefix+t.Model),
		text(key{"agent", "plan", "model"}, openCodePrefix+t.Model),
	))
	if line, isInvalid := errors.AsType[syntaxError](err); isInvalid {
		return &providers.Error{Code: "client_config_invalid", Message: fmt.Sprintf("%s is not a JSON object, at %v", variable, line), Hint: "fix that variable, or unset it"}
	}
	if err != nil {
		return err
	}
	l.setenv(variable, doc.text)
	return nil
}
