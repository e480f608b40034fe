package service

import (
	"os"
	"runtime"
	"runtime/debug"
)

// By default, Go collects a small heap on every second agent request, and lets a large
// heap double. These values allow 8 MiB of garbage, plus half of the live heap.
const (
	// ballast counts as live, but is never touched and so takes no memory.
	ballast   = 16 << 20
	gcPercent = 50
)

// paceCollector applies those values until undo is called, unless the user has set GOGC.
func paceCollector() (undo func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	earlier := debug.SetGCPercent(gcPercent)
	weight := make([]byte, ballast)
	return func() {
		runtime.KeepAlive(weight)
		debug.SetGCPercent(earlier)
	}
}
