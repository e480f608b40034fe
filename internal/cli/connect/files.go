package connect

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
)

const private fs.FileMode = 0o600

// snapshot is a file at one time. That of a missing file is the zero value.
type snapshot struct {
	Exists  bool        `json:"exists"`
	Mode    fs.FileMode `json:"mode"`
	Content []byte      `json:"content"`
}

func takeSnapshot(path string) (snapshot, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return snapshot{}, nil
	}
	if err != nil {
		return snapshot{}, err
	}
	if !info.Mode().IsRegular() { // for example a link to /dev/null, which a write would replace
		return snapshot{}, fmt.Errorf("%s is not a regular file", path)
	}
	content, err := os.ReadFile(path) // not textfile.Read: every byte has to be written back
	return snapshot{Exists: true, Mode: info.Mode().Perm(), Content: content}, err
}

func (s snapshot) equal(other snapshot) bool {
	return s.Exists == other.Exists && s.Mode == other.Mode && bytes.Equal(s.Content, other.Content)
}

// write makes the file at path like s, in one step, and leaves a symbolic link in place.
func (s snapshot) write(path string) error {
	target := privatefile.LinkTarget(path)
	if !s.Exists {
		return os.Remove(target)
	}
	if err := privatefile.Replace(target, s.Content); err != nil {
		return err
	}
	if s.Mode == private {
		return nil
	}
	return os.Chmod(target, s.Mode)
}

// missingDirs returns the directories that a write to path would create, deepest first.
func missingDirs(path string) (dirs []string) {
	for dir := filepath.Dir(privatefile.LinkTarget(path)); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return dirs
		}
		dirs = append(dirs, dir)
	}
}

func removeIfEmpty(dirs []string) {
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // fails once the client keeps files of its own there
		}
	}
}

// writeAll writes every document that has changed, or none.
func writeAll(docs []*document) error {
	if len(docs) == 0 {
		return nil
	}
	doc := docs[0]
	if doc.edited().equal(doc.onDisk) {
		return writeAll(docs[1:])
	}
	// The rename would succeed, but the mode says that the file is not to be changed.
	if doc.onDisk.Exists && doc.onDisk.Mode&0o200 == 0 {
		return &providers.Error{
			Code: "client_config_read_only", Message: doc.path + " is read-only",
			Hint: "allow it with chmod u+w, or add --print and make the changes yourself; nothing was changed",
		}
	}
	created := missingDirs(doc.path)
	if err := doc.edited().write(doc.path); err != nil {
		removeIfEmpty(created)
		return &providers.Error{
			Code: "client_config_not_saved", Message: fmt.Sprintf("cannot write %s: %v", doc.path, err), Err: err,
			Hint: "check that its directory is yours and that the disk has room",
		}
	}
	if err := writeAll(docs[1:]); err != nil {
		restoreErr := doc.onDisk.write(doc.path)
		removeIfEmpty(created)
		return errors.Join(restoreErr, err)
	}
	return nil
}
