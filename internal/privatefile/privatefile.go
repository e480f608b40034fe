// Package privatefile writes files that only the user may read.
package privatefile

import (
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write replaces a file whole, or not at all, and leaves it and its directory
// open to the user alone.
func Write(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	return Replace(path, data)
}

// Replace is Write for a directory that is not ours: if it exists, its mode stays.
func Replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Left to itself, renameio would stage the secret in the system's temporary directory.
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it matters only after an error that is already returned
	if _, err := pending.Write(data); err != nil {
		return err
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	if handle, err := os.Open(dir); err == nil {
		_ = handle.Sync() // makes the rename survive a power cut, where the file system can
		_ = handle.Close()
	}
	return nil
}
