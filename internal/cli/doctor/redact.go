package doctor

import (
	"path/filepath"
	"regexp"
)

// redactor returns a function that removes the user's home, login name and the private parts of
// URLs from a text. Keys and tokens need no rule: no check and no error quotes one.
func redactor(getenv func(string) string) func(string) string {
	type rule struct {
		pattern     *regexp.Regexp
		replacement string
	}
	rules := []rule{
		{regexp.MustCompile(`://\S*@`), "://<redacted>@"},
		{regexp.MustCompile(`(://[^\s?]*\?)\S+`), "$1<redacted>"},
	}
	home := filepath.Clean(getenv("HOME"))
	resolved, _ := filepath.EvalSymlinks(home) // empty for a home that does not exist
	for _, dir := range []string{resolved, home} {
		if len(dir) > 1 {
			rules = append(rules,
				// A shell expands no ~ inside quotes.
				rule{regexp.MustCompile(`(['"])` + regexp.QuoteMeta(dir) + `/`), "~/$1"},
				rule{regexp.MustCompile(regexp.QuoteMeta(dir) + `([^\w-]|$)`), "~$1"})
		}
	}
	if user := getenv("USER"); user != "" {
		rules = append(rules, rule{regexp.MustCompile(`/` + regexp.QuoteMeta(user) + `/`), "/$$USER/"})
	}
	return func(text string) string {
		for _, r := range rules {
			text = r.pattern.ReplaceAllString(text, r.replacement)
		}
		return text
	}
}
