package update

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/providers"
)

const (
	versionLimit = 30 * time.Second
	pollEvery    = 50 * time.Millisecond
)

// binary is the path of the installed program, with no link in it.
type binary string

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// The spare files are beside the binary, where a rename is atomic. Their names are
// fixed, so that the next update clears what a killed one has left.

func (b binary) next() string     { return b.beside("new") }
func (b binary) previous() string { return b.beside("old") }

func (b binary) beside(suffix string) string {
	dir, name := filepath.Split(string(b))
	return dir + "." + name + "." + suffix
}

// lock lets one update run at a time. It locks the directory, so it needs no lock file and survives the rename.
func (b binary) lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	dir := filepath.Dir(string(b))
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return nil, b.unwritable(err)
	}
	unlock, err = filelock.TryDir(dir)
	if errors.Is(err, filelock.ErrHeld) {
		waiting()
		unlock, err = filelock.Dir(ctx, dir)
	}
	if err != nil {
		return nil, b.unwritable(err)
	}
	discard(b.next(), b.previous())
	return unlock, nil
}

func discard(paths ...string) {
	for _, path := range paths {
		_ = os.Remove(path) // usually it is not there
	}
}

// stage writes the new program beside the installed one, and checks that it runs.
func (b binary) stage(ctx context.Context, program []byte, version string) error {
	if err := b.writeWithSameMode(b.next(), program); err != nil {
		return b.unwritable(err)
	}
	reported, err := versionOf(ctx, b.next())
	if err == nil && reported != version {
		err = fmt.Errorf("it says %s", reported)
	}
	if err != nil {
		return &providers.Error{
			Code: "new_binary_broken", Message: fmt.Sprintf("the binary of version %s fails `version` (%v)", version, err),
			Hint: "nothing was installed; report it, and wait for the next version",
		}
	}
	return nil
}

// writeWithSameMode creates a file with the mode and owner of the installed one.
func (b binary) writeWithSameMode(path string, content []byte) error {
	installed, err := os.Stat(string(b))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	if owner, ok := installed.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root can give a file away
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Chmod(installed.Mode().Perm()), file.Sync(), file.Close())
}

// swap puts the staged program in place in one step, and keeps the installed one for restore.
func (b binary) swap() error {
	err := b.keepPrevious()
	if err == nil {
		err = os.Rename(b.next(), string(b))
	}
	if err != nil {
		discard(b.previous())
		return b.unwritable(err)
	}
	return nil
}

func (b binary) keepPrevious() error {
	if err := os.Link(string(b), b.previous()); err == nil {
		return nil
	}
	// Not every file system has hard links.
	program, err := os.ReadFile(string(b))
	if err != nil {
		return err
	}
	return b.writeWithSameMode(b.previous(), program)
}

func (b binary) restore() error { return os.Rename(b.previous(), string(b)) }

func (b binary) unwritable(cause error) error {
	hint := "check the disk"
	if errors.Is(cause, fs.ErrPermission) || errors.Is(cause, syscall.EROFS) {
		hint = "run the update as the directory's owner and then restart the gateway, or keep x-adapter in a directory of your own"
	}
	return &providers.Error{Code: "binary_not_writable", Message: fmt.Sprintf("cannot replace %s (%v)", b, cause), Hint: hint, Err: cause}
}

func versionOf(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionLimit)
	defer cancel()
	var output firstBytes
	cmd := exec.CommandContext(ctx, program, "version")
	cmd.Stdout = &output
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", fmt.Errorf("no answer within %v", versionLimit)
	}
	if err != nil {
		return "", err
	}
	if version := strings.TrimSpace(string(output)); isVersion(version) {
		return version, nil
	}
	return "", errors.New("it prints no version")
}

// firstBytes keeps as much of an output as a version can need.
type firstBytes []byte

func (f *firstBytes) Write(p []byte) (int, error) {
	const limit = 256
	room := limit - len(*f)
	*f = append(*f, p[:min(len(p), room)]...)
	return len(p), nil
}
