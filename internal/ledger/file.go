package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/textfile"
)

const (
	fileVersion = 1
	// damagedSuffix names the copy of the last file that had to be repaired.
	damagedSuffix = ".damaged"
)

func filePath(dataDir string) string { return filepath.Join(dataDir, "state", "usage.jsonl") }

// header is the file's first line. Each other line is an entry, so that damage costs only the lines that it hits.
type header struct {
	Version int `json:"version"`
	// Entries is how many were written with the header. Totals that are appended later come on top.
	Entries int `json:"entries"`
	// Begins is how far back the record reaches.
	Begins   time.Time `json:"begins,omitzero"`
	Repaired time.Time `json:"repaired,omitzero"`
	// Gap is the last time that log lines were lost which may not have been counted.
	Gap time.Time `json:"gap,omitzero"`
}

// entry has one of its fields. Totals of the same day and model add up.
type entry struct {
	Total *total        `json:"total,omitzero"`
	Mark  *logfile.Mark `json:"counted,omitzero"`
}

// book is the file's content.
type book struct {
	header
	totals totals
	// marks say how much of each log file the totals hold.
	marks []logfile.Mark

	// damaged is set if a part of the file could not be used. original is then the file as it was.
	damaged  bool
	original []byte
	// changed says that writing the book would change the file.
	changed bool
}

// load fails only for a file that must be left as it is. A missing one gives an empty book.
func load(path string) (*book, error) {
	data, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &book{}, nil
	} else if err != nil {
		return nil, err
	}
	b := &book{}
	first, _, _ := bytes.Cut(data, []byte("\n"))
	var format struct {
		Version int `json:"version"`
	}
	if jsonx.Unmarshal(first, &format) == nil && format.Version > fileVersion {
		return nil, fmt.Errorf("%s has format %d, of a newer x-adapter", path, format.Version)
	}
	if jsonx.Unmarshal(first, &b.header) == nil && b.Version == fileVersion {
		data = data[len(first):]
	} else {
		b.header = header{}
		b.damaged = true
	}
	b.readEntries(data)
	if b.damaged {
		b.Repaired = time.Now()
		b.changed = true
		b.original, _ = os.ReadFile(path) // only for the user to look at
	}
	return b, nil
}

func (b *book) readEntries(data []byte) {
	entries := 0
	for line := range bytes.Lines(data) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var e entry
		err := jsonx.Unmarshal(line, &e)
		switch {
		case err == nil && e.Total != nil && e.Total.valid():
			b.totals.add(*e.Total)
		case err == nil && e.Mark != nil && e.Mark.Offset > 0:
			b.marks = append(b.marks, *e.Mark)
		case entries >= b.Entries && !bytes.HasSuffix(line, []byte("\n")):
			continue // a gateway is appending it just now
		default:
			b.damaged = true
		}
		entries++
	}
	b.changed = entries > b.Entries
	if entries < b.Entries {
		b.damaged = true
	}
	if b.damaged {
		b.marks = nil // the log is read again, for what the lost totals held
	}
}

// write replaces the file. The totals and the marks change together, so a crash counts nothing twice.
func (b *book) write(path string) error {
	if b.damaged {
		if err := privatefile.Write(path+damagedSuffix, b.original); err != nil {
			return err
		}
	}
	b.Version = fileVersion
	b.Entries = len(b.totals.list) + len(b.marks)
	data := appendLine(nil, b.header)
	data = appendTotals(data, b.totals.list)
	for _, mark := range b.marks {
		data = appendLine(data, entry{Mark: &mark})
	}
	return privatefile.Write(path, data)
}

func appendTotals(data []byte, list []total) []byte {
	for _, t := range list {
		data = appendLine(data, entry{Total: &t})
	}
	return data
}

func appendLine(data []byte, value any) []byte {
	data = append(data, jsonx.Marshal(value)...)
	return append(data, '\n')
}

// appendToFile adds totals without reading or rewriting the others. If it cannot, it leaves the file as it was.
func appendToFile(path string, list []total) (done bool) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return false
	}
	ours := fmt.Sprintf(`{"version":%d,`, fileVersion)
	if !hasAt(file, 0, ours) || !hasAt(file, size-1, "\n") {
		return false
	}
	if _, err := file.Write(appendTotals(nil, list)); err != nil {
		_ = file.Truncate(size) // otherwise the next load reports the half line
		return false
	}
	return true
}

func hasAt(file *os.File, offset int64, text string) bool {
	found := make([]byte, len(text))
	_, err := file.ReadAt(found, offset)
	return err == nil && string(found) == text
}
