package rig

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// RaceDetectorOn reports whether this process was built with -race.
func RaceDetectorOn() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// WatchRaces returns a value for GORACE. If a process that has it reports a data race, the test
// fails when it ends. The reports go to files, since nobody sees the exit code of a process that
// is detached or killed. Call it before anything whose cleanup stops such a process.
func WatchRaces(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "x-adapter-races-") // a path from t.TempDir can have characters that GORACE cannot
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer os.RemoveAll(dir)
		files, err := os.ReadDir(dir)
		if err != nil {
			t.Error(err)
		}
		for _, file := range files {
			report, _ := os.ReadFile(filepath.Join(dir, file.Name())) // the test fails without it too
			t.Errorf("a child process reported a data race:\n%s", report)
		}
	})
	// By default, each process sleeps for a second before it exits.
	return `atexit_sleep_ms=0 log_path="` + filepath.Join(dir, "race") + `"`
}
