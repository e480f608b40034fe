package connect

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// writer makes up files in the styles that people write.
type writer struct {
	*rand.Rand
	comments int
}

func (w *writer) oneOf(options ...string) string { return options[w.IntN(len(options))] }

func (w *writer) comment() string {
	w.comments++
	return fmt.Sprintf(" note%d: \"{[,", w.comments)
}

func (w *writer) some(options ...string) []string {
	w.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	return options[:w.IntN(len(options)+1)]
}

func (w *writer) gap() string {
	return w.oneOf("", " ", "\n", "\n  ", "\n\t", "\n\n  ", " //"+w.comment()+"\n", "/*"+w.comment()+"*/")
}

func (w *writer) list(opening, closing string, items ...string) string {
	items = w.some(items...)
	for i := range items {
		items[i] = w.gap() + items[i] + w.oneOf("", "", w.gap())
	}
	if len(items) > 0 && w.IntN(3) == 0 {
		items = append(items, "")
	}
	return opening + strings.Join(items, ",") + w.gap() + closing
}

func (w *writer) object(members ...string) string { return w.list("{", "}", members...) }

func (w *writer) json() string {
	if w.IntN(12) == 0 {
		return w.gap()
	}
	return w.gap() + w.object(
		`"model": "mine"`, `"defaultModel":null`, `"text": "// }, 门"`, `"list": [1, {"env": 1.50}]`,
		`"\u0065nv" : `+w.object(`"ANTHROPIC_MODEL": "mine"`, `"MINE": "1"`, `"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "5"`),
		`"provider":`+w.object(`"other": {}`, `"x-adapter": `+w.object(`"options": {"timeout": 1}`, `"models": {"p-a": {}}`)),
		`"providers":`+w.object(`"other": {}`, `"x-adapter": `+w.object(`"apiKey": "mine"`, `"models": `+w.list("[", "]", `{"id": "p-a", "name": "A"}`, `{"id": "mine"}`))),
	) + w.gap()
}

func (w *writer) lines(prefix string, lines ...string) (text string) {
	for _, line := range w.some(lines...) {
		text += w.oneOf("", "", "\t", "\n", "#"+w.comment()+"\n") + prefix + line + w.oneOf("", "  ", " #"+w.comment()) + "\n"
	}
	return text
}

func (w *writer) toml() string {
	top := w.lines("", `"model"='mine'`, "model_provider = \"\"\"\nother\"\"\"", "model_context_window = 1_000", "n = nan", "a.b = 1979-05-27",
		"text = '''\n[model_providers.x-adapter]\n# model = 1\n'''", "list = [\n  1, #"+w.comment()+"\n  {model = 2},\n]")
	ours := []string{`name = "mine"`, `env_key = "KEY"`, `http_headers = {a = "b"}`, `query_params.v = "1"`}
	inline := func(members ...string) string { return "{ " + strings.Join(w.some(members...), ", ") + " }" }
	return top + w.oneOf(
		"",
		"model_providers = "+inline("other.name = 'o'", "x-adapter = "+inline(ours...))+"\n",
		w.lines("model_providers . 'x-adapter'.", ours...),
		"model_providers.other.name = 'o'\n",
		"[model_providers]\n"+w.lines("x-adapter.", ours...),
		"[model_providers]\nx-adapter = "+inline(ours...)+"\n",
		"[ model_providers.\"x-adapter\" ] #"+w.comment()+"\n"+w.lines("", ours...),
		"[model_providers.x-adapter.http_headers]\na = 'b'\n",
	) + w.lines("", "[tui]\nmodel = 1", "[[hooks]]\nname = 'h'")
}

func (w *writer) file(path string) string {
	text := w.json()
	if filepath.Ext(path) == ".toml" {
		text = w.toml()
	}
	text = strings.TrimSuffix(text, w.oneOf("", "\n"))
	return w.oneOf("", "", byteOrderMark) + strings.ReplaceAll(text, "\n", w.oneOf("\n", "\r\n"))
}

func TestAnyFileIsRestored(t *testing.T) {
	comment := regexp.MustCompile(`note\d+: "\{\[,`)
	for seed := range uint64(80) {
		client := Clients()[seed%4]
		t.Run(fmt.Sprint(client.Name, seed), func(t *testing.T) {
			t.Parallel()
			w, u := &writer{Rand: rand.New(rand.NewPCG(seed, 0))}, newUser(t, client)
			name := client.paths(u.Getenv)[0][len(u.home):]
			original := w.file(name)
			u.write(name, original)
			before := u.disk()
			own, err := open(u.path(name))
			u.check(err)
			t.Logf("the file:\n%s", original)

			for _, target := range []Target{modelA(), modelB()} {
				u.connect(target)
				u.wantConnected(target)
				wantIn(t, u.read(name), comment.FindAllString(original, -1)...)
				once := u.disk()
				if again := u.connect(target); len(again.Files) > 0 {
					t.Errorf("a second run changed %+v", again.Files)
				}
				u.wantDisk(once)
			}
			u.undo()
			u.wantDisk(before)

			// After any edit, undo has to go key by key.
			u.connect(modelA())
			u.write(name, u.read(name)+" ")
			u.undo()
			restored, err := open(u.path(name))
			u.check(err)
			if !same(restored.tree, own.tree) {
				t.Errorf("key by key, undo left\n%s", restored.text)
			}
			wantIn(t, restored.text, comment.FindAllString(original, -1)...)
		})
	}
}
