package service

import (
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/service/internal/journald"
)

// openLog sends each line to the JSONL file, and to the journal or stderr.
func (p *process) openLog(cfg *config.Config) {
	signal.Ignore(syscall.SIGPIPE) // otherwise the gateway would die when the reader of stderr exits
	console := consoleHandler(cfg)
	p.logFile.OnError = func(err error) { slog.New(console).Error("cannot write the log file", "error", err.Error()) }
	p.logFile.Configure(cfg.Log)
	p.release = append(p.release, p.logFile.Close)
	p.log = slog.New(slog.NewMultiHandler(console, logfile.NewHandler(&p.logFile)))
}

func consoleHandler(cfg *config.Config) slog.Handler {
	if underSystemd, _ := journal.StderrIsJournalStream(); underSystemd { // an error means no
		return journald.NewHandler(journal.Send)
	}
	level := slog.LevelInfo
	if stderrIs(cfg.StderrLog()) || stderrIs(filepath.Join(cfg.LogDir(), "launchd.err.log")) {
		level = slog.LevelError // nothing rotates these files
	}
	return slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})
}

func stderrIs(path string) bool {
	stderr, err := os.Stderr.Stat()
	if err != nil {
		return false
	}
	file, err := os.Stat(path)
	return err == nil && os.SameFile(stderr, file)
}
