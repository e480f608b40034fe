package service

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"
)

const (
	// settleTime is how long the files must be left alone before they are read, since a save takes several steps.
	settleTime = 200 * time.Millisecond
	// maxSettleTime keeps a file that is written all the time from delaying the others.
	maxSettleTime = 2 * time.Second
	// checkEvery is for changes that cause no event, such as a disk that mounts late.
	checkEvery = time.Minute
	// pollEvery replaces checkEvery while the system refuses a watch.
	pollEvery = 2 * time.Second
)

// watcher is a pathwatch.Watcher.
type watcher interface {
	Watch(paths []string) error
	Changed() <-chan struct{}
	Close()
}

// stamp tells one save of a file from the next. info is nil unless the path leads to a regular file.
type stamp struct{ info fs.FileInfo }

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return stamp{}
	}
	return stamp{info}
}

func (s stamp) same(other stamp) bool {
	a, b := s.info, other.info
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

// stamps are by path.
type stamps map[string]stamp

func (s stamps) anyChanged() bool {
	for path, earlier := range s {
		if !stampOf(path).same(earlier) {
			return true
		}
	}
	return false
}

// watch applies changes of the configuration's files, and keeps the gateway where commands look for it.
func (p *process) watch(files watcher) {
	defer files.Close()
	polling := false
	lastTry := time.Now()
	for p.alive.Err() == nil {
		// The watch comes before the look at the files, so that no change falls between them.
		paths := p.watchedPaths()
		err := files.Watch(paths)
		if err != nil && !polling {
			p.log.Warn("cannot watch the configuration's files, so they are checked every "+pollEvery.String(), "error", err.Error())
		}
		polling = err != nil

		now := p.settings()
		if now.read.anyChanged() {
			_, _ = p.reload(automatic) // it has logged the outcome
			lastTry = time.Now()
		} else if now.problem != nil && time.Since(lastTry) >= checkEvery {
			p.retry()
			lastTry = time.Now()
		}
		p.followRuntimeDir()
		p.restoreRuntimeDirs()

		if !slices.Equal(paths, p.watchedPaths()) {
			continue
		}
		if polling {
			p.waitForChange(files, pollEvery)
		} else {
			p.waitForChange(files, checkEvery)
		}
	}
}

func (p *process) watchedPaths() []string {
	paths := slices.Sorted(maps.Keys(p.settings().read))
	for _, dir := range p.runtimeDirs() {
		paths = append(paths, dir.files()...)
	}
	return paths
}

// waitForChange returns once a change has settled, or after limit if there is none.
func (p *process) waitForChange(files watcher, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	var deadline time.Time
	for {
		select {
		case <-p.alive.Done():
			return
		case <-timer.C:
			return
		case <-p.reloaded:
			timer.Reset(settleTime)
		case <-files.Changed():
			if deadline.IsZero() {
				deadline = time.Now().Add(maxSettleTime)
			}
			timer.Reset(min(settleTime, time.Until(deadline)))
		}
	}
}
