// Package filelock lets processes, and goroutines of one process, change shared files
// one at a time. A lock ends with its process, so a crash leaves none behind.
package filelock

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const pollEvery = 10 * time.Millisecond

// ErrHeld is the error of TryDir for a directory that is already locked.
var ErrHeld = errors.New("the lock is held")

// Dir locks a directory that exists, and waits for it until ctx is done. It writes
// nothing, so it works on a full disk, and it holds while files inside are replaced.
func Dir(ctx context.Context, dir string) (unlock func(), err error) {
	return wait(ctx, onDir(dir))
}

// TryDir is Dir without the wait.
func TryDir(dir string) (unlock func(), err error) {
	lock := onDir(dir)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrHeld
	}
	return unlocker(lock), nil
}

// File is Dir for a lock file, which it creates if needed and never removes.
func File(ctx context.Context, path string) (unlock func(), err error) {
	return wait(ctx, flock.New(path))
}

func onDir(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

func wait(ctx context.Context, lock *flock.Flock) (unlock func(), err error) {
	if _, err := lock.TryLockContext(ctx, pollEvery); err != nil {
		return nil, err
	}
	return unlocker(lock), nil
}

func unlocker(lock *flock.Flock) func() {
	return func() { _ = lock.Close() } // at worst, the lock ends with the process
}
