package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A process is the gateway as Linux's /proc shows it. Unreadable values are 0.
type process int

func (p process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p, name) }

// field returns the i-th number after the last occurrence of key in a file.
func field(path, key string, i int) int64 {
	b, _ := os.ReadFile(path)
	text := string(b)
	if key != "" {
		at := strings.LastIndex(text, key)
		if at < 0 {
			return 0
		}
		text = text[at+len(key):]
	}
	if f := strings.Fields(text); i < len(f) {
		n, _ := strconv.ParseInt(f[i], 10, 64)
		return n
	}
	return 0
}

func (p process) rssMiB() float64       { return float64(field(p.path("status"), "VmRSS:", 0)) / 1024 }
func (p process) highWaterMiB() float64 { return float64(field(p.path("status"), "VmHWM:", 0)) / 1024 }

func (p process) fds() int {
	entries, _ := os.ReadDir(p.path("fd"))
	return len(entries)
}

const clockTick = 10 * time.Millisecond

// startCPU returns a function giving the CPU time, user plus system, used since.
// schedstat counts nanoseconds but forgets threads that exit; stat remembers
// them but counts ticks. The second is used only when it is clearly larger.
func (p process) startCPU() func() time.Duration {
	read := func() (fine, coarse time.Duration) {
		threads, _ := filepath.Glob(p.path("task/*/schedstat"))
		for _, t := range threads {
			fine += time.Duration(field(t, "", 0))
		}
		return fine, time.Duration(field(p.path("stat"), ")", 11)+field(p.path("stat"), ")", 12)) * clockTick
	}
	fine0, coarse0 := read()
	return func() time.Duration {
		fine, coarse := read()
		if fine, coarse = fine-fine0, coarse-coarse0; coarse > fine+3*clockTick {
			return coarse
		}
		return max(fine, 0)
	}
}
