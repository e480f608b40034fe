package declare

import (
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"
)

func TestOnlyTheProvidersOwnLinesAreRemoved(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"tables apart from each other": {
			"[providers.x]\ntype = 'a'\n\n[providers.y]\ntype = 'b'\n\n[providers.x.model.\"m.1\"]\nimages = true\n\n[providers.x.jobs]\nquota = 'off'\n\n[log]\n",
			"[providers.y]\ntype = 'b'\n\n[log]\n",
		},
		"comments around it stay": {
			"a = 1\n\n# above\n[providers.x] # beside\n# inside\ntype = 'a' # beside\n\n# about the log\n[log]\n",
			"a = 1\n\n# above\n\n# about the log\n[log]\n",
		},
		"the next table follows at once": {"a = 1\n\n[providers.x]\ntype = 'a'\n[log]\n", "a = 1\n\n[log]\n"},
		"case, spaces and quotes":        {"a = 1\n  [ Providers . \"X\" ]\n\ttype = 'a'\n", "a = 1\n"},
		"a longer name":                  {"[providers.x-2]\n[providers.x]\n[providers.\"x.y\"]\n", "[providers.x-2]\n[providers.\"x.y\"]\n"},
		"dotted keys":                    {"providers.x.type = 'a'\nproviders.y.type = 'b'\nproviders.x.jobs.quota = 'off'\n", "providers.y.type = 'b'\n"},
		"inline":                         {"[providers]\nx = { type = 'a', models = [\n'm',\n] } # beside\ny.type = 'b'\n", "[providers]\ny.type = 'b'\n"},
		"a value of several lines":       {"[providers.x]\nmodels = [\n  'm', # one\n]\nnote = '''\n[log]\n'''\n[server]\n", "[server]\n"},
		"a header inside a string":       {"note = '''\n[providers.x]\n'''\n[providers.x]\n", "note = '''\n[providers.x]\n'''\n"},
		"no final newline":               {"a = 1\r\n\r\n[providers.x]\r\ntype = 'a'\r\n\r\n[providers.x.jobs]\r\nquota = 'off'", "a = 1"},
	} {
		if got := withoutProvider(c.before, "x"); got != c.after {
			t.Errorf("%s: got %q, want %q", name, got, c.after)
		}
	}
}

func TestAddingAndRemovingInAnyOrderRestoresTheText(t *testing.T) {
	lines := []string{"", " ", "# note", "# [providers.x]", "a = 1", "b = '''\n[providers.x]\n'''", "[log]", "[providers]", "[providers.y]", "providers.z.type = 'a'"}
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for _, line := range rapid.SliceOfN(rapid.SampledFrom(lines), 0, 5).Draw(t, "lines") {
			text.WriteString(line + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline"))
		}
		text.WriteString(rapid.SampledFrom([]string{"", " ", "# end", "last = 1"}).Draw(t, "unended line"))
		original := text.String()
		if toml.Unmarshal([]byte(original), &table{}) != nil {
			t.Skip()
		}

		edited := original
		ids := []string{"x", "with.dot"}
		for _, id := range ids {
			edited = section{id: id, typ: "a\"\\\x7f"}.appendTo(edited)
		}
		var settings table
		if err := toml.Unmarshal([]byte(edited), &settings); err != nil || !strings.HasPrefix(edited, original) {
			t.Fatalf("%q: %v", edited, err)
		}
		for _, id := range rapid.Permutation(ids).Draw(t, "order") {
			if got := member[string](member[table](member[table](settings, "providers"), id), "type"); got != "a\"\\\x7f" {
				t.Fatalf("the type of %s is %q in %q", id, got, edited)
			}
			edited = withoutProvider(edited, id)
		}
		if edited != original {
			t.Fatalf("got %q, want %q", edited, original)
		}
	})
}
