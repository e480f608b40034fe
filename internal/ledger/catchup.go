package ledger

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/logfile"
)

const (
	keptDays = 366
	// maxSpareMarks is how many deleted log files are still recognized if they come back, as from a backup.
	maxSpareMarks = 400
)

// catchUp adds the requests of a log that the book does not hold yet. After an error
// the book is still consistent, and the next call goes on from there.
func (b *book) catchUp(ctx context.Context, logBase string, zone *time.Location) error {
	held := groupByModel(b.totals.list)
	marks, begins, err := logfile.NewRequests(ctx, logBase, b.marks, func(r logfile.Request, rewritten bool) {
		// Where a mark is lost or no longer fits, only the time tells whether a line has been counted.
		if (rewritten || r.Time.Before(b.Repaired)) && held.holder(r) != nil {
			return
		}
		b.totals.add(totalOf(r, zone))
	})
	if !slices.Equal(marks, b.marks) {
		b.marks = marks
		b.changed = true
	}
	b.reachBackTo(begins)
	for _, t := range b.totals.list {
		b.reachBackTo(t.First)
	}
	return err
}

func (b *book) reachBackTo(at time.Time) {
	if !at.IsZero() && (b.Begins.IsZero() || at.Before(b.Begins)) {
		b.Begins = at.UTC()
	}
}

// trim drops what is over a year old. The year ends with the last request, so that
// a clock that is far ahead at a start or a stop deletes nothing.
func (b *book) trim(now time.Time) {
	var end time.Time
	for _, t := range b.totals.list {
		if t.Last.After(end) {
			end = t.Last
		}
	}
	if now.Before(end) {
		end = now
	}
	start := end.AddDate(0, 0, -keptDays)
	var kept totals
	for _, t := range b.totals.list {
		if !t.Last.Before(start) {
			kept.add(t)
		}
	}
	if len(kept.list) < len(b.totals.list) {
		b.Begins = start.UTC()
	}
	b.totals = kept

	excess := len(b.marks) - maxSpareMarks
	b.marks = slices.DeleteFunc(b.marks, func(mark logfile.Mark) bool {
		if excess <= 0 {
			return false
		}
		if _, err := os.Stat(mark.Path); !errors.Is(err, fs.ErrNotExist) {
			return false
		}
		excess--
		return true
	})
}
