// Package ledger keeps a year of daily totals by model: requests, tokens and cost.
//
// The log is its journal. The file holds the totals, and a mark for each log file that says
// how much of it they include. A reader adds the lines after the marks, so the totals are
// complete whenever they were last saved. Only requests that leave no line are written at once.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/internal/logfile"
)

const (
	// saveAfter is the time from a request to the next save.
	saveAfter = 30 * time.Second
	// appendPause lets requests that come close together share one write.
	appendPause = 5 * time.Millisecond
	// lockPatience is how long a save waits for that of another gateway.
	lockPatience = 10 * time.Second
	// closePatience is how long Close reads the log. It then waits as long again for the write.
	closePatience = time.Second
)

// Ledger is the gateway's side, which alone writes the file. The methods of a nil Ledger do nothing.
type Ledger struct {
	dataDir string
	log     *slog.Logger
	logFile *logfile.Writer

	// open ends a while after Close is called. It interrupts a long read of the log.
	open   context.Context
	cancel context.CancelFunc

	// saving is held while the file is changed, or read together with pending. It guards recent.
	saving sync.Mutex
	recent cachedReport

	// mu is never held during I/O, since requests take it.
	mu sync.Mutex
	// pending are the unlogged requests that are not in the file yet.
	pending totals
	// saveError is nil unless the last save failed.
	saveError error
	// gap is the last time that requests may have been lost for good.
	gap time.Time
	// logs are the base names that log.file has had in this run.
	logs map[string]bool
	// requests counts all, so that a cached report can tell that it is outdated.
	requests  int
	appending bool
	// timer is nil unless a save is due.
	timer  *time.Timer
	closed bool
}

// New touches no file. Call it before the log's first line, and SetLog before the first request.
func New(dataDir string, logFile *logfile.Writer) *Ledger {
	l := &Ledger{dataDir: dataDir, logFile: logFile, log: slog.New(slog.DiscardHandler), logs: map[string]bool{}}
	l.open, l.cancel = context.WithCancel(context.Background())
	logFile.BeforePrune = l.saveBeforePrune
	logFile.OnLostRequest = l.AddUnlogged
	return l
}

// SetLog says where problems are logged.
func (l *Ledger) SetLog(log *slog.Logger) { l.log = log }

// NoteLogged is called after a request's line has gone to the log.
func (l *Ledger) NoteLogged() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteRequest()
}

// AddUnlogged counts a request that leaves no line in the log. It does not wait for the disk.
func (l *Ledger) AddUnlogged(r logfile.Request) {
	if l == nil {
		return
	}
	t := totalOf(r, time.Local)
	t.Unlogged = true
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending.add(t)
	l.noteRequest()
	if !l.appending && !l.closed {
		l.appending = true
		go l.appendPending()
	}
}

// NoteGap is called when log lines are lost that may not have been counted. Reports then say so.
func (l *Ledger) NoteGap() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gap = time.Now().UTC()
	l.scheduleSave()
}

// Problem is a note for a report that was made from the files. It is empty unless the totals cannot be saved.
func (l *Ledger) Problem() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.saveError == nil {
		return ""
	}
	return fmt.Sprintf("The gateway cannot save the daily totals: %v. Requests that are not in the log wait in its memory, "+
		"where `x-adapter usage` does not count them. Free some disk space or fix the file before you stop it, or they are lost.", l.saveError)
}

// noteRequest needs mu.
func (l *Ledger) noteRequest() {
	l.requests++
	l.logs[l.logFile.Base()] = true
	l.scheduleSave()
}

// scheduleSave needs mu.
func (l *Ledger) scheduleSave() {
	if l.timer == nil && !l.closed {
		l.timer = time.AfterFunc(saveAfter, l.saveWhenDue)
	}
}

// saveWhenDue comes again for as long as saves fail.
func (l *Ledger) saveWhenDue() {
	l.mu.Lock()
	l.timer = nil
	l.mu.Unlock()
	l.change(l.rewrite)

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.saveError != nil || len(l.pending.list) > 0 {
		l.scheduleSave()
	}
}

// saveBeforePrune reports false only if the shutdown cut it short. After any other
// failure the log is pruned all the same, since it must not fill the disk.
func (l *Ledger) saveBeforePrune() (prune bool) {
	if saved := l.change(l.rewrite); !saved {
		l.NoteGap()
	}
	return l.open.Err() == nil
}

// appendPending runs until nothing is pending. While the file cannot be written, it leaves the retries to the timer.
func (l *Ledger) appendPending() {
	for {
		l.mu.Lock()
		l.appending = len(l.pending.list) > 0 && l.saveError == nil && !l.closed
		more := l.appending
		l.mu.Unlock()
		if !more {
			return
		}
		l.change(func(path string, unlogged []total) error {
			if appendToFile(path, unlogged) {
				return nil
			}
			return l.rewrite(path, unlogged)
		})
		time.Sleep(appendPause)
	}
}

// change gives write the pending totals, under the lock that all gateways of the data
// directory share. If it fails, they stay pending.
func (l *Ledger) change(write func(path string, unlogged []total) error) (saved bool) {
	l.saving.Lock()
	defer l.saving.Unlock()
	path := filePath(l.dataDir)
	err := l.withFileLock(path, func() error {
		l.mu.Lock()
		unlogged := l.pending.list
		l.pending = totals{}
		l.mu.Unlock()

		err := write(path, unlogged)
		if err != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			for _, t := range unlogged {
				l.pending.add(t)
			}
		}
		return err
	})
	l.mu.Lock()
	wasFailing := l.saveError != nil
	l.saveError = err
	l.mu.Unlock()
	if err != nil || wasFailing {
		l.recent = cachedReport{} // its note is out of date
	}
	if err != nil && !wasFailing {
		l.log.Warn("cannot save the usage totals", "file", path, "error", err.Error())
	}
	return err == nil
}

func (l *Ledger) withFileLock(path string, do func() error) error {
	// Not MkdirAll: a data directory that the user has deleted stays deleted.
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	unlock, err := filelock.File(ctx, path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// rewrite brings the file up to date with the log, and merges what was appended to it.
func (l *Ledger) rewrite(path string, unlogged []total) error {
	b, err := load(path)
	if err != nil {
		return err
	}
	for _, t := range unlogged {
		b.totals.add(t)
		b.changed = true
	}
	l.mu.Lock()
	l.logs[l.logFile.Base()] = true
	logs := maps.Clone(l.logs)
	if l.gap.After(b.Gap) {
		b.Gap = l.gap
		b.changed = true
	}
	l.mu.Unlock()
	for base := range logs {
		_ = b.catchUp(l.open, base, time.Local) // the marks say how far it came, and a report shows the error
	}
	if !b.changed || len(b.totals.list) == 0 && !b.damaged && b.Gap.IsZero() {
		return nil
	}
	b.trim(time.Now())
	if err := b.write(path); err != nil {
		return err
	}
	if b.damaged {
		l.log.Warn("the usage totals were damaged, and have been repaired from the log", "file", path, "copy", path+damagedSuffix)
	}
	return nil
}

// Close saves the totals. What it has no time for stays in the log until the next save.
func (l *Ledger) Close() {
	l.mu.Lock()
	l.closed = true
	if l.timer != nil {
		l.timer.Stop()
	}
	l.mu.Unlock()

	defer l.cancel()
	stopReading := time.AfterFunc(closePatience, l.cancel)
	defer stopReading.Stop()
	saved := make(chan struct{})
	go func() {
		l.change(l.rewrite)
		l.logUnsaved()
		close(saved)
	}()
	select {
	case <-saved:
	case <-time.After(2 * closePatience):
	}
}

func (l *Ledger) logUnsaved() {
	lost := 0
	l.mu.Lock()
	for _, t := range l.pending.list {
		lost += t.Requests
	}
	l.mu.Unlock()
	if lost > 0 {
		l.log.Error("the usage totals could not be saved, so some requests will never be counted", "requests", lost)
	}
}
