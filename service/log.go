package service

import (
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/ledger"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/service/internal/journald"
	"github.com/xadapter/x-adapter/service/internal/logqueue"
)

// filePatience is how long a request waits for its line to reach the log file.
const filePatience = 100 * time.Millisecond

// openLog sends each line to the JSONL file, and to the journal or stderr. Each has its own
// queue, so that one that stalls holds up neither the requests nor the other.
func (p *process) openLog(cfg *config.Config) {
	signal.Ignore(syscall.SIGPIPE) // otherwise the gateway would die when the reader of stderr exits
	consoleQueue := logqueue.New(0, func() { p.metrics.LogLineDropped(metrics.ConsoleFailed) })
	p.logFile.OnLost = func() { p.metrics.LogLineDropped(metrics.FileFailed) }
	totals := ledger.New(cfg.DataDir, &p.logFile)
	fileQueue := logqueue.New(filePatience, func() {
		p.logFile.OnLost()
		totals.NoteGap()
	})
	p.metrics.Ledger = totals
	p.release = append(p.release, func() {
		totals.Close() // first, since it may log; a line that is still queued is counted at the next save
		if flushed := fileQueue.Close(); flushed {
			p.logFile.Close()
		}
		consoleQueue.Close()
	})

	console := p.consoleHandler(cfg, consoleQueue)
	p.logFile.OnError = func(err error) { slog.New(console).Error("cannot write the log file", "error", err.Error()) }
	p.logFile.Configure(cfg.Log)
	p.log = slog.New(slog.NewMultiHandler(console, logfile.NewHandler(fileQueue.Writer(&p.logFile))))
	totals.SetLog(p.log)
}

func (p *process) consoleHandler(cfg *config.Config, queue *logqueue.Queue) slog.Handler {
	if underSystemd, _ := journal.StderrIsJournalStream(); underSystemd { // an error means no
		return journald.NewHandler(func(message string, priority journal.Priority, fields map[string]string) error {
			queue.Add(func() {
				if err := journal.Send(message, priority, fields); err != nil {
					p.metrics.LogLineDropped(metrics.ConsoleFailed)
				}
			})
			return nil
		})
	}
	level := slog.LevelInfo
	if stderrIs(cfg.StderrLog()) || stderrIs(filepath.Join(cfg.LogDir(), "launchd.err.log")) {
		level = slog.LevelError // nothing rotates these files
	}
	return slog.NewTextHandler(queue.Writer(os.Stderr), &slog.HandlerOptions{Level: level})
}

func stderrIs(path string) bool {
	stderr, err := os.Stderr.Stat()
	if err != nil {
		return false
	}
	file, err := os.Stat(path)
	return err == nil && os.SameFile(stderr, file)
}
