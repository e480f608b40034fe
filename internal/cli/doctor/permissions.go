package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/xadapter/x-adapter/internal/cli/install"
)

const permissions = "permissions"

// checkPermissions skips the files of a login: their provider refuses one that other users can read.
func (e *checker) checkPermissions() (checks []Check) {
	for _, dir := range slices.Compact([]string{e.cfg.DataDir, e.cfg.RuntimeDir, filepath.Dir(e.cfg.Log.File)}) {
		checks = append(checks, checkDirectory(dir)...)
	}
	for _, file := range e.filesWithSecrets() {
		if readableByOthers(file) {
			checks = append(checks, Fault.of(permissions, "other users can read %s, which holds a secret", file).fixedBy(install.ShellLine("chmod", "600", file)))
		}
	}
	switch {
	case checks != nil:
		return checks
	case e.set == nil: // which files hold a secret is not known
		return []Check{OK.of(permissions, "the directories are yours")}
	default:
		return []Check{OK.of(permissions, "the directories are yours, and no secret is open to other users")}
	}
}

func checkDirectory(dir string) []Check {
	const readWriteSearch = 0o7
	var check Check
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil // it is made on first use; a file in place of a parent directory has its own check
	case err != nil:
		check = Fault.of(permissions, "%v", err).fixedBy(install.ShellLine("chmod", "u+rwx", filepath.Dir(dir)))
	case !info.IsDir():
		check = Fault.of(permissions, "%s is not a directory", dir).fixedBy(install.ShellLine("mv", dir, dir+".old"))
	case info.Mode()&fs.ModeSticky != 0:
		return nil // shared on purpose, as /tmp is
	case syscall.Access(dir, readWriteSearch) != nil && info.Sys().(*syscall.Stat_t).Uid != uint32(os.Getuid()):
		check = Fault.of(permissions, "%s belongs to another user, as after a run under sudo", dir).fixedBy(`sudo chown -R "$USER" ` + install.ShellLine(dir))
	case syscall.Access(dir, readWriteSearch) != nil:
		check = Fault.of(permissions, "you cannot write to %s", dir).fixedBy(install.ShellLine("chmod", "700", dir))
	case info.Mode()&0o022 != 0:
		check = Fault.of(permissions, "other users can write to %s", dir).fixedBy(install.ShellLine("chmod", "700", dir))
	default:
		return nil
	}
	return []Check{check}
}

func (e *checker) filesWithSecrets() (files []string) {
	for _, setting := range e.cfg.Settings() {
		text, _ := setting.Value.(string)
		switch {
		case strings.Contains(text, "<redacted>") && setting.Source == e.cfg.File:
			files = append(files, e.cfg.File)
		case strings.HasSuffix(setting.Key, "key_file") && text != "":
			files = append(files, text)
		}
	}
	for _, client := range e.clients {
		if client.Token != "" && client.Token == e.cfg.Server.ClientToken {
			files = append(files, client.File)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// readableByOthers is false in a private directory, where an editor's usual mode does no harm.
func readableByOthers(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	file, fileErr := os.Stat(path)
	dir, dirErr := os.Stat(filepath.Dir(path))
	if fileErr != nil || dirErr != nil {
		return false
	}
	othersCanRead := file.Mode()&0o044 != 0
	othersCanEnter := dir.Mode()&0o011 != 0
	return othersCanRead && othersCanEnter
}
