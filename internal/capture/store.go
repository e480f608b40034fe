package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/textfile"
	"github.com/xadapter/x-adapter/providers"
)

const (
	keepFor = 24 * time.Hour
	// The oldest files make room beyond either of these.
	maxTotalBytes = 256 << 20
	maxFiles      = 1000

	idPrefix   = "xa_"
	fileSuffix = ".json"
)

// Dir returns the directory of the captures.
func Dir(dataDir string) string { return filepath.Join(dataDir, "captures") }

// Store is the directory of the captures. It has a file for each exchange, whose
// modification time is the exchange's end. It leaves other files alone.
type Store struct{ Dir string }

// prepare fails unless files can be made.
func (s Store) prepare() error {
	err := os.MkdirAll(s.Dir, 0o700)
	if err == nil {
		err = os.Chmod(s.Dir, 0o700)
	}
	if err == nil {
		err = unix.Access(s.Dir, unix.W_OK)
	}
	return s.unusable(err)
}

func (s Store) unusable(err error) error {
	if err == nil {
		return nil
	}
	return &providers.Error{
		Code: "capture_dir_unusable", Message: fmt.Sprintf("cannot use %s (%v)", s.Dir, err),
		Hint: "check that it is a directory of yours, and that the disk has room", Err: err,
	}
}

func (s Store) path(id string) string { return filepath.Join(s.Dir, id+fileSuffix) }

func (s Store) save(e *Exchange, ended time.Time) error {
	if err := privatefile.Write(s.path(e.ID), jsonx.Indent(e)); err != nil {
		return err
	}
	return os.Chtimes(s.path(e.ID), ended, ended)
}

// files lists the captures, and what a crash left of one that was being written, newest first.
func (s Store) files() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, s.unusable(err)
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		name := strings.TrimPrefix(entry.Name(), ".")
		if !strings.HasPrefix(name, idPrefix) || !strings.Contains(name, fileSuffix) || !entry.Type().IsRegular() {
			continue
		}
		if info, err := entry.Info(); err == nil { // or it has just been deleted
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files, nil
}

func (s Store) remove(file fs.FileInfo) error {
	if err := os.Remove(filepath.Join(s.Dir, file.Name())); !errors.Is(err, fs.ErrNotExist) {
		return s.unusable(err)
	}
	return nil
}

// Prune deletes the captures that have expired or are beyond the limits, and returns how many files are left.
func (s Store) Prune() (left int, err error) {
	files, err := s.files()
	var total int64
	for i, file := range files {
		total += file.Size()
		expired := time.Since(file.ModTime()).Abs() >= keepFor // a clock that was set back must not keep it
		if !expired && total <= maxTotalBytes && i < maxFiles {
			left++
		} else if failure := s.remove(file); failure != nil {
			left++
			err = failure
		}
	}
	return left, err
}

// Clear deletes every capture, and returns how many there were.
func (s Store) Clear() (deleted int, err error) {
	files, err := s.files()
	for _, file := range files {
		if failure := s.remove(file); failure != nil {
			err = failure
		} else {
			deleted++
		}
	}
	return deleted, err
}

// IDs lists the exchanges, the one that ended last first.
func (s Store) IDs() ([]string, error) {
	files, err := s.files()
	var ids []string
	for _, file := range files {
		if id, whole := strings.CutSuffix(file.Name(), fileSuffix); whole && strings.HasPrefix(id, idPrefix) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Find returns the ID that name stands for: "last", an ID, or the start of one, with or without its prefix.
func (s Store) Find(name string) (id string, err error) {
	ids, err := s.IDs()
	if err != nil {
		return "", err
	}
	const start = "run: x-adapter capture --for 10m, then send the request again"
	if len(ids) == 0 {
		return "", &providers.Error{Code: "capture_not_found", Message: "no request has been captured in the last day", Hint: start}
	}
	wanted := strings.ToLower(strings.TrimSpace(name))
	if wanted == "last" {
		return ids[0], nil
	}
	wanted = idPrefix + strings.TrimPrefix(wanted, idPrefix)
	ids = slices.DeleteFunc(ids, func(id string) bool { return wanted == idPrefix || !strings.HasPrefix(id, wanted) })
	switch len(ids) {
	case 0:
		return "", &providers.Error{
			Code: "capture_not_found", Message: fmt.Sprintf("no captured request has the ID %q", name),
			Hint: "x-adapter inspect lists those that there are; for a new one, " + start,
		}
	case 1:
		return ids[0], nil
	default:
		return "", &providers.Error{Code: "capture_not_found", Message: fmt.Sprintf("%d captured requests have an ID that starts with %q", len(ids), name), Hint: "give more of the ID"}
	}
}

// Read returns the exchange with an ID from IDs or Find.
func (s Store) Read(id string) (*Exchange, error) {
	unreadable := func(cause error, hint string) error {
		return &providers.Error{Code: "capture_not_readable", Message: fmt.Sprintf("cannot read %s: %v", s.path(id), cause), Hint: hint}
	}
	const again = "capture the request again"
	data, err := textfile.Read(s.path(id))
	if err != nil {
		return nil, unreadable(err, again)
	}
	var e Exchange
	err = jsonx.Unmarshal(data, &e)
	switch {
	case e.Version > formatVersion:
		return nil, unreadable(fmt.Errorf("its format is %d, and this version reads %d", e.Version, formatVersion), "run: x-adapter update")
	case err != nil:
		return nil, unreadable(jsonx.Explain(err), again)
	case e.Version != formatVersion:
		return nil, unreadable(errors.New("it is not a capture"), again)
	}
	return &e, nil
}
