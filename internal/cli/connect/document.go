package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const byteOrderMark = "\uFEFF"

// key is the path to a value, from the top of a file.
type key []string

func (k key) child(names ...string) key { return slices.Concat(k, names) }
func (k key) parent() key               { return k[:len(k)-1] }
func (k key) within(outer key) bool {
	return len(k) >= len(outer) && slices.Equal(k[:len(outer)], outer)
}
func (k key) String() string { return strings.Join(k, ".") }

// tree is a file as its parser decodes it.
type tree = map[string]any

// syntax edits the text of one file format in place. Values are source text, and
// every method but decode is given text that decodes.
type syntax interface {
	// decode fails with a syntaxError.
	decode(text string) (tree, error)
	// source returns the value of a key as it is written, or "".
	source(text string, at key) string
	set(text string, at key, value string) (string, error)
	remove(text string, at key) string
}

// syntaxError is the line of an error. The parser's own message may quote a secret.
type syntaxError int

func (line syntaxError) Error() string { return fmt.Sprintf("line %d", int(line)) }

// document is a client's file, and the edits to it that are not yet written.
type document struct {
	path   string
	syntax syntax
	onDisk snapshot
	// exists and mode are what the file is to have.
	exists bool
	mode   fs.FileMode

	bom, text string
	tree      tree
}

// open reads a file. One that is missing is an empty document.
func open(path string) (*document, error) {
	onDisk, err := takeSnapshot(path)
	if err != nil {
		return nil, &providers.Error{Code: "client_config_unreadable", Message: err.Error(), Hint: "check that it is a file, and yours", Err: err}
	}
	doc := &document{path: path, syntax: jsonSyntax{}, onDisk: onDisk}
	format := "a JSON object"
	if filepath.Ext(path) == ".toml" {
		doc.syntax = tomlSyntax{}
		format = "TOML"
	}
	if err := doc.load(onDisk); err != nil {
		hint := "fix that line; nothing was changed"
		if strings.Contains(doc.text, "\x00") {
			hint = "save it as UTF-8; nothing was changed"
		}
		return nil, &providers.Error{Code: "client_config_invalid", Message: fmt.Sprintf("%s is not %s, at %v", path, format, err), Hint: hint}
	}
	return doc, nil
}

func (d *document) load(from snapshot) (err error) {
	content := string(from.Content)
	d.exists = from.Exists
	d.mode = from.Mode
	d.text = strings.TrimPrefix(content, byteOrderMark)
	d.bom = strings.TrimSuffix(content, d.text)
	d.tree, err = d.syntax.decode(d.text)
	return err
}

// edited is the file as it is to be written.
func (d *document) edited() snapshot {
	return snapshot{Exists: d.exists, Mode: d.mode, Content: []byte(d.bom + d.text)}
}

// blank reports whether a text holds neither a key nor a comment.
func blank(text string) bool { return strings.Trim(text, "{}"+whitespace) == "" }

func (d *document) source(at key) string { return d.syntax.source(d.text, at) }

func (d *document) stringAt(at key) string {
	value, _ := lookup(d.tree, at)
	text, _ := value.(string)
	return text
}

// put gives a key a value, or removes it if value is empty, and reports whether that
// made a difference. It parses the edited text, and refuses the edit if anything else has changed.
func (d *document) put(at key, value string) (changed bool, err error) {
	if value != "" && d.source(at) == value {
		return false, nil
	}
	var edited string
	if value == "" {
		edited = d.syntax.remove(d.text, at)
	} else {
		edited, err = d.syntax.set(d.text, at, value)
		if err != nil {
			return false, d.refusal(at, err)
		}
	}
	after, err := d.syntax.decode(edited)
	now, has := lookup(after, at)
	shouldHave := value != ""
	keyIsRight := err == nil && has == shouldHave && d.syntax.source(edited, at) == value
	restIsSame := same(without(d.tree, at), without(after, at))
	if !keyIsRight || !restIsSame {
		return false, d.refusal(at, errors.New("the edit would disturb other settings"))
	}
	if old, had := lookup(d.tree, at); had == has && same(old, now) {
		return false, nil // the user's spelling of the same value stays
	}
	d.text, d.tree = edited, after
	return true, nil
}

// holds reports whether a key has this value, however it is spelled.
func (d *document) holds(at key, value string) bool {
	trial := *d
	changed, err := trial.put(at, value)
	return err == nil && !changed
}

// size counts the keys of a table.
func (d *document) size(at key) int {
	value, _ := lookup(d.tree, at)
	table, _ := value.(tree)
	return len(table)
}

func (d *document) refusal(at key, cause error) error {
	return &providers.Error{
		Code:    "client_config_unsupported",
		Message: fmt.Sprintf("cannot change %s in %s: %v", at, d.path, cause),
		Hint:    "rewrite or remove that part of the file; nothing was changed",
	}
}

func lookup(value any, at key) (any, bool) {
	for _, name := range at {
		table, _ := value.(tree)
		child, found := table[name]
		if !found {
			return nil, false
		}
		value = child
	}
	return value, true
}

// without copies a tree, except for one key and the parents that this leaves empty.
func without(table tree, at key) tree {
	rest := tree{}
	for name, value := range table {
		if name != at[0] {
			rest[name] = value
		} else if inner, ok := value.(tree); ok && len(at) > 1 {
			inner = without(inner, at[1:])
			if len(inner) > 0 {
				rest[name] = inner
			}
		}
	}
	return rest
}

// same is like reflect.DeepEqual, except that TOML's nan equals itself.
func same(a, b any) bool {
	return reflect.DeepEqual(a, b) || fmt.Sprintf("%#v", a) == fmt.Sprintf("%#v", b)
}

// quote writes a string as both JSON and TOML read it. TOML forbids a bare DEL, and
// OpenCode expands {env:…} and {file:…} before it parses.
func quote(text string) string {
	escape := strings.NewReplacer("\x7f", `\u007f`, "{", `\u007b`)
	return escape.Replace(string(jsonx.AppendString(nil, text)))
}

const whitespace = " \t\r\n"

func newline(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// withNewlinesOf gives a value of several lines the line endings of a text.
func withNewlinesOf(text, value string) string {
	return strings.NewReplacer("\r\n", newline(text), "\n", newline(text)).Replace(value)
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns the offset after the line's newline, or the end of the text.
func lineEnd(text string, offset int) int {
	if n := strings.IndexByte(text[offset:], '\n'); n >= 0 {
		return offset + n + 1
	}
	return len(text)
}

func restOfLineIsBlank(text string, offset int) bool {
	return strings.TrimSpace(text[offset:lineEnd(text, offset)]) == ""
}

func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
