// Package connect points a coding client at the gateway by editing the client's own
// configuration, takes that edit back, and reads where each client points now.
package connect

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	// providerID is the gateway's name in a client's list of providers.
	providerID = "x-adapter"
	// noToken is written when the gateway needs no token, since every client requires one.
	noToken = "no-token-needed"
	// assumedWindow is used for a context window that the provider does not publish.
	assumedWindow = 128_000
)

// Target is what a client is pointed at. A number that is unknown is zero.
type Target struct {
	// URL is the gateway's origin, without /v1.
	URL, Token, Model string
	Window, MaxOutput int
	// Inputs holds "text", and "image" for a model that reads images.
	Inputs []string
}

// Client is a coding agent whose configuration we know.
type Client struct {
	// Name is the client's command, and Title what people call it.
	Name, Title string

	paths func(getenv func(string) string) []string
	// settings and read have one element for each of paths.
	settings func(Target) [][]setting
	read     func([]*document) Connection
	// overrides are the user's keys, in the last of the files, that take precedence over ours.
	overrides []key
	// plainJSON means that the client ignores that file if it has a comment or a trailing comma.
	plainJSON bool
}

// Clients lists the clients that can be connected.
func Clients() []Client { return []Client{claude(), codex(), pi(), openCode()} }

// directory returns what a variable names, or else a directory under the home.
func directory(getenv func(string) string, variable, underHome string) string {
	dir := cmp.Or(getenv(variable), "~/"+underHome)
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		return filepath.Join(getenv("HOME"), rest)
	}
	return dir
}

func claude() Client {
	env := func(name string) key { return key{"env", name} }
	return Client{
		Name: "claude", Title: "Claude Code",
		paths: func(getenv func(string) string) []string {
			return []string{filepath.Join(directory(getenv, "CLAUDE_CONFIG_DIR", ".claude"), "settings.json")}
		},
		settings: func(t Target) [][]setting {
			settings := []setting{
				text(env("ANTHROPIC_BASE_URL"), t.URL),
				token(env("ANTHROPIC_AUTH_TOKEN"), t.Token),
				text(env("ANTHROPIC_MODEL"), t.Model),
			}
			// Sub-agents and permission checks ask for a tier, and would get a name that we do not serve.
			for _, tier := range []string{"FABLE", "OPUS", "SONNET", "HAIKU"} {
				settings = append(settings, text(env("ANTHROPIC_DEFAULT_"+tier+"_MODEL"), t.Model))
			}
			settings = append(settings, text(env("CLAUDE_CODE_MAX_CONTEXT_TOKENS"), strconv.Itoa(t.Window)))
			if t.MaxOutput > 0 {
				settings = append(settings, text(env("CLAUDE_CODE_MAX_OUTPUT_TOKENS"), strconv.Itoa(t.MaxOutput)))
			}
			return [][]setting{settings}
		},
		read: func(docs []*document) Connection {
			url := docs[0].stringAt(env("ANTHROPIC_BASE_URL"))
			if !isLoopback(url) { // it has no named providers, so the address is the only sign
				return Connection{}
			}
			return Connection{
				URL:   url,
				Model: docs[0].stringAt(env("ANTHROPIC_MODEL")),
				Token: cmp.Or(docs[0].stringAt(env("ANTHROPIC_AUTH_TOKEN")), docs[0].stringAt(env("ANTHROPIC_API_KEY"))),
			}
		},
		overrides: []key{
			env("CLAUDE_CODE_USE_BEDROCK"), env("CLAUDE_CODE_USE_VERTEX"), env("CLAUDE_CODE_USE_FOUNDRY"),
			env("CLAUDE_CODE_SUBAGENT_MODEL"), env("ANTHROPIC_SMALL_FAST_MODEL"),
		},
		plainJSON: true,
	}
}

func codex() Client {
	provider := key{"model_providers", providerID}
	return Client{
		Name: "codex", Title: "Codex",
		paths: func(getenv func(string) string) []string {
			return []string{filepath.Join(directory(getenv, "CODEX_HOME", ".codex"), "config.toml")}
		},
		settings: func(t Target) [][]setting {
			return [][]setting{{
				text(key{"model"}, t.Model),
				text(key{"model_provider"}, providerID),
				// A model catalog would give the window too, but it replaces Codex's prompt.
				number(key{"model_context_window"}, t.Window),
				anchor(provider.child("name"), providerID),
				anchor(provider.child("base_url"), t.URL+"/v1"),
				token(provider.child("experimental_bearer_token"), t.Token),
				{Key: provider.child("env_key")}, // with it, Codex requires the variable
			}}
		},
		read: func(docs []*document) Connection {
			if docs[0].stringAt(key{"model_provider"}) != providerID {
				return Connection{}
			}
			return Connection{
				URL:   docs[0].stringAt(provider.child("base_url")),
				Model: docs[0].stringAt(key{"model"}),
				Token: docs[0].stringAt(provider.child("experimental_bearer_token")),
			}
		},
		overrides: []key{{"profile"}},
	}
}

type piModel struct {
	ID            string   `json:"id"`
	Input         []string `json:"input,omitempty"`
	ContextWindow int      `json:"contextWindow,omitzero"`
	MaxTokens     int      `json:"maxTokens,omitzero"`
}

func pi() Client {
	provider := key{"providers", providerID}
	return Client{
		Name: "pi", Title: "Pi",
		paths: func(getenv func(string) string) []string {
			dir := directory(getenv, "PI_CODING_AGENT_DIR", ".pi/agent")
			return []string{filepath.Join(dir, "models.json"), filepath.Join(dir, "settings.json")}
		},
		settings: func(t Target) [][]setting {
			model := string(jsonx.Marshal(piModel{ID: t.Model, Input: t.Inputs, ContextWindow: t.Window, MaxTokens: t.MaxOutput}))
			return [][]setting{{
				anchor(provider.child("baseUrl"), t.URL+"/v1"),
				anchor(provider.child("api"), "openai-completions"),
				// Pi would expand $NAME in a key, and run one that starts with !.
				token(provider.child("apiKey"), strings.NewReplacer("$", "$$", "!", "$!").Replace(t.Token)),
				// This pair makes it send x-session-id.
				{Key: provider.child("compat", "sendSessionAffinityHeaders"), Value: "true"},
				text(provider.child("compat", "sessionAffinityFormat"), "openrouter"),
				{Key: provider.child("models"), Role: piModels, merge: func(list string) string { return withElement(list, t.Model, model) }},
			}, {
				text(key{"defaultProvider"}, providerID),
				text(key{"defaultModel"}, t.Model),
			}}
		},
		read: func(docs []*document) Connection {
			found := Connection{
				URL:   docs[0].stringAt(provider.child("baseUrl")),
				Token: strings.NewReplacer("$$", "$", "$!", "!").Replace(docs[0].stringAt(provider.child("apiKey"))),
			}
			if docs[1].stringAt(key{"defaultProvider"}) == providerID {
				found.Model = docs[1].stringAt(key{"defaultModel"})
			}
			return found
		},
		overrides: []key{{"enabledModels"}},
		plainJSON: true,
	}
}

func openCode() Client {
	provider := key{"provider", providerID}
	return Client{
		Name: "opencode", Title: "OpenCode",
		paths: func(getenv func(string) string) []string { return []string{openCodeFile(getenv)} },
		settings: func(t Target) [][]setting {
			model := provider.child("models", t.Model)
			return [][]setting{{
				// Without one, OpenCode rewrites the file when it starts.
				{Key: key{"$schema"}, merge: func(current string) string { return cmp.Or(current, `"https://opencode.ai/config.json"`) }},
				text(key{"model"}, providerID+"/"+t.Model),
				anchor(provider.child("npm"), "@ai-sdk/openai-compatible"),
				text(provider.child("options", "baseURL"), t.URL+"/v1"),
				token(provider.child("options", "apiKey"), t.Token),
				number(model.child("limit", "context"), t.Window),
				number(model.child("limit", "output"), t.MaxOutput), // required; 0 selects its default
				{Key: model.child("modalities", "input"), Value: string(jsonx.Marshal(t.Inputs))},
				{Key: model.child("modalities", "output"), Value: `["text"]`},
			}}
		},
		read: func(docs []*document) Connection {
			found := Connection{
				URL:   docs[0].stringAt(provider.child("options", "baseURL")),
				Token: docs[0].stringAt(provider.child("options", "apiKey")),
			}
			if model, ok := strings.CutPrefix(docs[0].stringAt(key{"model"}), providerID+"/"); ok {
				found.Model = model
			}
			return found
		},
		overrides: []key{{"enabled_providers"}, {"small_model"}, {"agent", "build", "model"}},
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
