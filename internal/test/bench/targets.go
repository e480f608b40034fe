package main

import (
	"fmt"
	"slices"
)

// A row is one line of the table of costs.
type row struct {
	label    string
	workload string
	figure   figure
	unit     string
	against  string  // the subject's own workload that the ratio is to; if empty, the floor
	noRatio  bool    // the figure is a comparison already
	maxRatio float64 // 0 for no such target
	maxValue float64 // 0 for no such target
}

func rows() []row { return slices.Concat(billRows(), waitRows(), resourceRows()) }

func billRows() []row {
	bill := func(kind string, f figure) row {
		return row{label: "`bill`, type `" + kind + "`", workload: "bill", figure: f, unit: "× the least", noRatio: true, maxValue: 1.05}
	}
	return []row{bill("anthropic", billAnthropic), bill("openai", billOpenAI)}
}

func waitRows() (all []row) {
	for i, route := range waitRoutes {
		for m := range momentCount {
			r := row{label: fmt.Sprintf("`wait`, %s, %v", route.label, m), workload: "wait", figure: waitFigure(i, m), unit: "ms", noRatio: true}
			if m != cold {
				r.maxValue = 10
			}
			all = append(all, r)
		}
	}
	return all
}

func resourceRows() []row {
	cpu := func(workload string, maxRatio float64) row {
		return row{label: "`" + workload + "` CPU", workload: workload, figure: cpuMs, unit: "ms", maxRatio: maxRatio}
	}
	against := func(workload, base string, maxRatio float64) row {
		r := cpu(workload, maxRatio)
		r.label, r.against = r.label+", against `"+base+"`", base
		return r
	}
	return []row{
		cpu("small", 2),
		cpu("agent", 7),
		cpu("agent10", 14),
		against("agent10", "agent", 11),
		cpu("longstream", 8),
		cpu("paced", 1.3),
		{label: "`paced`, delay of a delta", workload: "paced", figure: delayMs, unit: "ms"},
		{label: "`hold`, memory for each stream", workload: "hold", figure: streamKiB, unit: "KiB", maxRatio: 1.4},
		{label: "`agent10` peak memory", workload: "agent10", figure: peakMiB, unit: "MiB", maxValue: 60},
		{label: "Idle memory", workload: "idle", figure: idleMiB, unit: "MiB", maxValue: 20},
		{label: "Idle CPU", workload: "idle", figure: idlePercent, unit: "%", maxValue: 0.1},
		{label: "Idle upstream calls", workload: "idle", figure: idleCalls},
		{label: "Start to first reply", workload: "start", figure: startMs, unit: "ms", maxRatio: 3},
		cpu("agentcall", 0),
		cpu("longcall", 0),
		{label: "`longcall`, events that carry the arguments", workload: "longcall", figure: fragments},
		cpu("trae-base", 0),
		against("trae", "trae-base", 2),
		cpu("doubao-base", 0),
		against("doubao", "doubao-base", 2),
		cpu("chain", 0),
		{
			label:    fmt.Sprintf("`chain`, memory growth over %.1f MiB of turns", float64(chainTurns*chainTurnBytes)/(1<<20)),
			workload: "chain", figure: growthMiB, unit: "MiB",
		},
	}
}

func (r row) target() string {
	switch {
	case r.maxRatio > 0:
		return fmt.Sprintf("%g×", r.maxRatio)
	case r.maxValue > 0:
		return fmt.Sprintf("%g %s", r.maxValue, r.unit)
	}
	return ""
}

// missedBy takes a ratio of 0 where there is none.
func (r row) missedBy(value, ratio float64) bool {
	return r.maxRatio > 0 && ratio > r.maxRatio || r.maxValue > 0 && value > r.maxValue
}
