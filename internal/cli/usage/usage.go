// Package usage adds up the log's requests by day and model.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/logfile"
)

// Counts sums up some requests.
type Counts struct {
	Requests int `json:"requests"`
	Errors   int `json:"errors"`
	// InputTokens includes CachedTokens.
	InputTokens  int `json:"inputTokens"`
	CachedTokens int `json:"cachedTokens"`
	OutputTokens int `json:"outputTokens"`
	// Estimated is how many of the requests had their tokens estimated.
	Estimated int `json:"estimated"`
}

func (c *Counts) add(g logfile.Request) {
	c.Requests++
	c.InputTokens += g.InputTokens
	c.CachedTokens += g.CachedTokens
	c.OutputTokens += g.OutputTokens
	if g.Failed() {
		c.Errors++
	}
	if g.Estimated {
		c.Estimated++
	}
}

// Row is one model on one day.
type Row struct {
	Day string `json:"day"`
	// Model is empty for requests that failed before one was found.
	Model  string `json:"model"`
	Counts `json:",embed"`
}

// Report is the usage of a period.
type Report struct {
	// Since is where the counts start: the time asked for, or the start of the log if that is later.
	Since time.Time `json:"since,omitzero"`
	Rows  []Row     `json:"rows"`
	Total Counts    `json:"total"`
	// Notes say where the counts are incomplete or estimated.
	Notes []string `json:"notes"`
}

// Read counts the requests since a time, or all if that is zero, by the days of a time zone.
func Read(ctx context.Context, log config.Log, since time.Time, zone *time.Location) (*Report, error) {
	type key struct{ day, model string }
	report := &Report{}
	rowOf := map[key]int{}
	begins, err := logfile.Requests(ctx, log.File, since, func(g logfile.Request) {
		k := key{g.Time.In(zone).Format(time.DateOnly), g.Model}
		if _, seen := rowOf[k]; !seen {
			rowOf[k] = len(report.Rows)
			report.Rows = append(report.Rows, Row{Day: k.day, Model: k.model})
		}
		report.Rows[rowOf[k]].add(g)
		report.Total.add(g)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(report.Rows, func(a, b Row) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Model, b.Model)) })

	report.Since = since
	if begins.After(since) {
		report.Since = begins
		if !since.IsZero() {
			report.note("The log reaches back only to %s; log.retention_days and log.max_total_bytes say how much is kept.",
				begins.In(zone).Format("2006-01-02 15:04"))
		}
	}
	if !log.Requests {
		report.note("log.requests is off, so only requests that fail are logged and counted.")
	}
	if total := report.Total; total.Estimated > 0 {
		report.note("The tokens of %d of %d requests are estimates, since the upstream gave no count.", total.Estimated, total.Requests)
	}
	return report, nil
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
