package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxShapesBytes keeps the report within the 65,536 characters of a GitHub issue.
const maxShapesBytes = 40_000

// Markdown returns the report in a form that is safe to paste in public.
func (r Report) Markdown() string {
	names := newPublicNames(r.factories, r.configured)
	var page strings.Builder
	fmt.Fprintf(&page, "### x-adapter %s on %s\n\n", r.Version, r.Platform)
	page.WriteString("| Verdict | Check | Result | Code | Upstream's code |\n|---|---|---|---|---|\n")
	for _, check := range r.Checks {
		name := check.Name
		if s := check.source; s != nil {
			kind, _, _ := strings.Cut(name, " ")
			name = kind + " " + names.assign(s.entry.ID, s.realm)
		}
		verdict := string(check.Verdict)
		if check.Verdict == Fault {
			verdict = "**" + verdict + "**"
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s | %s |\n", verdict, name, cmp.Or(check.publicMessage, withheld),
			ifForm(forms().code, check.Code), ifForm(forms().number, check.UpstreamCode))
	}
	page.WriteString("\n" + withheld + " stands for what may be private. `x-adapter doctor` shows the full messages, with the fixes.\n")
	page.WriteString("\n### Latest shapes\n")
	r.writeShapes(&page, names)
	return page.String()
}

func (r Report) writeShapes(page *strings.Builder, names *publicNames) {
	byProvider := map[string][]string{}
	size := 0
	for i, seen := range r.shapes {
		if slices.ContainsFunc(r.shapes[:i], seen.repeats) {
			continue
		}
		entry := seen.heading(names) + "\n  " + publicShape(seen.shape, names.isBuiltIn(seen.provider)) + "\n"
		size += len(entry)
		if size > maxShapesBytes {
			break
		}
		name := names.assign(seen.provider, "")
		byProvider[name] = append(byProvider[name], entry)
	}
	for _, name := range slices.Sorted(maps.Keys(byProvider)) {
		fmt.Fprintf(page, "\n#### %s\n\n```text\n%s```\n", name, strings.Join(byProvider[name], ""))
	}
	switch {
	case size > maxShapesBytes:
		page.WriteString("\nOlder shapes are left out, for length.\n")
	case r.logIncomplete:
		page.WriteString("\nThe log could not be read to its end, so shapes may be missing.\n")
	case size == 0:
		page.WriteString("\nThere is none from this run, or in the last 7 days of the log.\n")
	}
}

// heading reads as "2026-01-02 15:04 UTC, failed request, upstream_sse_error, 4999".
func (s seenShape) heading(names *publicNames) string {
	parts := []string{"this run", string(s.subject)}
	if !s.when.IsZero() {
		parts[0] = s.when.UTC().Format("2006-01-02 15:04 UTC")
	}
	if names.isBuiltIn(s.provider) {
		parts = append(parts, ifForm(forms().realm, s.realm))
	}
	parts = append(parts, ifForm(forms().code, s.code), ifForm(forms().number, s.upstreamCode))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
