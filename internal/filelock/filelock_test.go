package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestASecondLockWaitsForTheFirst(t *testing.T) {
	dir := t.TempDir()
	for name, lock := range map[string]func(context.Context) (func(), error){
		"Dir":  func(ctx context.Context) (func(), error) { return Dir(ctx, dir) },
		"File": func(ctx context.Context) (func(), error) { return File(ctx, filepath.Join(dir, "a.lock")) },
	} {
		synctest.Test(t, func(t *testing.T) {
			unlock, err := lock(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(2*time.Second, unlock)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if _, err := lock(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("%s, while it is held: %v", name, err)
			}
			unlockSecond, err := lock(t.Context())
			if err != nil {
				t.Fatalf("%s, after the wait: %v", name, err)
			}
			unlockSecond()
		})
	}
}

func TestTryDirTellsAHeldLockFromAFailure(t *testing.T) {
	dir := t.TempDir()
	unlock, err := TryDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	if _, err := TryDir(dir); !errors.Is(err, ErrHeld) {
		t.Errorf("a locked directory: %v", err)
	}
	if _, err := TryDir(filepath.Join(dir, "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing directory: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("locking created %v", entries)
	}
}
