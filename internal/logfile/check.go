package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// CheckWritable says why this user could not add a line to the log now. It changes nothing.
func CheckWritable(base string) error {
	files, err := list(base)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		last := files[len(files)-1]
		if last.Day == time.Now().UTC().Format(time.DateOnly) {
			return access(last.Path, unix.R_OK|unix.W_OK)
		}
	}
	for dir := filepath.Dir(base); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return access(dir, unix.W_OK|unix.X_OK)
		}
	}
}

func access(path string, mode uint32) error {
	if err := unix.Access(path, mode); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
