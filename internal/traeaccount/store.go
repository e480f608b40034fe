package traeaccount

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Path is where the credentials are stored.
func (a *Account) Path() string { return filepath.Join(a.dir, "auth.json") }

// IsSignedOut tells the error for no credentials from those for broken ones.
func IsSignedOut(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// Load reads the credentials, and never changes the file. The error is a *providers.Error.
func (a *Account) Load() (Credentials, error) {
	path := a.Path()
	file, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		missing := authError("missing_trae_credentials", a.realm.Name()+" is not signed in", "run: "+a.realm.ImportCommand())
		missing.Err = err
		return Credentials{}, missing
	}
	if err != nil {
		return Credentials{}, a.unusable(err)
	}
	if !file.Mode().IsRegular() {
		return Credentials{}, a.unusable(errors.New("it is not a regular file"))
	}
	dir, err := os.Stat(a.dir)
	if err != nil {
		return Credentials{}, a.unusable(err)
	}
	if (file.Mode()|dir.Mode())&0o077 != 0 {
		return Credentials{}, authError("insecure_trae_credentials",
			"other users have access to the credentials of "+a.realm.Name(),
			fmt.Sprintf("run: chmod 700 %q && chmod 600 %q", a.dir, path))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Credentials{}, a.unusable(err)
	}
	stored, err := parseCredentials(data, a.realm)
	if err != nil {
		return Credentials{}, a.unusable(err)
	}
	return stored, nil
}

func (a *Account) unusable(cause error) *providers.Error {
	return authError("invalid_trae_credentials",
		fmt.Sprintf("cannot use %s: %v", a.Path(), withoutPath(cause)),
		"replace it with: "+a.realm.ImportCommand()+" --force")
}

// withoutPath is for a message that names the file already.
func withoutPath(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return onPath.Err
	}
	return err
}

// lock excludes every other writer of the credentials, in any process. Readers
// need no lock, since the file is replaced whole.
func (a *Account) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(a.dir, 0o700); err != nil {
		return nil, a.unsaved(err)
	}
	lock := flock.New(filepath.Join(a.dir, "auth.lock"), flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, a.unsaved(err)
	}
	return func() { _ = lock.Close() }, nil // the lock goes with the descriptor in any case
}

// save replaces the credentials. The caller holds the lock.
func (a *Account) save(next Credentials) error {
	next.UpdatedAt = Millis(time.Now().UnixMilli()).String()
	if err := WritePrivate(a.Path(), jsonx.Indent(next)); err != nil {
		return a.unsaved(err)
	}
	return nil
}

func (a *Account) unsaved(cause error) *providers.Error {
	return &providers.Error{
		Kind:    providers.KindUnknown,
		Code:    "trae_credentials_not_saved",
		Message: fmt.Sprintf("cannot write %s: %v", a.Path(), withoutPath(cause)),
		Hint:    "check that the directory is yours and that the disk has room",
		Err:     cause,
	}
}

// WritePrivate replaces a file whole, or not at all, and leaves it and its
// directory open to the user alone.
func WritePrivate(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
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
