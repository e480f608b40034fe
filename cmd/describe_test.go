package cmd

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/cli/doctor"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/ledger"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestAPersonIsToldThatANoteIsNoFault(t *testing.T) {
	var text strings.Builder
	describeChecks(&text, doctor.Report{OK: true, Checks: []doctor.Check{
		{Name: "gateway", Verdict: doctor.Note, Message: "not running", Fix: "run: x-adapter start"},
	}})
	wantText(t, cell(text.String()), "note gateway not running -> run: x-adapter start", "No fault was found.")
}

func TestAPersonSeesTheUpstreamsCodeAndTheShape(t *testing.T) {
	var text strings.Builder
	describeChecks(&text, doctor.Report{Checks: []doctor.Check{
		{Name: "chat p", Verdict: doctor.Fault, Message: "it failed", Code: "ours", UpstreamCode: "4999", Shape: "function=chat_v3", Fix: "run: a"},
	}})
	wantText(t, cell(text.String()), "FAULT chat p it failed (ours) upstream's code: 4999 shape: function=chat_v3 -> run: a")
}

func TestAPersonReadsUnknownAndNeverZero(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	describeReport(&text, &jobs.Report{Provider: "relay", Supported: true, Keys: []jobs.Result{
		{Key: "a", Quota: &providers.Quota{Remaining: new(0.0), Unit: "usd"}},
		{Key: "b", Quota: &providers.Quota{Unknown: "no permission"}},
		{Key: "c", Reward: &providers.Reward{Detail: "two\nlines\x1b"}},
		{Key: "d", Status: &providers.TaskStatus{}},
	}})
	wantText(t, text.String(), "(a): remaining 0, used unknown, total unknown (usd)", "(b): remaining unknown (no permission)",
		"(c): claimed, credits unknown (two lines\uFFFD)", "(d): unknown")
}

func TestTheUsageTableMarksEstimates(t *testing.T) {
	counts := ledger.Sum{Counts: ledger.Counts{Requests: 2, Errors: 1, InputTokens: 30, OutputTokens: 4, Estimated: 1, CostUnknown: 1}}
	var out strings.Builder
	describeUsage(&out, &ledger.Report{Rows: []ledger.Row{{Day: "2026-03-01", Sum: counts}}, Total: counts, Notes: []string{"Estimates."}})
	wantText(t, cell(out.String()), "2026-03-01 (none) 2 1 ~30 0 ~4 unknown Total 2 1 ~30 0 ~4 unknown Note: Estimates.")
}

func TestTheModelTableShowsCostsAndReasons(t *testing.T) {
	costing := func(multiplier float64) listedModel {
		return listedModel{Cost: modellist.CostOf(providers.Cost{Multiplier: &multiplier, Source: "configuration"})}
	}
	var table strings.Builder
	modelList{Models: []listedModel{{Unsupported: "it is retired"}, costing(0.42), costing(2), costing(0)}}.writeTable(&table)
	wantText(t, table.String(), "unsupported, because it is retired", "×0.42 (configuration)", "×2 (configuration)", "free (configuration)")
}

func TestStatusDoesNotCallALoadedJobActive(t *testing.T) {
	var out strings.Builder
	statusResult{Service: &serviceStatus{Kind: "launchd", Active: new(true), Running: new(false)}}.describe(&out)
	wantText(t, out.String(), "launchd service (loaded, but not running; run: x-adapter doctor)")
}
