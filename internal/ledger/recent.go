package ledger

import (
	"context"
	"time"
)

// recentMaxAge is how long it can take for another gateway's requests to show.
const recentMaxAge = time.Minute

type cachedReport struct {
	report   *Report
	made     time.Time
	since    time.Time
	requests int
}

// Recent reports on today and the days before it. The result is shared, and is
// reused until a request ends. A problem is a note in it.
func (l *Ledger) Recent(ctx context.Context, days int) *Report {
	if l == nil {
		return &Report{}
	}
	now := time.Now()
	since := time.Date(now.Year(), now.Month(), now.Day()-days+1, 0, 0, 0, 0, time.Local)

	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	requests := l.requests
	pending := append([]total(nil), l.pending.list...)
	l.mu.Unlock()
	if last := l.recent; last.since.Equal(since) && last.requests == requests && now.Sub(last.made) < recentMaxAge {
		return last.report
	}

	query := Query{DataDir: l.dataDir, LogBase: l.logFile.Base(), Since: since, Now: now}
	report, err := query.run(ctx, pending)
	if err != nil {
		report = &Report{}
		report.note("The log cannot be read: %v.", err)
		return report
	}
	if problem := l.Problem(); problem != "" {
		report.Notes = append(report.Notes, problem)
	}
	l.recent = cachedReport{report: report, made: now, since: since, requests: requests}
	return report
}
