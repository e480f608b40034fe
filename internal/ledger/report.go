package ledger

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/logfile"
)

// noticeDays is how long reports mention that the file was damaged, or has a gap.
const noticeDays = 31

// Sum is Counts as a report shows them.
type Sum struct {
	Counts `json:",embed"`
	// CachedShare is the part of the input that a cache served, from 0 to 1. It is nil without input.
	CachedShare *float64 `json:"cachedShare"`
}

func (s *Sum) add(c Counts) {
	s.Counts.add(c)
	if s.InputTokens > 0 {
		share := min(float64(s.CachedTokens)/float64(s.InputTokens), 1)
		s.CachedShare = new(math.Round(share*1e4) / 1e4)
	}
}

// Row is one model on one day.
type Row struct {
	Day string `json:"day"`
	// Model is empty for requests that failed before one was found.
	Model string `json:"model"`
	Sum   `json:",embed"`
}

// Report is the usage of a period.
type Report struct {
	// Since is where the counts start: the time asked for, or the start of the record if that is later.
	// It is earlier if a whole day had to be counted.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	Rows  []Row     `json:"rows"`
	Total Sum       `json:"total"`
	// ThisMonth is nil unless the period holds all of the month so far.
	ThisMonth *Sum `json:"thisMonth,omitzero"`
	// Notes say where the counts are incomplete or estimated.
	Notes []string `json:"notes"`
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Query asks for a report.
type Query struct {
	DataDir, LogBase string
	// Since is zero for all that is kept. Until is zero for no end, or else a midnight, which is not included.
	Since, Until time.Time
	// Now is in the zone by whose days the report counts.
	Now time.Time
}

// Run changes no file, and needs no gateway. It fails if the log cannot be read and there is nothing else to count.
func (q Query) Run(ctx context.Context) (*Report, error) { return q.run(ctx, nil) }

func (q Query) run(ctx context.Context, pending []total) (*Report, error) {
	report := &Report{Since: q.Since, Until: q.Until}
	path := filePath(q.DataDir)
	b, err := load(path)
	if err != nil {
		report.note("The daily totals cannot be read, so only the log is counted: %v.", err)
		b = &book{}
	}
	for _, t := range pending {
		b.totals.add(t)
	}
	if err := b.catchUp(ctx, q.LogBase, q.Now.Location()); err != nil {
		if len(b.totals.list) == 0 || ctx.Err() != nil {
			return nil, err
		}
		report.note("The log cannot be read in full, so requests may be missing: %v.", err)
	}
	q.fill(report, q.divide(ctx, b.totals.list))

	if b.Begins.After(q.Since) {
		if q.Until.IsZero() || b.Begins.Before(q.Until) {
			report.Since = b.Begins
		}
		if !q.Since.IsZero() {
			report.note("The record reaches back only to %s.", q.minute(b.Begins))
		}
	}
	switch {
	case b.damaged:
		report.note("%s is damaged. Its readable lines and the log are counted, so older requests may be missing. The gateway repairs it at its next save.", path)
	case q.mentions(b.Repaired):
		report.note("The daily totals were damaged, and were repaired from the log on %s, so older requests may be missing. The damaged file is %s.",
			q.day(b.Repaired), path+damagedSuffix)
	}
	if q.mentions(b.Gap) {
		report.note("On %s, log lines were lost while the disk could not be written, so requests until then may be missing.", q.day(b.Gap))
	}
	report.noteUncertainty()
	return report, nil
}

// mentions reports whether a loss at that time is recent, and can affect the period.
func (q Query) mentions(loss time.Time) bool {
	return q.Now.Before(loss.AddDate(0, 0, noticeDays)) && q.Since.Before(loss)
}

func (q Query) day(at time.Time) string { return at.In(q.Now.Location()).Format(time.DateOnly) }

func (q Query) minute(at time.Time) string { return at.In(q.Now.Location()).Format("2006-01-02 15:04") }

// crossesMidnight can be true only for a total that was counted in another zone.
func (q Query) crossesMidnight(t *total) bool { return q.day(t.First) != q.day(t.Last) }

// divide drops the totals before the period. One that holds the start of the period, or a
// midnight, is replaced by its lines if the log still has them.
func (q Query) divide(ctx context.Context, list []total) []total {
	var parts, crossing []total
	earliest := q.Now
	for _, t := range list {
		switch {
		case t.Last.Before(q.Since):
		case !t.Unlogged && (t.First.Before(q.Since) || q.crossesMidnight(&t)):
			crossing = append(crossing, t)
			if t.First.Before(earliest) {
				earliest = t.First
			}
		default:
			parts = append(parts, t)
		}
	}
	if len(crossing) == 0 {
		return parts
	}

	type lines struct {
		count    int
		inPeriod totals
	}
	groups := groupByModel(crossing)
	found := map[*total]lines{}
	logBegins, err := logfile.Requests(ctx, q.LogBase, earliest, func(r logfile.Request) {
		holder := groups.holder(r)
		if holder == nil {
			return
		}
		of := found[holder]
		of.count++
		if !r.Time.Before(q.Since) {
			of.inPeriod.add(totalOf(r, q.Now.Location()))
		}
		found[holder] = of
	})
	if err != nil {
		return append(parts, crossing...)
	}
	for _, group := range groups {
		for _, t := range group {
			of := found[t]
			onlyEarlierLinesPruned := of.count < t.Requests && t.First.Before(logBegins) && !logBegins.After(q.Since)
			if of.count == t.Requests || onlyEarlierLinesPruned {
				parts = append(parts, of.inPeriod.list...)
			} else {
				parts = append(parts, *t)
			}
		}
	}
	return parts
}

// fill adds up the rows. A part that could not be divided is counted whole, with a note.
func (q Query) fill(report *Report, parts []total) {
	type key struct{ day, model string }
	rowOf := map[key]int{}
	otherZone := false
	for _, t := range parts {
		k := key{q.day(t.First), t.Model}
		crosses := q.crossesMidnight(&t)
		if crosses {
			k.day = t.day()
		}
		// A month has whole days, so that no request is in two months.
		if !q.Until.IsZero() && (k.day < q.day(q.Since) || k.day >= q.day(q.Until)) {
			continue
		}
		otherZone = otherZone || crosses
		if t.First.Before(report.Since) {
			report.Since = t.First
		}
		if _, seen := rowOf[k]; !seen {
			rowOf[k] = len(report.Rows)
			report.Rows = append(report.Rows, Row{Day: k.day, Model: k.model})
		}
		report.Rows[rowOf[k]].add(t.Counts)
		report.Total.add(t.Counts)
	}
	slices.SortFunc(report.Rows, func(a, b Row) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Model, b.Model)) })

	if report.Since.Before(q.Since) {
		report.note("The log does not hold every request around the start of the period, so a whole day is counted there, from %s.", q.minute(report.Since))
	}
	if otherZone {
		report.note("Some days are those of the time zone in which the gateway counted them.")
	}
	month := Month(q.Now)
	if q.Until.IsZero() && !q.Since.After(month) {
		report.ThisMonth = &Sum{}
		for _, row := range report.Rows {
			if row.Day[:len("2006-01")] == month.Format("2006-01") {
				report.ThisMonth.add(row.Counts)
			}
		}
	}
}

// Month returns the start of the month that holds a time, in that time's zone.
func Month(at time.Time) time.Time {
	return time.Date(at.Year(), at.Month(), 1, 0, 0, 0, 0, at.Location())
}

func (r *Report) noteUncertainty() {
	total := r.Total
	if total.Estimated > 0 {
		r.note("The tokens of %d of %d requests are estimates, since the upstream gave no count.", total.Estimated, total.Requests)
	}
	if total.CostUnknown > 0 {
		r.note("The cost of %d of %d requests is unknown and is in no sum: the model had no price, or the reply was cut short. "+
			"To price later requests, set input_price and output_price under [providers.ID].", total.CostUnknown, total.Requests)
	}
	if total.CostEstimated > 0 {
		r.note("The cost of %d of %d requests is an estimate: the tokens were estimated, or input_price stood in for cache_read_price or cache_write_price.",
			total.CostEstimated, total.Requests)
	}
}
