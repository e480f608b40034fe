// Package logfile is the JSONL log: one file a day, split when full and pruned
// when old, with the names and fields of the Node tool's log.
package logfile

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
)

const pruneEvery = time.Minute

// Writer appends lines to the current file, unbuffered. A line that cannot be
// written is lost, and the next one tries again: a full disk must not stop the serving.
type Writer struct {
	// Complain hears of the first failure after a success.
	Complain func(error)

	mu       sync.Mutex
	settings config.Log
	file     *os.File
	day      string
	size     int
	pruned   time.Time
	failing  bool
}

// NewHandler returns a handler that writes the log's lines to w.
func NewHandler(w io.Writer) slog.Handler {
	return slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
		switch {
		case len(groups) > 0:
		case attr.Key == slog.TimeKey:
			return slog.String("ts", attr.Value.Time().UTC().Format("2006-01-02T15:04:05.000Z"))
		case attr.Key == slog.LevelKey:
			return slog.String("level", strings.ToLower(attr.Value.String()))
		case attr.Key == slog.MessageKey:
			attr.Key = "message"
		}
		return attr
	}})
}

// Configure says where the next lines go.
func (w *Writer) Configure(settings config.Log) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if settings != w.settings {
		w.settings, w.pruned = settings, time.Time{}
		w.closeFile()
	}
}

// Write takes one whole line.
func (w *Writer) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.append(line, time.Now().UTC())
	if err != nil {
		if w.closeFile(); !w.failing && w.Complain != nil {
			w.Complain(err)
		}
	}
	w.failing = err != nil
	return len(line), nil
}

func (w *Writer) append(line []byte, now time.Time) error {
	if now.Sub(w.pruned) >= pruneEvery {
		w.pruned = now
		w.closeFile() // so that a file which the user deleted comes back
		defer w.prune(now)
	}
	if day := now.Format(time.DateOnly); w.file == nil || day != w.day || w.overflows(w.size, len(line)) {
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

func (w *Writer) overflows(size, more int) bool {
	return w.settings.MaxFileBytes > 0 && size > 0 && size+more > w.settings.MaxFileBytes
}

// open continues the day's last file if the line fits, or starts the next.
func (w *Writer) open(day string, lineBytes int) (err error) {
	if err := os.MkdirAll(filepath.Dir(w.settings.File), 0o700); err != nil {
		return err
	}
	current := File{Day: day}
	for _, file := range List(w.settings.File) {
		if file.Day == day {
			current = file
		}
	}
	if w.overflows(current.Size, lineBytes) {
		current = File{Day: day, part: current.part + 1}
	}
	stem, extension := split(w.settings.File)
	if current.Path = stem + "-" + day + extension; current.part > 0 {
		current.Path = fmt.Sprintf("%s-%s.%d%s", stem, day, current.part, extension)
	}
	w.file, err = os.OpenFile(current.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	w.day, w.size = day, current.Size
	return err
}

// prune deletes the oldest files, but never the newest.
func (w *Writer) prune(now time.Time) {
	files, total := List(w.settings.File), 0
	for _, file := range files {
		total += file.Size
	}
	firstKept := now.AddDate(0, 0, -w.settings.RetentionDays).Format(time.DateOnly)
	for _, file := range files[:max(len(files)-1, 0)] {
		tooOld := w.settings.RetentionDays > 0 && file.Day < firstKept
		tooMuch := w.settings.MaxTotalBytes > 0 && total > w.settings.MaxTotalBytes
		if (tooOld || tooMuch) && (w.file == nil || file.Path != w.file.Name()) && os.Remove(file.Path) == nil {
			total -= file.Size
		}
	}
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

// File is one file of the log.
type File struct {
	Path string
	// Day is the UTC date of its lines, as 2006-01-02.
	Day  string
	Size int
	part int
}

// List returns the files of the log with this base name, oldest first.
func List(base string) []File {
	stem, extension := split(filepath.Base(base))
	name := regexp.MustCompile(`^` + regexp.QuoteMeta(stem) + `-(\d{4}-\d\d-\d\d)(?:\.(\d+))?` + regexp.QuoteMeta(extension) + `$`)
	entries, _ := os.ReadDir(filepath.Dir(base)) // no directory, no files
	var files []File
	for _, entry := range entries {
		match := name.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		if info, err := entry.Info(); err == nil {
			part, _ := strconv.Atoi(match[2])
			files = append(files, File{filepath.Join(filepath.Dir(base), entry.Name()), match[1], int(info.Size()), part})
		}
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(cmp.Compare(a.Day, b.Day), a.part-b.part) })
	return files
}

func split(base string) (stem, extension string) {
	extension = filepath.Ext(base)
	return strings.ToValidUTF8(strings.TrimSuffix(base, extension), "_"), cmp.Or(extension, ".jsonl")
}
