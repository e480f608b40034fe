package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// statusNotLoaded is how systemctl exits for a unit that does not exist.
const statusNotLoaded = 5

type systemd struct {
	*programs
	home string
}

func systemctl(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }

func (systemd) kind() string { return "systemd" }

func (s systemd) path() string { return filepath.Join(s.home, ".config/systemd/user", serviceUnit) }

func (s systemd) socketPath() string { return s.paths(s.path())[1] }

func (s systemd) hasSocket() bool {
	_, err := os.Stat(s.socketPath())
	return err == nil
}

func (systemd) manualSteps() []string {
	return []string{
		ShellLine(systemctl("daemon-reload")...),
		ShellLine(systemctl("enable", "--now", socketUnit, serviceUnit)...),
		ShellLine(systemctl("status", serviceUnit)...),
	}
}

func (systemd) logCommand(definition) []string {
	return []string{"journalctl", "--user", "-u", "x-adapter", "-n", "10", "-o", "cat"}
}

func (s systemd) reach(ctx context.Context) error {
	return s.probe(ctx, systemctl("show", "--property=Version")...)
}

func (s systemd) register(ctx context.Context, contents []string) error {
	if err := writeFile(s.socketPath(), contents[1]); err != nil {
		return err
	}
	if err := installThrough("linux-systemd", "x-adapter", s.path(), contents[0]); err == nil {
		return nil
	}
	// The library fails for a manager with an XDG_CONFIG_HOME of its own, and for any
	// other cause gives only an exit status. So do the same steps here, which works or gives the reason.
	if err := writeFile(s.path(), contents[0]); err != nil {
		return err
	}
	return s.enable(ctx)
}

// enable gives paths, which systemd links to if they are outside its search path.
func (s systemd) enable(ctx context.Context) error {
	if s.hasSocket() {
		return s.change(ctx, systemctl("enable", s.socketPath(), s.path())...)
	}
	return s.change(ctx, systemctl("enable", s.path())...)
}

func (s systemd) enabled(ctx context.Context) bool {
	state, _ := s.query(ctx, systemctl("is-enabled", serviceUnit)...) // fails for most other states
	return state == "enabled"
}

// unregister also works without a manager, and for a unit whose file has gone.
func (s systemd) unregister(ctx context.Context) error {
	for _, name := range []string{serviceUnit, socketUnit} {
		if state, _ := s.query(ctx, systemctl("is-enabled", name)...); state == "enabled" || state == "linked" {
			if err := s.change(ctx, systemctl("disable", name)...); err != nil {
				return err
			}
		}
	}
	for _, link := range []string{"default.target.wants/" + serviceUnit, "sockets.target.wants/" + socketUnit} {
		if _, err := removeFile(filepath.Join(filepath.Dir(s.path()), link)); err != nil {
			return err
		}
	}
	return nil
}

func (s systemd) reread(ctx context.Context) error {
	s.resetFailed(ctx) // or a unit that has gone stays listed
	return s.change(ctx, systemctl("daemon-reload")...)
}

func (systemd) resetFailed(ctx context.Context) {
	_, _ = execute(ctx, systemctl("reset-failed", socketUnit, serviceUnit)) // fails for a unit that is not loaded
}

func (s systemd) keepAfterLogout(ctx context.Context) error {
	uid := strconv.Itoa(os.Getuid())
	if state, _ := s.query(ctx, "loginctl", "show-user", uid, "--property=Linger"); state == "Linger=yes" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if err := s.change(ctx, "loginctl", "--no-ask-password", "enable-linger", uid); err != nil {
		return fmt.Errorf("lingering was refused, so the service runs only while you are logged in (%w); to change that: sudo loginctl enable-linger %s", err, uid)
	}
	return nil
}

// states returns the state of the socket, then that of the service.
func (s systemd) states(ctx context.Context) []string {
	states, _ := s.query(ctx, systemctl("is-active", socketUnit, serviceUnit)...) // fails when neither is active
	return strings.Fields(states)
}

func (s systemd) active(ctx context.Context) bool {
	return slices.ContainsFunc(s.states(ctx), func(state string) bool {
		return slices.Contains([]string{"active", "activating", "deactivating", "reloading"}, state)
	})
}

func (s systemd) running(ctx context.Context) bool {
	states := s.states(ctx)
	return len(states) == 2 && slices.Contains([]string{"active", "deactivating", "reloading"}, states[1])
}

// startTimeout is short, since systemctl has waited until the gateway was ready.
func (systemd) startTimeout() time.Duration { return 10 * time.Second }

func (s systemd) serving(ctx context.Context) bool {
	return slices.Equal(s.states(ctx), []string{"active", "active"})
}

func (s systemd) start(ctx context.Context) error {
	s.resetFailed(ctx)
	if s.hasSocket() { // on its own, since its failure would not fail the service's start
		if err := s.change(ctx, systemctl("start", socketUnit)...); err != nil {
			return err
		}
	}
	return s.change(ctx, systemctl("start", serviceUnit)...)
}

func (s systemd) restart(ctx context.Context) error {
	return s.change(ctx, systemctl("restart", serviceUnit)...)
}

func (s systemd) stop(ctx context.Context) error {
	if err := s.change(ctx, systemctl("stop", socketUnit, serviceUnit)...); !exitedWith(err, statusNotLoaded) {
		return err
	}
	return nil // whichever unit exists has still been stopped
}
