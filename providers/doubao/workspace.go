package doubao

import (
	"os"
	"path/filepath"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// staleWorkspace is the age at which a workspace can only be the leftover of a crash.
const staleWorkspace = 7 * 24 * time.Hour

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// newWorkspace makes an empty private directory under dir, and removes what a crash has left there.
func newWorkspace(dir string) (path string, err error) {
	if err = os.MkdirAll(dir, 0o700); err == nil {
		path, err = os.MkdirTemp(dir, "w")
	}
	if err != nil {
		return "", &providers.Error{
			Kind: providers.KindUnknown, Code: "data_dir_unusable", Message: "cannot make a workspace: " + err.Error(),
			Hint: "check that the directory is yours and that the disk has room",
		}
	}
	others, _ := os.ReadDir(dir) // the clean-up is optional
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > staleWorkspace {
			_ = os.RemoveAll(filepath.Join(dir, other.Name()))
		}
	}
	return path, nil
}
