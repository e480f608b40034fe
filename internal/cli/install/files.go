package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/kardianos/service"

	"github.com/xadapter/x-adapter/providers"
)

// verbatim is a kardianos/service template that copies its one argument. As the
// template itself, our text would break on a path with "{{" in it.
const verbatim = "{{range Arguments}}{{.}}{{end}}"

// installThrough has kardianos/service install a rendered user service, which it
// will put at path. The system is named, since the library's own detection
// misses a user manager that runs in a container.
func installThrough(system, name, path, content string) error {
	for _, available := range service.AvailableSystems() {
		if available.String() != system {
			continue
		}
		if _, err := removeFile(path); err != nil { // the library replaces nothing
			return err
		}
		installer, err := available.New(nil, &service.Config{
			Name:      name,
			Arguments: []string{content},
			Option:    service.KeyValue{"UserService": true, "SystemdScript": verbatim, "LaunchdConfig": verbatim},
		})
		if err != nil {
			return err
		}
		return installer.Install()
	}
	return errors.ErrUnsupported
}

func writeFile(path, content string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0 {
		return unwritable(errors.New(path + " is not a regular file"))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return unwritable(err)
	}
	return unwritable(renameio.WriteFile(path, []byte(content), 0o644, renameio.WithTempDir(filepath.Dir(path))))
}

func removeFile(path string) (removed bool, err error) {
	err = os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, unwritable(err)
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return &providers.Error{Code: "service_file_unwritable", Message: err.Error(), Hint: "check the path, its permissions and the free space", Err: err}
}
