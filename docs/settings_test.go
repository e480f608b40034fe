package docs

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/generated"
)

//go:generate env UPDATE_DOCS=1 go test -count=1 -run Generated . ../cmd

// The tests of internal/config hold both the example and these tables to the code.
func TestTheGeneratedSettingTablesAreCurrent(t *testing.T) {
	example, err := os.ReadFile("../config.example.toml")
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string]string{}
	for section, rows := range settingRows(string(example)) {
		head := [][]string{{"Key, variable", "Default", "Meaning"}}
		tables[section] = generated.Table(append(head, rows...))
	}
	generated.Check(t, "configuration.md", tables)
}

var (
	sectionLine  = regexp.MustCompile(`^(?:# )?\[(\S+)\]$`)
	settingLine  = regexp.MustCompile(`^(# )?(\w+)\S* = (.*?)(?:\s+# (.*))?$`)
	variableName = regexp.MustCompile(`[A-Z]+(_[A-Z0-9]+)+`)
)

// settingRows makes a row of each key that has a "## " comment on the line above it.
func settingRows(example string) map[string][][]string {
	rows := map[string][][]string{}
	var section, previous string
	for line := range strings.SplitSeq(example, "\n") {
		meaning, described := strings.CutPrefix(previous, "## ")
		previous = line
		if match := sectionLine.FindStringSubmatch(line); match != nil {
			section = match[1]
		}
		match := settingLine.FindStringSubmatch(line)
		if match == nil || !described {
			continue
		}
		commentedOut, key, value, remark := match[1] != "", match[2], strings.Trim(match[3], `"`), match[4]
		names := []string{code(key)}
		for _, name := range variableName.FindAllString(remark, -1) {
			names = append(names, code(strings.Replace(name, "_TRAE_GLOBAL_", "_TRAE_<REALM>_", 1)))
		}
		var byDefault string
		if commentedOut && !strings.Contains(remark, "example") {
			byDefault = code(strings.Replace(value, "~/.x-adapter/", "<data>/", 1))
		}
		table := cmp.Or(section, "top")
		rows[table] = append(rows[table], []string{strings.Join(names, ", "), byDefault, meaning})
	}
	return rows
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
