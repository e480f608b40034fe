package traeaccount

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
)

// Path is where the credentials are stored.
func (a *Account) Path() string { return filepath.Join(a.dir, "auth.json") }

// IsSignedOut tells the error for no credentials from those for broken ones.
func IsSignedOut(err error) bool { return errors.Is(err, fs.ErrNotExist) }

func (a *Account) read() (Credentials, error) {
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
	if isUnsupported(err) {
		refusal := providers.AsError(err)
		refusal.Message = "cannot use " + path + ": " + refusal.Message
		refusal.Hint += ", and import it with: " + a.realm.ImportCommand() + " --force"
		return Credentials{}, refusal
	}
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
// need no lock, since the file is replaced whole. The directory itself is locked,
// which works on a full or read-only disk too.
func (a *Account) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(a.dir, 0o700); err != nil {
		return nil, a.unsaved(err)
	}
	ctx, cancel := context.WithTimeout(ctx, a.options.Timeout+LastSaveWait)
	defer cancel()
	unlock, err = filelock.Dir(ctx, a.dir)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, &providers.Error{
			Kind: providers.KindServer, Code: "trae_credentials_busy", Err: err,
			Message: "an x-adapter process is still renewing or saving the sign-in to " + a.realm.Name(),
			Hint:    "check that the disk has room, and see: x-adapter logs",
		}
	}
	if err != nil {
		return nil, a.unsaved(err)
	}
	return unlock, nil
}

// save replaces the credentials. The caller holds the lock.
func (a *Account) save(next Credentials) error {
	if err := privatefile.Write(a.Path(), encode(next)); err != nil {
		return a.unsaved(err)
	}
	entries, _ := os.ReadDir(a.dir) // tidying is optional
	for _, entry := range entries {
		if halfWritten.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(a.dir, entry.Name()))
		}
	}
	return nil
}

// halfWritten matches what a killed save leaves, which holds the device's key.
var halfWritten = regexp.MustCompile(`^\.auth\.json\d+$`)

func encode(c Credentials) []byte {
	c.UpdatedAt = Millis(time.Now().UnixMilli()).String()
	return jsonx.Indent(c)
}

// checkWritable tries a save's work on another file, before anything is spent that a save must record.
func (a *Account) checkWritable() error {
	trial := filepath.Join(a.dir, ".writable")
	defer os.Remove(trial)
	if err := privatefile.Write(trial, make([]byte, 8<<10)); err != nil {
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
