// Package install makes the gateway a service of the user's own manager, systemd
// or launchd, and controls that service. A user has at most one.
package install

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// ErrNoManager is in the chain of an error when no user manager can be reached.
var ErrNoManager = errors.New("no user service manager")

// manager is what differs between systemd and launchd.
type manager interface {
	kind() string
	// path is where the manager finds the service's main file.
	path() string
	// paths lists the files of a service whose main file is path, that one first.
	paths(path string) []string
	// render returns the content of each of those files.
	render(definition) ([]string, error)
	parse(path string) (definition, error)
	// manualSteps are the shell lines that start a service whose files are in place.
	manualSteps() []string
	// logCommand shows what the service has printed.
	logCommand(definition) []string

	// reach fails with ErrNoManager unless the methods below can work.
	reach(context.Context) error
	// register puts the rendered files in place, for the manager to start at each login.
	register(ctx context.Context, contents []string) error
	// unregister keeps the manager from starting the service at login.
	unregister(context.Context) error
	// reread has the manager notice files that have changed or gone.
	reread(context.Context) error
	// enabled reports whether the service starts at login, and enable makes it so.
	enabled(context.Context) bool
	enable(context.Context) error
	// keepAfterLogout keeps the service running while its user is logged out, where that is possible.
	keepAfterLogout(context.Context) error

	// active reports whether the manager has the service or its socket up, and running whether there is a process.
	active(context.Context) bool
	running(context.Context) bool
	// inspect leaves a field unchanged if the program that reports it fails.
	inspect(context.Context, *State)

	start(context.Context) error
	restart(context.Context) error
	// startTimeout is how long the gateway may take to answer, once start or restart has returned.
	startTimeout() time.Duration
	// stop waits, and succeeds if there is nothing to stop.
	stop(context.Context) error
}

// portHolder is a manager whose restart applies a new definition while it holds the port open.
type portHolder interface {
	// serving reports whether the service runs on the manager's socket.
	serving(context.Context) bool
}

// Platform is a user's service manager.
type Platform struct {
	manager
	programs *programs
}

// Native returns the platform of this machine and user.
func Native() (*Platform, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, noManager("the home directory is unknown")
	}
	return newPlatform(runtime.GOOS, home), nil
}

func newPlatform(goos, home string) *Platform {
	p := &Platform{programs: &programs{}}
	if goos == "darwin" {
		p.manager = launchd{p.programs, home}
	} else {
		p.manager = systemd{p.programs, home}
	}
	return p
}

func noManager(cause string) error {
	return &providers.Error{
		Code: "no_service_manager", Message: "no user service manager can be reached (" + cause + ")",
		Hint: "use a login session of your own, not su or sudo; or do without a service: x-adapter start", Err: ErrNoManager,
	}
}

// Service is an installed service.
type Service struct {
	// Kind is "systemd" or "launchd".
	Kind string
	// Path is the unit or the plist.
	Path string

	manager manager
	address netip.AddrPort
}

// Find returns the installed service that serves runtimeDir, or nil. It may be
// the Node tool's. Find reads files and runs no program.
func Find(runtimeDir string) *Service {
	p, err := Native()
	if err != nil {
		return nil
	}
	return p.find(runtimeDir)
}

func (p *Platform) find(runtimeDir string) *Service {
	installed, err := p.parse(p.path())
	if err != nil || !samePlace(installed.runtimeDir(), runtimeDir) {
		return nil
	}
	return &Service{Kind: p.kind(), Path: p.path(), manager: p.manager, address: installed.Address}
}

// Start starts the socket and the service, and does not wait for health.
func (s *Service) Start(ctx context.Context) error {
	if err := s.manager.reach(ctx); err != nil {
		return err
	}
	if s.address.IsValid() && !s.manager.active(ctx) {
		if err := checkFree(s.address); err != nil {
			return err
		}
	}
	return s.manager.start(ctx)
}

// Stop stops the service and its socket, so that no connection brings it back,
// and waits. The service still starts at the next login.
func (s *Service) Stop(ctx context.Context) error {
	if err := s.manager.reach(ctx); err != nil {
		return err
	}
	return s.manager.stop(ctx)
}

// Active reports whether the service or its socket is up, or on the way up or down.
func (s *Service) Active(ctx context.Context) (bool, error) {
	if err := s.manager.reach(ctx); err != nil {
		return false, err
	}
	return s.manager.active(ctx), ctx.Err()
}

// Running reports whether the service has a process, which an active one may lack.
func (s *Service) Running(ctx context.Context) bool { return s.manager.running(ctx) }

// samePlace follows symbolic links, if both paths exist.
func samePlace(a, b string) bool {
	first, err1 := os.Stat(a)
	second, err2 := os.Stat(b)
	if err1 == nil && err2 == nil {
		return os.SameFile(first, second)
	}
	return filepath.Clean(a) == filepath.Clean(b)
}
