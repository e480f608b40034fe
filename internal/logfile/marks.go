package logfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// digestBytes is a few lines, each with its time and most with a random ID.
const digestBytes = 1024

// Mark says how far one file has been read. It knows the file by its content, so it
// stays valid when the log is moved, copied or restored from a backup.
type Mark struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	// Head is a digest of the first line, and Tail of the bytes just before Offset.
	Head string `json:"head"`
	Tail string `json:"tail"`
}

// NewRequests calls emit with each request that the marks do not cover. A file that no longer
// fits its mark is read from the start, with rewritten set: its lines may have been read before.
//
// Even with an error, it returns marks that cover all that was emitted, and the earliest time that it saw.
func NewRequests(ctx context.Context, base string, marks []Mark, emit func(r Request, rewritten bool)) (moved []Mark, begins time.Time, err error) {
	reader := markedReader{marks: slices.Clone(marks), emit: emit}
	files, err := list(base)
	for _, file := range files {
		// One file that cannot be read does not keep the later ones from being counted.
		failure := reader.read(ctx, file.Path)
		if err == nil && !errors.Is(failure, fs.ErrNotExist) { // pruned since it was listed
			err = failure
		}
	}
	return reader.marks, reader.begins, err
}

type markedReader struct {
	marks  []Mark
	emit   func(r Request, rewritten bool)
	begins time.Time
}

func (m *markedReader) read(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	head := headDigest(f)
	start, known := m.find(f, path, head)
	rewritten := known && start == 0
	if rewritten {
		ctx = context.WithoutCancel(ctx) // after a mark halfway, the rest would pass for new
	}
	end, err := readLines(ctx, f, start, func(line []byte) {
		r, ok := parseLine(line)
		if ok && (m.begins.IsZero() || r.Time.Before(m.begins)) {
			m.begins = r.Time
		}
		if ok && r.isRequestLine() {
			m.emit(r, rewritten)
		}
	})
	if end > 0 {
		m.set(Mark{Path: path, Offset: end, Head: head, Tail: digestBefore(f, end)})
	}
	return err
}

// find returns the furthest offset of a mark that fits the file, and whether the file has been marked at all.
func (m *markedReader) find(f io.ReaderAt, path, head string) (offset int64, known bool) {
	for _, mark := range m.marks {
		if mark.Path != path && mark.Head != head {
			continue
		}
		known = true
		if mark.Tail != "" && mark.Tail == digestBefore(f, mark.Offset) {
			offset = max(offset, mark.Offset)
		}
	}
	return offset, known
}

func (m *markedReader) set(mark Mark) {
	if i := slices.IndexFunc(m.marks, func(old Mark) bool { return old.Path == mark.Path }); i >= 0 {
		m.marks[i] = mark
		return
	}
	m.marks = append(m.marks, mark)
}

func headDigest(f io.ReaderAt) string {
	start := make([]byte, digestBytes)
	n, _ := f.ReadAt(start, 0) // an error shows when the lines are read
	line, _, _ := bytes.Cut(bytes.TrimSpace(start[:n]), []byte("\n"))
	return digest(bytes.TrimSpace(line))
}

// digestBefore is empty if the file is shorter than offset.
func digestBefore(f io.ReaderAt, offset int64) string {
	tail := make([]byte, min(offset, digestBytes))
	if _, err := f.ReadAt(tail, offset-int64(len(tail))); err != nil {
		return ""
	}
	return digest(tail)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
