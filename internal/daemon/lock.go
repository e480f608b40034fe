// Package daemon keeps to one gateway for each runtime directory, and starts and
// stops one that no service manager runs.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// LockPath returns the lock file of a runtime directory.
func LockPath(runtimeDir string) string { return filepath.Join(runtimeDir, "x-adapter.lock") }

// lockContent is for other programs. What holds the lock is a POSIX record lock,
// which ends with its process, and whose owner the kernel names. So a stale or
// reused process ID blocks nothing, and is never signalled.
type lockContent struct {
	PID       int    `json:"pid"`
	StartedAt string `json:"started_at"`
}

// Lock makes this process the gateway of a runtime directory.
type Lock struct{ file *os.File }

// TakeLock fails if another gateway has runtimeDir.
func TakeLock(ctx context.Context, runtimeDir string) (*Lock, error) {
	running, err := control.Client{RuntimeDir: runtimeDir}.Status(ctx)
	if err == nil && running.PID != os.Getpid() {
		return nil, held(running.PID)
	}
	path := LockPath(runtimeDir)
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		taken, err := take(file)
		if taken {
			return &Lock{file: file}, nil
		}
		_ = file.Close() // nothing was written
		if err != nil {
			return nil, err
		}
	}
}

// Renew takes the lock again, since it ends when this process closes any descriptor of the
// file, as a watch on macOS can. It fails if the file has been deleted or replaced.
func (l *Lock) Renew() (ok bool) {
	if !inPlace(l.file) {
		return false
	}
	return setLock(l.file) == nil
}

// Release leaves another gateway's file at the same path alone.
func (l *Lock) Release() {
	if inPlace(l.file) {
		_ = os.Remove(l.file.Name()) // a leftover blocks nothing
	}
	_ = l.file.Close() // the lock ends whatever this returns
}

func setLock(file *os.File) error {
	return syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
}

// inPlace reports whether an open file's name still leads to it.
func inPlace(file *os.File) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(file.Name())
	return err == nil && os.SameFile(opened, named)
}

// take returns false without an error when the last owner removed the file meanwhile.
func take(file *os.File) (bool, error) {
	err := setLock(file)
	if err != nil && !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EACCES) {
		return false, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	if other := ownerOf(file); other.alive {
		return false, held(other.pid)
	} else if err != nil {
		return false, nil
	}
	if !inPlace(file) {
		return false, nil
	}
	content := jsonx.Marshal(lockContent{os.Getpid(), time.Now().UTC().Format("2006-01-02T15:04:05.000Z")})
	if _, err := file.WriteAt(content, 0); err != nil && !errors.Is(err, syscall.ENOSPC) { // the lock holds on a full disk too
		return false, err
	}
	_ = file.Truncate(int64(len(content))) // likewise
	return true, nil
}

func held(pid int) error {
	return &providers.Error{
		Code: "daemon_lock_held", Message: fmt.Sprintf("the runtime directory belongs to a still-running daemon pid %d", pid),
		Hint: "run `x-adapter stop` first, or give a second gateway its own X_ADAPTER_RUNTIME_DIR",
	}
}

// owner is the gateway that holds a lock file. Its pid is verified, or zero if the
// kernel cannot name it, as from another container.
type owner struct {
	alive bool
	pid   int
	node  bool
}

func currentOwner(runtimeDir string) (owner, error) {
	file, err := os.Open(LockPath(runtimeDir))
	if errors.Is(err, fs.ErrNotExist) {
		return owner{}, nil
	} else if err != nil {
		return owner{}, err
	}
	defer file.Close()
	return ownerOf(file), nil
}

// Owned reports whether a gateway holds the lock, whether or not it answers.
func Owned(runtimeDir string) bool {
	current, err := currentOwner(runtimeDir)
	return err == nil && current.alive
}

func ownerOf(file *os.File) owner {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK {
		return owner{alive: true, pid: max(int(lock.Pid), 0)}
	}
	// The Node tool takes no kernel lock, and is known by its command line.
	var content lockContent
	data, _ := io.ReadAll(io.NewSectionReader(file, 0, 4096)) // unreadable: nobody's
	if jsonx.Unmarshal(data, &content) == nil && content.PID > 1 && nodeDaemon.MatchString(commandLine(content.PID)) {
		return owner{alive: true, pid: content.PID, node: true}
	}
	return owner{}
}

var nodeDaemon = regexp.MustCompile(`(@mlzwl|apps)/x-adapter/dist/bin/index\.js __daemon__(\s|$)`)

func commandLine(pid int) string {
	if runtime.GOOS == "linux" {
		line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline") // no process, no line
		return strings.ReplaceAll(string(line), "\x00", " ")
	}
	line, _ := exec.Command("ps", "-ww", "-o", "command=", "-p", strconv.Itoa(pid)).Output() // likewise
	return string(line)
}

// PrivateDirs creates directories that only the user may enter, and makes existing ones private.
func PrivateDirs(dirs ...string) error {
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return &providers.Error{Code: "data_dir_unusable", Message: err.Error(), Hint: "check data_dir and runtime_dir", Err: err}
		}
		// A shared directory such as /tmp is sticky, and its mode is not ours to change.
		if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky == 0 {
			_ = os.Chmod(dir, 0o700) // fails for another user's directory; the files inside are private anyway
		}
	}
	return nil
}
