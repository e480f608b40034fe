package main

import (
	"errors"
	"strings"
	"testing"
)

func TestReportHasMediansRatiosAndMisses(t *testing.T) {
	cpu := func(values ...float64) (results []result) {
		for _, v := range values {
			results = append(results, result{figures: map[figure]float64{cpuMs: v}})
		}
		return results
	}
	s := &run{options: options{peer: peerOptions{name: "Other"}}, results: map[cell][]result{
		{"agent", floor, "chat"}:       cpu(9, 1, 2),
		{"agent", gateway, "chat"}:     cpu(14, 90, 3),
		{"agent", gateway, "messages"}: cpu(15, 15, 15),
		{"agent", peer, "chat"}:        cpu(200, 200, 200),
		{"agent10", floor, "chat"}:     cpu(20),
		{"agent10", gateway, "chat"}:   cpu(168),
		{"small", gateway, "chat"}:     append(cpu(1), result{err: errors.New("delta 3 is wrong")}),
		{"stall", gateway, "chat"}:     {{outcome: "still | waiting", missed: true}},
		{"stall", gateway, "messages"}: {{outcome: "504"}},
	}}
	report := s.report()
	for _, want := range []string{
		"| Measure | Target | Floor | chat | messages | Other chat |",
		"| `agent` CPU | 7× | 2 ms | 14 ms (7×) | 15 ms (7.5×) **MISS** | 200 ms (100×) |",
		"| `agent10` CPU | 14× | 20 ms | 168 ms (8.4×) |  |  |",
		"| `agent10` CPU, against `agent` | 11× |  | 168 ms (12×) **MISS** |  |  |",
		"| `small` CPU | 2× |  | **FAILED** |  |  |",
		"| `stall` | chat | still \\| waiting **MISS** |",
		"| `stall` | messages | 504 |",
		"- FAILED `small`, x-adapter, chat: delta 3 is wrong",
	} {
		if !strings.Contains(report, want+"\n") {
			t.Errorf("the report lacks\n%s\nin\n%s", want, report)
		}
	}
	if strings.Contains(report, "paced") {
		t.Errorf("a workload that was not run has a row:\n%s", report)
	}
}

func TestEveryWorkloadShowsInTheReport(t *testing.T) {
	shown := map[string]bool{}
	for _, r := range rows() {
		shown[r.workload] = true
		if _, err := find(workloads(), r.workload); err != nil {
			t.Error(err)
		}
	}
	for _, w := range workloads() {
		if !w.stress && !shown[w.name] {
			t.Errorf("%s has no row", w)
		}
	}
}
