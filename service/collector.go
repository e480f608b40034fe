package service

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Go's default collects a small heap on every other agent turn, and lets a large
// one double. These give the heap room for 8 MiB of garbage, plus half of what is live.
const (
	// ballast counts as live, but is never touched and so takes no memory.
	ballast   = 16 << 20
	gcPercent = 50
)

// paceCollector applies them until undo is called, unless the user has set GOGC.
func paceCollector() (undo func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	earlier, weight := debug.SetGCPercent(gcPercent), make([]byte, ballast)
	return func() {
		runtime.KeepAlive(weight)
		debug.SetGCPercent(earlier)
	}
}
