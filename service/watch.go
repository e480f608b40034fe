package service

import (
	"io/fs"
	"os"
	"time"
)

const (
	// pollEvery is how often the file is checked. A watch on it would end for good
	// when an editor renames it.
	pollEvery = 400 * time.Millisecond
	// retryEvery is how often a gateway without providers tries again although no file has changed.
	retryEvery = time.Minute
)

// stamp tells one save of a file from the next. info is nil for a missing file.
type stamp struct{ info fs.FileInfo }

func stampOf(path string) stamp {
	info, _ := os.Stat(path) // any error counts as missing
	return stamp{info}
}

func (s stamp) same(other stamp) bool {
	a, b := s.info, other.info
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

func (s stamp) hasContent() bool { return s.info != nil && s.info.Size() > 0 }

// stamps are by path.
type stamps map[string]stamp

func stampAll(paths []string) stamps {
	all := stamps{}
	for _, path := range paths {
		all[path] = stampOf(path)
	}
	return all
}

func (s stamps) anyChanged() bool {
	for path, earlier := range s {
		if !stampOf(path).same(earlier) {
			return true
		}
	}
	return false
}

// watchFile reloads once the file has changed, and has then stayed the same for one poll.
func (p *process) watchFile(applied stamp) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	current := applied
	lastTry := time.Now()
	for {
		select {
		case <-p.alive.Done():
			return
		case <-ticker.C:
		}
		previous := current
		current = stampOf(p.sources.Path())
		if !current.same(previous) {
			continue // an editor may still be writing it
		}

		now := p.settings()
		serving := now.set != nil
		if serving && !current.hasContent() {
			// A missing or empty file is an editor at work, or a mistake. Applying it
			// would drop the client token and every declared provider.
			continue
		}
		switch {
		case !current.same(applied):
			applied = current
			_, _ = p.Reload() // it has logged the outcome
			lastTry = time.Now()
		case !serving && (now.named.anyChanged() || time.Since(lastTry) >= retryEvery):
			// The problem may be outside the file, such as a key on a disk that mounts late.
			p.retry()
			lastTry = time.Now()
		}
	}
}
