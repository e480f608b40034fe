// Package generated keeps the manual's generated tables up to date.
package generated

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// markedTable matches a comment that names a table, and the table's rows below it.
var markedTable = regexp.MustCompile(`(?m)^<!-- generated: (\S+) -->\n((?:\|.*\n)*)`)

// Table writes a Markdown table. The first row is its head.
func Table(rows [][]string) string {
	var table strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			table.WriteString("| ")
			if cell != "" {
				table.WriteString(strings.ReplaceAll(cell, "|", `\|`) + " ")
			}
		}
		table.WriteString("|\n")
		if i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return table.String()
}

// Fill returns page with each of tables under the comment that names it.
// Every table needs its comment, and every comment its table.
func Fill(page string, tables map[string]string) (string, error) {
	marked := map[string]bool{}
	for _, match := range markedTable.FindAllStringSubmatch(page, -1) {
		name := match[1]
		if tables[name] == "" {
			return "", fmt.Errorf("nothing generates the table %s", name)
		}
		marked[name] = true
	}
	for name := range tables {
		if !marked[name] {
			return "", fmt.Errorf("the line %q is missing", comment(name))
		}
	}
	return markedTable.ReplaceAllStringFunc(page, func(old string) string {
		name := markedTable.FindStringSubmatch(old)[1]
		return comment(name) + "\n" + tables[name]
	}), nil
}

func comment(name string) string { return "<!-- generated: " + name + " -->" }

// Check fails the test unless the page at path has these tables. With UPDATE_DOCS set, it writes them.
func Check(t *testing.T, path string, tables map[string]string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	filled, err := Fill(string(page), tables)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	if filled == string(page) {
		return
	}
	if os.Getenv("UPDATE_DOCS") == "" {
		t.Fatalf("%s is out of date; run: go generate ./docs", path)
	}
	if err := os.WriteFile(path, []byte(filled), 0o644); err != nil {
		t.Fatal(err)
	}
}
