package connect

import (
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/modellist"
)

// noteAll names each assumption, and whatever may still go wrong once docs are written.
func (r *Report) noteAll(c Client, t Target, docs []*document, getenv func(string) string) {
	if modellist.Window(t.chosen()) == 0 {
		r.note("The model's context window is not known, so 128,000 tokens are assumed.")
	}
	if t.chosen().MaxOutputTokens == 0 {
		r.note("The model's output limit is not known, so the client's own applies.")
	}
	r.noteWindow(c, t)
	if !c.fetchesList {
		r.noteMissingModels(t)
	}
	if variable := c.connectionIn(docs, getenv).Proxy; variable != "" {
		r.note("The variable %s sends %s's requests, with the token, to a proxy. Use `x-adapter run %s`, or add this to your shell's profile: %s",
			variable, c.Title, c.Name, ProxyRemedy(t.URL))
	}
	last := docs[len(docs)-1]
	r.noteOverrides(c, last, getenv)
	if c.advise != nil {
		c.advise(r, t, last)
	}
}

func (r *Report) noteMissingModels(t Target) {
	if len(t.omitted) > 0 {
		r.note("The list has %d of the %d models: from each provider, those that reason and have the largest windows. "+
			"To choose yourself, run `x-adapter models hide` and connect again.", len(t.models), len(t.models)+len(t.omitted))
	}
	for _, provider := range t.silent {
		r.note("The provider %s sent no model list. Once `x-adapter models` shows its models, connect again.", provider)
	}
}

func (r *Report) noteWindow(c Client, t Target) {
	if t.Window() < c.minWindow {
		r.note("The model has a window of %d tokens, and %s needs about %d to start work. Give the model a larger window, or choose another.",
			t.Window(), c.Title, c.minWindow)
	}
}

// noteOverrides names what may keep the client from using our settings. doc is its last file.
func (r *Report) noteOverrides(c Client, doc *document, getenv func(string) string) {
	isOn := func(value string) bool { return !slices.Contains([]string{"", "0", "false", "null", "[]"}, value) }
	for _, override := range c.overrides {
		source := doc.source(override)
		if isOn(strings.Trim(source, `"`)) && !strings.Contains(source, providerID) {
			r.note("%s in %s takes precedence over these settings. Remove it if %s uses another model.", override, doc.path, c.Title)
		} else if source == "" && override[0] == "env" && isOn(getenv(override[1])) {
			r.note("The variable %s takes precedence over these settings. Unset it if %s uses another model.", override[1], c.Title)
		}
	}
	if c.plainJSON && !isPlainJSON(doc.text) {
		r.note("%s does not read %s while that has a comment or a trailing comma. Remove them.", c.Title, doc.path)
	}
}
