// Package logfile is the JSONL log: one file a day, split when full and pruned
// when old, with the names and fields of the Node tool's log.
package logfile

import (
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
)

const pruneEvery = time.Minute

// Writer appends lines to the current file, unbuffered. A line that cannot be
// written is lost, and the next one tries again: a full disk must not stop the serving.
type Writer struct {
	// OnError is called with the first failure after a success.
	OnError func(error)
	// OnLost is called for each line that could not be written.
	OnLost func()
	// OnLostRequest is called as well, if that line was a request's.
	OnLostRequest func(Request)
	// BeforePrune is called before old files are deleted, which it can refuse. It may be slow,
	// so both then happen on another goroutine.
	BeforePrune func() (prune bool)

	// These are apart from mu, which a stalled disk can hold for a long time.
	wanted  atomic.Pointer[config.Log]
	problem atomic.Pointer[string]

	mu       sync.Mutex
	settings config.Log
	file     *os.File
	opened   fs.FileInfo
	day      string
	size     int
	pruned   time.Time
	// pruning is set while BeforePrune runs.
	pruning bool
}

// NewHandler returns a handler that writes the log's lines to w.
func NewHandler(w io.Writer) slog.Handler {
	return slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
		if len(groups) > 0 {
			return attr
		}
		switch attr.Key {
		case slog.TimeKey:
			return slog.String("ts", attr.Value.Time().UTC().Format("2006-01-02T15:04:05.000Z"))
		case slog.LevelKey:
			return slog.String("level", strings.ToLower(attr.Value.String()))
		case slog.MessageKey:
			attr.Key = "message"
		}
		return attr
	}})
}

// Configure says where the next lines go.
func (w *Writer) Configure(settings config.Log) { w.wanted.Store(&settings) }

// Base returns the base name of the files to which the next lines go.
func (w *Writer) Base() string { return w.wanted.Load().File }

// Problem says why the last line could not be written, or is empty if it was.
func (w *Writer) Problem() string {
	if problem := w.problem.Load(); problem != nil {
		return *problem
	}
	return ""
}

// Write takes one whole line.
func (w *Writer) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if wanted := w.wanted.Load(); wanted != nil && *wanted != w.settings {
		w.settings = *wanted
		w.pruned = time.Time{}
		w.closeFile()
	}
	err := w.append(line, time.Now())
	if err == nil {
		w.problem.Store(nil)
		return len(line), nil
	}
	w.closeFile()
	earlier := w.problem.Swap(new(err.Error()))
	if earlier == nil && w.OnError != nil {
		w.OnError(err)
	}
	if w.OnLost != nil {
		w.OnLost()
	}
	if r, ok := parseLine(line); ok && r.isRequestLine() && w.OnLostRequest != nil {
		w.OnLostRequest(r)
	}
	return len(line), nil
}

func (w *Writer) append(line []byte, now time.Time) error {
	if now.Sub(w.pruned) >= pruneEvery {
		w.pruned = now
		defer w.prune(now)
	}
	if day := now.UTC().Format(time.DateOnly); !w.untouched() || day != w.day || w.overflows(w.size, len(line)) {
		w.closeFile()
		if err := w.open(day, len(line)); err != nil {
			return err
		}
	}
	n, err := w.file.Write(line)
	if err != nil && n > 0 {
		_ = w.file.Truncate(int64(w.size)) // half a line would spoil the next one too
	}
	w.size += n
	return err
}

// untouched reports whether the open file is as this Writer left it. Lines written
// to one that the user has deleted would be lost.
func (w *Writer) untouched() bool {
	if w.file == nil {
		return false
	}
	info, err := os.Stat(w.file.Name())
	return err == nil && os.SameFile(info, w.opened) && int(info.Size()) == w.size
}

func (w *Writer) overflows(size, more int) bool {
	return w.settings.MaxFileBytes > 0 && size > 0 && size+more > w.settings.MaxFileBytes
}

// open continues the day's last file if the line fits, or starts the next.
func (w *Writer) open(day string, lineBytes int) (err error) {
	if err := os.MkdirAll(filepath.Dir(w.settings.File), 0o700); err != nil {
		return err
	}
	current := File{Day: day}
	for _, file := range w.files() {
		if file.Day == day {
			current = file
		}
	}
	if w.overflows(current.Size, lineBytes) {
		current = File{Day: day, part: current.part + 1}
	}
	stem, extension := split(w.settings.File)
	current.Path = stem + "-" + day + extension
	if current.part > 0 {
		current.Path = fmt.Sprintf("%s-%s.%d%s", stem, day, current.part, extension)
	}
	if w.file, err = os.OpenFile(current.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if w.opened, err = w.file.Stat(); err != nil {
		return err
	}
	w.day, w.size = day, int(w.opened.Size())
	return w.endTornLine()
}

// endTornLine keeps the half line that a crash left from spoiling the next one.
func (w *Writer) endTornLine() error {
	if w.size == 0 {
		return nil
	}
	var last [1]byte
	if _, err := w.file.ReadAt(last[:], int64(w.size)-1); err != nil || last[0] == '\n' {
		return err
	}
	n, err := w.file.WriteString("\n")
	w.size += n
	return err
}

// prune deletes the files that are too old or too many.
func (w *Writer) prune(now time.Time) {
	expired := w.expired(now)
	if len(expired) == 0 || w.pruning {
		return
	}
	if w.BeforePrune == nil {
		remove(expired)
		return
	}
	w.pruning = true
	go func() {
		if w.BeforePrune() {
			remove(expired)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.pruning = false
	}()
}

func remove(files []File) {
	for _, file := range files {
		_ = os.Remove(file.Path) // the next prune tries again
	}
}

// expired returns the oldest files, but never the open one. If none is open, it spares the newest.
func (w *Writer) expired(now time.Time) (expired []File) {
	files := w.files()
	total := 0
	for _, file := range files {
		total += file.Size
	}
	firstKept := now.UTC().AddDate(0, 0, -w.settings.RetentionDays).Format(time.DateOnly)
	for i, file := range files {
		tooOld := w.settings.RetentionDays > 0 && file.Day < firstKept
		tooMuch := w.settings.MaxTotalBytes > 0 && total > w.settings.MaxTotalBytes
		spared := i == len(files)-1
		if w.file != nil {
			spared = file.Path == w.file.Name()
		}
		if spared || !tooOld && !tooMuch {
			continue
		}
		expired = append(expired, file)
		total -= file.Size
	}
	return expired
}

func (w *Writer) files() []File {
	files, _ := list(w.settings.File) // an error shows when a file is opened
	return files
}

func (w *Writer) closeFile() {
	if w.file != nil {
		_ = w.file.Close() // every line has been written
		w.file = nil
	}
}

// Close closes the current file.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeFile()
}
