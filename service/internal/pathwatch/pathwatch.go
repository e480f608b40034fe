// Package pathwatch reports that what is at a path may have changed. It watches
// directories, since a watch on a file ends when an editor replaces the file.
package pathwatch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// maxLinks ends a loop of links.
const maxLinks = 40

// Watcher follows a set of paths. Watch and Close are for one goroutine.
type Watcher struct {
	changed chan struct{}
	// system is nil until the system has granted one.
	system  *fsnotify.Watcher
	reading sync.WaitGroup
	dirs    map[string]fs.FileInfo

	mu sync.Mutex
	// entries are the names whose events matter.
	entries map[string]bool
}

// New returns a Watcher of no paths.
func New() *Watcher { return &Watcher{changed: make(chan struct{}, 1)} }

// Changed receives after one or more events. The caller then calls Watch again, since
// a path may lead elsewhere now, and after that looks at the files.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Watch replaces the set of paths, which are absolute and need not exist. After an
// error, some changes are not reported.
func (w *Watcher) Watch(paths []string) error {
	if w.system == nil {
		system, err := fsnotify.NewWatcher()
		if err != nil {
			return err
		}
		w.system = system
		w.reading.Go(w.readEvents)
	}
	entries := entriesOf(paths)
	err := w.watchEntries(entries)
	if !maps.Equal(entries, entriesOf(paths)) {
		w.signal() // a directory or link changed before its watch began
	}
	return err
}

func (w *Watcher) watchEntries(entries map[string]bool) error {
	dirs := map[string]fs.FileInfo{}
	for entry := range entries {
		if info, err := os.Stat(filepath.Dir(entry)); err == nil {
			dirs[filepath.Dir(entry)] = info
		}
	}
	w.mu.Lock()
	w.entries = maps.Clone(entries)
	for dir := range dirs {
		w.entries[dir] = true // for its own removal
	}
	w.mu.Unlock()

	for dir, earlier := range w.dirs {
		if !os.SameFile(earlier, dirs[dir]) {
			_ = w.system.Remove(dir) // fails if the watch has ended with its directory
		}
	}
	w.dirs = dirs
	var problems []error
	for dir := range dirs {
		if err := w.system.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, fmt.Errorf("watch %s: %w", dir, err))
		}
	}
	return errors.Join(problems...)
}

func (w *Watcher) readEvents() {
	for {
		select {
		case event, open := <-w.system.Events:
			if !open {
				return
			}
			if w.matters(filepath.Clean(event.Name)) {
				w.signal()
			}
		case _, open := <-w.system.Errors:
			if !open {
				return
			}
			w.signal() // events may have been lost
		}
	}
}

func (w *Watcher) matters(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.entries[name]
}

func (w *Watcher) signal() {
	select {
	case w.changed <- struct{}{}:
	default: // one is waiting already
	}
}

// Close ends all watches.
func (w *Watcher) Close() {
	if w.system != nil {
		_ = w.system.Close() // nothing was written
		w.reading.Wait()
	}
}

func entriesOf(paths []string) map[string]bool {
	entries := map[string]bool{}
	for _, path := range paths {
		for _, entry := range resolve(path) {
			entries[entry] = true
		}
	}
	return entries
}

// resolve returns the directory entries that decide what path leads to: each link on
// the way, and then the file, or the first name that is missing.
func resolve(path string) []string {
	var entries []string
	dir := "/"
	names := strings.Split(path, "/")
	for len(names) > 0 && len(entries) < maxLinks {
		entry := filepath.Join(dir, names[0])
		names = names[1:]
		target, err := os.Readlink(entry)
		switch {
		case err == nil:
			entries = append(entries, entry)
			names = append(strings.Split(target, "/"), names...)
			if filepath.IsAbs(target) {
				dir = "/"
			}
		case errors.Is(err, fs.ErrNotExist) && runtime.GOOS == "linux":
			// dir may be empty, and be removed next. While it is a program's working
			// directory, Linux reports that only to a watch on its parent.
			return append(entries, entry, dir)
		case len(names) == 0 || !isDir(entry):
			return append(entries, entry)
		default:
			dir = entry
		}
	}
	return entries
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
