package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const missMark = " **MISS**"

// report is the run in Markdown: the costs, the outcomes under stress, and the failed checks.
func (s *run) report() string {
	load, _ := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(load), " ")
	return fmt.Sprintf("\nMedians of %d runs of %v. %s, %d cores of %s, load %s at the end.\n",
		s.runs, s.duration, runtime.Version(), runtime.NumCPU(), processorName(), lastMinute) +
		s.costs() + s.outcomes() + s.failures()
}

func processorName() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return runtime.GOARCH
}

// columns lists the gateways, each in every protocol that has a result.
func (s *run) columns() (all []cell) {
	for _, who := range []subject{gateway, peer} {
		for _, p := range protocols() {
			if slices.ContainsFunc(workloads(), func(w workload) bool { return s.results[cell{w.name, who, p.name}] != nil }) {
				all = append(all, cell{who: who, protocol: p.name})
			}
		}
	}
	return all
}

func (s *run) heading(c cell) string {
	if c.who == gateway {
		return c.protocol
	}
	return s.nameOf(c.who) + " " + c.protocol
}

func (s *run) costs() string {
	columns, lines := s.columns(), [][]string{{"Measure", "Target", "Floor"}}
	for _, c := range columns {
		lines[0] = append(lines[0], s.heading(c))
	}
	for _, r := range rows() {
		line := []string{r.label, r.target(), ""}
		if r.against == "" {
			line[2] = s.cost(r, cell{r.workload, floor, "chat"})
		}
		for _, c := range columns {
			line = append(line, s.cost(r, cell{r.workload, c.who, c.protocol}))
		}
		if strings.Join(line[3:], "") != "" {
			lines = append(lines, line)
		}
	}
	return markdown(lines)
}

func (s *run) cost(r row, c cell) string {
	if firstError(s.results[c]) != nil {
		return "**FAILED**"
	}
	baseCell := cell{r.workload, floor, "chat"}
	if r.against != "" {
		baseCell = cell{r.against, c.who, c.protocol}
	}
	value, measured := s.median(c, r.figure)
	base, compared := s.median(baseCell, r.figure)
	if !measured || r.against != "" && s.results[baseCell] == nil {
		return ""
	}
	text, ratio := strings.TrimSpace(short(value)+" "+r.unit), 0.0
	if compared && base > 0 && c.who != floor && !r.noRatio && r.unit != "" && r.unit != "%" {
		ratio = value / base
		text += " (" + short(ratio) + "×)"
	}
	if c.who == gateway && r.missedBy(value, ratio) {
		text += missMark
	}
	return text
}

// median is of the runs of a cell, unless one of them failed.
func (s *run) median(c cell, f figure) (float64, bool) {
	var values []float64
	for _, r := range s.results[c] {
		if value, measured := r.figures[f]; measured {
			values = append(values, value)
		}
	}
	if len(values) == 0 || firstError(s.results[c]) != nil {
		return 0, false
	}
	return median(values), true
}

func (s *run) outcomes() string {
	lines := [][]string{{"Stress", "Through", "Outcome"}}
	for _, w := range workloads() {
		for _, c := range s.columns() {
			for _, r := range s.results[cell{w.name, c.who, c.protocol}] {
				if r.err != nil {
					r.outcome = "**FAILED**"
				} else if r.missed && c.who == gateway {
					r.outcome += missMark
				}
				if w.stress {
					lines = append(lines, []string{"`" + w.name + "`", s.heading(c), r.outcome})
				}
			}
		}
	}
	return markdown(lines)
}

func (s *run) failures() string {
	var lines []string
	for c, results := range s.results {
		if err := firstError(results); err != nil {
			lines = append(lines, fmt.Sprintf("- FAILED `%s`, %s, %s: %v\n", c.workload, s.nameOf(c.who), c.protocol, err))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	slices.Sort(lines)
	return "\n" + strings.Join(lines, "")
}

// short keeps three digits of a figure, and all of a large one.
func short(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// markdown makes a table whose heading is the first line, if there is a second.
func markdown(lines [][]string) string {
	if len(lines) < 2 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n")
	escape := strings.NewReplacer("|", `\|`, "\n", " ")
	for i, line := range lines {
		for _, text := range line {
			b.WriteString("| " + escape.Replace(text) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(line)) + "|\n")
		}
	}
	return b.String()
}
