// Package statefile keeps what the gateway must remember across a restart, as
// versioned JSON files under <data>/state. Losing one must never stop the gateway.
package statefile

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/textfile"
)

// File holds one T, beside the number of its format.
type File[T any] struct {
	Path    string
	Version int
	Log     *slog.Logger
	// ReadOnly is for a command that runs beside the gateway, whose file it is.
	ReadOnly bool
}

type envelope[T any] struct {
	Version int `json:"version"`
	State   T   `json:"state"`
}

// Load returns the zero value for a file that is missing or unusable. An unusable one
// is set aside, so that the next Save does not destroy it.
func (f File[T]) Load() (state T) {
	data, err := textfile.Read(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return state
	}
	var stored envelope[T]
	if err == nil {
		if err = jsonx.Unmarshal(data, &stored); err != nil {
			err = jsonx.Explain(err)
		} else if stored.Version != f.Version {
			err = fmt.Errorf("its format is %d, not %d", stored.Version, f.Version)
		}
	}
	if err == nil {
		return stored.State
	}
	if !f.ReadOnly {
		aside := f.Path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000")
		renameErr := os.Rename(f.Path, aside)
		f.Log.Warn("a state file is unusable, and has been set aside", "file", aside, "error", errors.Join(err, renameErr).Error())
	}
	return state
}

// Save replaces the file whole. A failure is logged as well as returned.
func (f File[T]) Save(state T) error {
	if f.ReadOnly {
		return nil
	}
	err := privatefile.Write(f.Path, jsonx.Indent(envelope[T]{f.Version, state}))
	if err != nil {
		f.Log.Warn("cannot write a state file", "file", f.Path, "error", err.Error())
	}
	return err
}
