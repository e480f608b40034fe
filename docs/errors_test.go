// Package docs has only tests, which hold the manual to the source.
package docs

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// spelledOut gives the codes that the source joins at run time, and none for what only looks like one.
func spelledOut(code string) []string {
	switch code {
	case "upstream_*_timeout":
		return []string{"upstream_first_event_timeout", "upstream_idle_timeout", "upstream_max_duration_timeout"}
	case "*_not_found":
		return []string{"model_not_found", "provider_not_found"}
	case "workspace_apply_failed": // sent to Doubao
		return nil
	}
	return []string{code}
}

// disagreements compares codes with the rows of the tables whose first column is "Code".
func disagreements(codes map[string]string, page string) (faults []string) {
	entries, inTable := map[string]bool{}, false
	for line := range strings.Lines(page) {
		cells := strings.Split(strings.TrimSpace(line), "|")
		if inTable = strings.HasPrefix(line, "| Code |") || inTable && len(cells) > 1; !inTable || !strings.Contains(cells[1], "`") {
			continue
		}
		if len(cells) != 5 || strings.TrimSpace(cells[2]) == "" || strings.TrimSpace(cells[3]) == "" {
			faults = append(faults, "give a cause and a remedy in the row of"+cells[1])
		}
		for code := range strings.SplitSeq(cells[1], ",") {
			if code = strings.Trim(code, " `"); entries[code] {
				faults = append(faults, code+" has two rows; keep one")
			}
			entries[code] = true
		}
	}
	unused := maps.Clone(entries)
	for found, place := range codes {
		for _, code := range spelledOut(found) {
			if delete(unused, code); strings.Contains(code, "*") {
				faults = append(faults, fmt.Sprintf("%s joins the code %s at run time; list its forms in spelledOut", place, code))
			} else if !entries[code] {
				faults = append(faults, fmt.Sprintf("%s gives a code with no entry; add to docs/errors.md: | `%s` | CAUSE | REMEDY |", place, code))
			}
		}
	}
	for code := range unused {
		faults = append(faults, "nothing gives the code "+code+"; remove it from docs/errors.md")
	}
	slices.Sort(faults)
	return faults
}

func TestEveryErrorCodeHasOneEntry(t *testing.T) {
	page, err := os.ReadFile("errors.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range disagreements(findCodes(t, os.DirFS("..")), string(page)) {
		t.Error(fault)
	}
}

func TestADisagreementIsFound(t *testing.T) {
	codes := findCodes(t, fstest.MapFS{"p/p.go": {Data: []byte(`package p
func all(e *Error, kind string) {
	_ = Error{Code: "listed", Message: "no_code"}
	_ = Error{Code: cmp.Or(e.Code, "fallback")}
	e.Kind, e.Code = "no_code", named
	outer("no_code", "passed_on")
	e.Code = kind + "_joined"
	_ = []struct{ what, code string }{{"no_code", "in_a_table"}}
}
func outer(message, which string) error { return inner(which) }
func inner(which string) error { return &Error{Code: which} }
const named = "constant"
`)}})
	got := disagreements(codes, "| Code | Cause | Remedy |\n|---|---|---|\n| `listed`, `gone` | a | b |\n| `listed` | a | |\n")
	want := []string{"| `fallback` |", "| `constant` |", "| `passed_on` |", "| `in_a_table` |", "code *_joined", "the code gone", "listed has two rows", "a remedy in the row of `listed`"}
	for _, part := range want {
		if len(got) != len(want) || !strings.Contains(strings.Join(got, "\n"), part) {
			t.Fatalf("want %d faults, one with %q:\n%s", len(want), part, strings.Join(got, "\n"))
		}
	}
}
