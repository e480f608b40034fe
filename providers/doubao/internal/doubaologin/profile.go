package doubaologin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/xadapter/x-adapter/internal/filelock"
)

// profile is the browser's directory for one login. It holds every cookie, of
// other sites too, so it must not outlast the login.
type profile struct {
	dir string
	// unlock ends the lock that allows one login at a time, so that any other profile is an abandoned one.
	unlock func()
}

func newProfile(parent string) (*profile, error) {
	unusable := func(err error) error {
		return failure("doubao_profile_failed", fmt.Sprintf("cannot make a browser profile: %v", err),
			"check that the directory is yours and that the disk has room")
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, unusable(err)
	}
	unlock, err := filelock.TryDir(parent)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, failure("doubao_login_busy", "another login to Doubao Work is under way", "finish or cancel that one first")
	}
	if err != nil {
		return nil, unusable(err)
	}
	removeAbandoned(parent)
	dir, err := os.MkdirTemp(parent, "login-")
	if err != nil {
		unlock()
		return nil, unusable(err)
	}
	return &profile{dir: dir, unlock: unlock}, nil
}

// removeAbandoned deletes what a killed login has left.
func removeAbandoned(parent string) {
	ours := regexp.MustCompile(`^login-\d+$`)
	entries, _ := os.ReadDir(parent) // the next login tries again
	for _, entry := range entries {
		if entry.IsDir() && ours.MatchString(entry.Name()) {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}

// remove tries for a while, since a helper that was just killed may still finish a write.
func (p *profile) remove() (err error) {
	defer p.unlock()
	for range 50 {
		if err = os.RemoveAll(p.dir); err == nil {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return failure("doubao_profile_failed", fmt.Sprintf("cannot delete the browser's profile: %v", err),
		fmt.Sprintf("it may hold cookies, so run: rm -rf %q", p.dir))
}
