package generated

import (
	"strings"
	"testing"
)

const page = "Before.\n\n<!-- generated: a -->\n| Old |\n|---|\n| row |\n\n| Written |\n|---|\n"

func TestOnlyTheMarkedTableIsReplaced(t *testing.T) {
	got, err := Fill(page, map[string]string{"a": Table([][]string{{"Key", "Default"}, {"x|y", ""}})})
	want := "Before.\n\n<!-- generated: a -->\n| Key | Default |\n|---|---|\n| x\\|y | |\n\n| Written |\n|---|\n"
	if err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestATableAndItsCommentNeedEachOther(t *testing.T) {
	for want, tables := range map[string]map[string]string{
		"nothing generates the table a":      {},
		`"<!-- generated: b -->" is missing`: {"a": "|\n", "b": "|\n"},
	} {
		if _, err := Fill(page, tables); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}
