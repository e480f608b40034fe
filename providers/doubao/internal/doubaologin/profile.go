package doubaologin

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"
)

// profile is the browser's directory for one login. It holds every cookie, of
// other sites too, so it must not outlast the login.
type profile struct {
	dir string
	// lock allows one login at a time, so that any other profile is an abandoned one.
	lock *flock.Flock
}

func newProfile(parent string) (*profile, error) {
	unusable := func(err error) error {
		return failure("doubao_profile_failed", fmt.Sprintf("cannot make a browser profile: %v", err),
			"check that the directory is yours and that the disk has room")
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, unusable(err)
	}
	lock := flock.New(parent, flock.SetFlag(os.O_RDONLY))
	if locked, err := lock.TryLock(); err != nil {
		return nil, unusable(err)
	} else if !locked {
		return nil, failure("doubao_login_busy", "another login to Doubao Work is under way", "finish or cancel that one first")
	}
	removeAbandoned(parent)
	dir, err := os.MkdirTemp(parent, "login-")
	if err != nil {
		_ = lock.Close()
		return nil, unusable(err)
	}
	return &profile{dir: dir, lock: lock}, nil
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
	defer p.lock.Close()
	for range 50 {
		if err = os.RemoveAll(p.dir); err == nil {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return failure("doubao_profile_failed", fmt.Sprintf("cannot delete the browser's profile: %v", err),
		fmt.Sprintf("it may hold cookies, so run: rm -rf %q", p.dir))
}
