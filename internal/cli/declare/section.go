package declare

import (
	"regexp"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// section is a [providers.<id>] table. What is empty is left out.
type section struct {
	id, typ, baseURL, pricingURL, keyFile string
	models                                []string
	// keys are for a test in memory, and are never saved.
	keys []string
}

// appendTo returns the text of a configuration with this section at its end.
func (s section) appendTo(text string) string {
	table, _ := providersTable(text)
	lines := []string{"[" + tomlKey(table) + "." + tomlKey(s.id) + "]"}
	for _, setting := range []struct{ key, value string }{
		{"type", tomlString(s.typ)},
		{"base_url", tomlString(s.baseURL)},
		{"api_key_file", tomlString(s.keyFile)},
		{"api_keys", tomlList(s.keys)},
		{"pricing_url", tomlString(s.pricingURL)},
		{"models", tomlList(s.models)},
	} {
		if setting.value != `""` && setting.value != "[]" {
			lines = append(lines, setting.key+" = "+setting.value)
		}
	}
	return withSection(text, lines)
}

func tomlKey(name string) string {
	if regexp.MustCompile(`^[\w-]+$`).MatchString(name) {
		return name
	}
	return tomlString(name)
}

// tomlString is a JSON string, except that TOML forbids a bare DEL.
func tomlString(text string) string {
	return strings.ReplaceAll(string(jsonx.AppendString(nil, text)), "\x7f", `\u007f`)
}

func tomlList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = tomlString(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
