package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	codeText     = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	codeBlock    = regexp.MustCompile("(?s)```.*?```")
	markdownLink = regexp.MustCompile(`\]\(([^):]+)\)`) // a URL has a colon
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	// pageMention matches a page's path from the root: in a comment, a message or a URL of this repository.
	pageMention = regexp.MustCompile(`(?:[\s"'(]|\.\./|x-adapter/blob/main/)(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
)

// brokenLinks checks the links of every Markdown file, and the pages that any other file names.
func brokenLinks(t *testing.T, tree fs.FS) (faults []string) {
	t.Helper()
	notOurs := []string{".git", ".tools", "node_modules", "testdata", "dist"}
	checked := []string{".md", ".go", ".js", ".ts", ".html", ".json", ".toml", ".yml", ".yaml", ".service", ".socket"}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(notOurs, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || name == "docs/links_test.go" || !slices.Contains(checked, path.Ext(name)):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		for _, target := range targetsIn(name, string(text)) {
			if !exists(tree, target) {
				faults = append(faults, fmt.Sprintf("%s points to %s, which does not exist", name, target))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return faults
}

// targetsIn gives each target as a path from the root, with its anchor.
func targetsIn(name, text string) (targets []string) {
	if path.Ext(name) != ".md" {
		for _, match := range pageMention.FindAllStringSubmatch(text, -1) {
			targets = append(targets, match[1])
		}
		return targets
	}
	for _, match := range markdownLink.FindAllStringSubmatch(codeText.ReplaceAllString(text, ""), -1) {
		if target := match[1]; strings.HasPrefix(target, "#") {
			targets = append(targets, name+target)
		} else {
			targets = append(targets, path.Join(path.Dir(name), target))
		}
	}
	return targets
}

func exists(tree fs.FS, target string) bool {
	file, anchor, _ := strings.Cut(target, "#")
	if anchor == "" {
		_, err := fs.Stat(tree, file)
		return err == nil
	}
	page, err := fs.ReadFile(tree, file)
	if err != nil {
		return false
	}
	headings := heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(string(page), ""), -1)
	return slices.ContainsFunc(headings, func(match []string) bool { return anchorOf(match[1]) == anchor })
}

// anchorOf follows GitHub's rule.
func anchorOf(title string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func TestEveryLinkWorks(t *testing.T) {
	for _, fault := range brokenLinks(t, os.DirFS("..")) {
		t.Error(fault)
	}
}

func TestABrokenLinkIsFound(t *testing.T) {
	got := brokenLinks(t, fstest.MapFS{
		"README.md":     {Data: []byte("[a](docs/dev/a.md#server-keys) [b](docs/b.md) `[c](code)` [d](https://d.example) [e](#nowhere)")},
		"docs/dev/a.md": {Data: []byte("## `[server]` keys\n```sh\n# comment\n```\n[up](../../README.md) [no heading](#comment)")},
		"main.go":       {Data: []byte(`// See docs/dev/a.md and docs/moved.md. "https://github.com/o/x-adapter/blob/main/docs/dev/a.md#old"`)},
	})
	want := []string{"docs/b.md", "README.md#nowhere", "docs/dev/a.md#comment", "docs/moved.md", "docs/dev/a.md#old"}
	if !slices.EqualFunc(got, want, func(fault, target string) bool { return strings.Contains(fault, " to "+target+",") }) {
		t.Errorf("want faults for %q, got:\n%s", want, strings.Join(got, "\n"))
	}
}

func TestBothReadmesListEveryPage(t *testing.T) {
	tree := os.DirFS("..")
	pages, _ := fs.Glob(tree, "docs/*.md") // the patterns are valid
	devPages, _ := fs.Glob(tree, "docs/dev/*.md")
	for _, readme := range []string{"README.md", "README.zh-CN.md"} {
		text, err := fs.ReadFile(tree, readme)
		if err != nil {
			t.Fatal(err)
		}
		for _, page := range slices.Concat(pages, devPages) {
			if !slices.Contains(targetsIn(readme, string(text)), page) {
				t.Errorf("%s has no link to %s", readme, page)
			}
		}
	}
}
